// Turns a record into the change that it makes: transforms, then index, id and routing.
import { RE2JS } from "re2js";
import { INDEX_NAME } from "../api/fields.ts";
import type { DatedTarget, Target } from "../api/target.ts";
import type { TransformSpec } from "../api/transforms.ts";
import { excerpt, Fault, unlessRejected } from "../core/fault.ts";
import type { Document, Value } from "../core/json.ts";
import { MAX_ID_BYTES } from "../core/limits.ts";
import type { Column, Records } from "../core/records.ts";
import { isReservedIndex } from "../core/reserved.ts";
import { cellText } from "../formats/writing/delimited.ts";
import { addressSteps } from "../transforms/address-steps.ts";
import { compileColumns } from "../transforms/columns.ts";
import { compileDate } from "../transforms/date.ts";
import { compileCondition, compileName, type Expression, readsDocument } from "../transforms/expression.ts";
import { Field } from "../transforms/field.ts";
import { waits } from "../transforms/inputs.ts";
import { firstAfterSplits } from "../transforms/split.ts";
import { compileTransforms } from "../transforms/transforms.ts";
import { type Addressed, type ToChange, withPreparation } from "./changes.ts";
import { onlyFilters, withPartialParsing } from "./partial-parsing.ts";
import { compilePieces } from "./pieces.ts";
import type { Change } from "./ports.ts";

export type { ToChange };

/** How much of an RFC 3339 time goes into the name. */
const LENGTHS = { Month: 7, Day: 10, Hour: 13 };
/** Needs no parsing, since its first characters already name the index. */
const IN_UTC = /^[12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])T([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?Z$/;
const MAX_CACHED_TIMES = 10_000;

/** Names a dated index by the record's own time, so that a replay finds the same one. */
function compileDatedIndex({ name, field, period, formats }: DatedTarget): Expression<string> {
  const time = new Field(field);
  const parse = compileDate({ field, formats, timeZone: "UTC", locale: "en-US" }, "dated");
  const parsed = new Map<string, Value>();

  function inUtc(value: Value): Value {
    if (typeof value === "string" && IN_UTC.test(value)) return value;
    // Parsing is slow and many records fall in the same second, so the result is cached without the fraction.
    const text = JSON.stringify(value).replace(/(?<=:\d\d)\.\d+/, "");
    if (parsed.size > MAX_CACHED_TIMES) parsed.clear();
    if (!parsed.has(text)) parsed.set(text, value === null ? null : parse(value));
    return parsed.get(text) ?? null;
  }

  return (doc) => {
    const value = time.get(doc) ?? null;
    const utc = unlessRejected(() => inUtc(value));
    if (typeof utc === "string" && /^[12]\d{3}-/.test(utc)) {
      return `${name}-${utc.slice(0, LENGTHS[period]).replace(/[-T]/g, ".")}`;
    }
    const problem = value === null ? "is missing" : `holds ${excerpt(JSON.stringify(value), 80)}`;
    const message = `"${field}" ${problem}, but the index is named by the time in it. Add a date transform.`;
    throw new Fault("record", "NoRecordTime", message, `field "${field}"`);
  };
}

/** The document that the steps after the last `split` start from. */
function pieceDocument(records: Addressed, record: number): Document | undefined {
  if (!records.pieceOf) throw new Error("The records have not been split.");
  const { result } = records.pieceOf(record);
  if (result instanceof Fault) throw result;
  return result && { ...result };
}

function defaultId(records: Pick<Records, "id" | "pieceOf">, record: number): string {
  const item = records.pieceOf?.(record).item;
  return item === undefined ? records.id(record) : `${records.id(record)}.${item}`;
}

function compileIndex(
  { index = "", indexExpression, allowedIndices = [], dated }: Target,
  path: string,
): Expression<string> {
  if (dated) return compileDatedIndex(dated);
  if (indexExpression === undefined) return () => index;
  const where = `${path}.indexExpression`;
  const evaluate = compileName(indexExpression, where);
  const patterns = allowedIndices.map((pattern) => RE2JS.quote(pattern).replaceAll("\\*", ".*"));
  const allowed = RE2JS.compile(patterns.join("|"));
  let lastAllowed = "";
  return (doc, meta) => {
    const name = evaluate(doc, meta);
    if (name === lastAllowed) return name;
    const isLegal = INDEX_NAME.test(name) && Buffer.byteLength(name) <= 255 && !isReservedIndex(name);
    if (isLegal && allowed.matches(name)) return (lastAllowed = name);
    const problem = isLegal ? "is not among allowedIndices" : "cannot be an index name";
    throw new Fault("record", "IndexNotAllowed", `${where} gave "${excerpt(name)}", which ${problem}.`, where);
  };
}

function compileId(source: string, path: string): Expression<string> {
  const evaluate = compileName(source, path);
  return (doc, meta) => {
    const id = evaluate(doc, meta);
    if (Buffer.byteLength(id) <= MAX_ID_BYTES) return id;
    throw new Fault("record", "IdTooLong", `${path} gave an id of more than ${MAX_ID_BYTES} bytes.`, path);
  };
}

/**
 * The server refuses a document with an `_id`, `_index` or `_routing` field, which exported documents have. This drops
 * those that only repeat the change's address. It returns undefined if the document has none.
 */
function withoutAddress(doc: Document, { id, index, routing }: Change): Document | undefined {
  if (doc._id === undefined && doc._index === undefined && doc._routing === undefined) return undefined;
  const address = new Map([
    ["_id", id],
    ["_index", index],
    ["_routing", routing],
  ]);
  return Object.fromEntries(
    Object.entries(doc).filter(([field, value]) => !address.has(field) || cellText(value) !== address.get(field)),
  );
}

/** A delete has no document to filter, but a filter on its topic or key must still keep it out. */
const filtersOnMeta = ({ filter, when = "true" }: TransformSpec): boolean =>
  filter !== undefined && !readsDocument(filter) && !readsDocument(when);

function compileIntention(transforms: TransformSpec[], target: Target): ToChange {
  const first = firstAfterSplits(transforms);
  // A piece's default id names a place in a file, and what stood there before is withdrawn with that file's records.
  if (first > 0 && !target.idExpression) return () => undefined;
  const rest = transforms.slice(first);
  const steps = (rest.some(waits) ? addressSteps(rest, target) : rest).map((step) => compileTransforms([step]));
  const address = compileChanges([], { ...target, deleteWhen: undefined });
  return (records, record, version) => {
    const meta = (): Document => records.meta(record);
    const input = first > 0 ? pieceDocument(records, record) : records.document(record);
    if (!input) return undefined;
    const doc = steps.reduce((made, step) => unlessRejected(() => step(made, meta)) ?? made, input);
    return address({ id: (place) => records.id(place), meta, document: () => doc }, record, version);
  };
}

export function compileChanges(transforms: TransformSpec[], target: Target, path = "spec.target"): ToChange {
  const { index = "", idExpression, routingExpression, deleteWhen } = target;
  const first = firstAfterSplits(transforms);
  const split = first > 0 ? compilePieces(transforms) : undefined;
  const transform = compileTransforms(transforms.slice(first), first);
  const filterDelete = compileTransforms(transforms.filter(filtersOnMeta));
  const reshape = compileTransforms(addressSteps(transforms, target));
  const indexOf = compileIndex(target, path);
  const idOf = idExpression ? compileId(idExpression, `${path}.idExpression`) : undefined;
  const routingOf = routingExpression ? compileName(routingExpression, `${path}.routingExpression`) : undefined;
  const deletes = deleteWhen ? compileCondition(deleteWhen, `${path}.deleteWhen`) : undefined;
  const leavesDocumentAlone = transforms.every(onlyFilters);
  const computesAddress = Boolean(idOf ?? routingOf ?? target.indexExpression ?? target.dated);
  const parses = transforms.length > 0 || computesAddress || deletes !== undefined;

  const followColumns = compileColumns(transforms, target, path);
  const withNoSchema = followColumns();
  const columnsAfter = new WeakMap<readonly Column[], readonly Column[]>();
  function afterSteps(columns: readonly Column[] | undefined): readonly Column[] | undefined {
    if (columns && !columnsAfter.has(columns)) columnsAfter.set(columns, followColumns(columns));
    return columns ? columnsAfter.get(columns) : withNoSchema;
  }

  const changeOf: ToChange = (records, record, version) => {
    const kind = records.kindOf?.(record) ?? "write";
    if (kind === "skip") return undefined;
    const columns = kind === "write" ? afterSteps(records.columnsOf?.(record)) : undefined;
    if (kind === "write" && records.json && !parses) {
      return { version, index, id: records.id(record), source: records.json(record), columns };
    }

    const meta = (): Document => records.meta(record);
    const addressed = (doc: Document): Change => ({
      version,
      index: indexOf(doc, meta),
      id: idOf?.(doc, meta) ?? defaultId(records, record),
      routing: routingOf?.(doc, meta),
      source: undefined,
      columns: undefined,
    });
    // The address may use a field that a transform makes. A delete has few fields, so if a transform fails on it, the
    // address comes from the untransformed record.
    const toDelete = (): Change | undefined => {
      if (!filterDelete(records.document(record), meta)) return undefined;
      const reshaped = computesAddress && unlessRejected(() => reshape(records.document(record), meta));
      return addressed(reshaped || records.document(record));
    };
    if (kind === "delete") return toDelete();

    const input = split ? pieceDocument(records, record) : records.document(record);
    const doc = input && transform(input, meta);
    if (!doc) {
      // A record that has no address never had a document.
      const change = records.isState && target.action !== "Create" ? unlessRejected(toDelete) : undefined;
      return change && { ...change, isFiltered: true };
    }
    const change = addressed(doc);
    if (deletes?.(doc, meta)) return change;
    const rest = withoutAddress(doc, change);
    change.source = !rest && records.json && leavesDocumentAlone ? records.json(record) : JSON.stringify(rest ?? doc);
    change.columns = columns;
    return change;
  };
  const toChange = withPartialParsing(transforms, target, changeOf);
  toChange.split = split;
  let intended: ToChange | undefined;
  toChange.intended = (...record) => (intended ??= compileIntention(transforms, target))(...record);
  return transforms.some(waits) ? withPreparation(toChange) : toChange;
}
