// The `lookup` step. It makes a record's key and writes the matches; kinds/sync/lookup.ts finds them.
import type { LookupSpec } from "../api/lookup.ts";
import { Fault, invalidRecord, invalidSpec } from "../core/fault.ts";
import { type Document, isDocument, type Value } from "../core/json.ts";
import { MAX_RECORD_BYTES } from "../core/limits.ts";
import type { Column } from "../core/records.ts";
import { isReservedIndex } from "../core/reserved.ts";
import { formatBytes } from "../core/units.ts";
import { asText } from "./convert.ts";
import { checkTimeZone } from "./date.ts";
import { compileLacksInputs, compileNullable, type Expression } from "./expression.ts";
import { Field } from "./field.ts";
import { currentInput, inputIfLoaded } from "./inputs.ts";
import { answerTo, mapWaiting, type Service } from "./waiting.ts";

const MAX_KEY_PARTS = 8;
/** No index of a database, and no term, is longer. */
const MAX_KEY_LENGTH = 32_766;
/** The matches of this many keys fit in memory, so they need not be measured. */
const ALWAYS_SMALL = 8;

/** The text of each part of a key, in the order of `keyNames`. */
export type LookupKey = string[];

/** A key's matches in their order, or else what is wrong with them, in words that quote no value. */
export type Matches = Document[] | string;

export interface LookupService extends Service<LookupKey, Matches> {
  /** The fields of a match, if their types are known. */
  readonly columns?: readonly Column[];
}

/** The API server sorts a map's keys, so their order in a manifest must not matter. */
export const keyNames = ({ key }: LookupSpec): string[] => Object.keys(key).sort();

export const cacheKeyOf = (key: LookupKey): string => (key.length === 1 ? (key[0] ?? "") : JSON.stringify(key));

export function orderOf({ orderBy = [] }: LookupSpec): { name: string; isDescending: boolean }[] {
  return orderBy.map((text) => ({ name: text.replace(/\s+(asc|desc)$/i, ""), isDescending: /\sdesc$/i.test(text) }));
}

/** The fields that the step sets. */
export const targetsOf = ({ target, fields = [] }: LookupSpec): string[] => (target === "." ? fields : [target]);

/** Undefined until the step's server has been asked. */
export const matchColumns = (spec: LookupSpec): LookupService["columns"] => inputIfLoaded<LookupService>(spec)?.columns;

function check(spec: LookupSpec, path: string): void {
  const { index, target, fields, matches, orderBy, timeZone } = spec;
  const parts = keyNames(spec).length;
  if (parts < 1 || parts > MAX_KEY_PARTS) throw invalidSpec(`${path}.key`, `must have 1 to ${MAX_KEY_PARTS} parts.`);
  if (target === "." && (!fields || matches === "All")) {
    throw invalidSpec(`${path}.target`, 'can be "." only with `fields`, and for one match.');
  }
  if (orderBy && matches === "One") throw invalidSpec(`${path}.orderBy`, "needs matches: First or All.");
  const reserved = index?.split(",").find((name) => isReservedIndex(name) || /^\.\.?$/.test(name));
  if (reserved) throw invalidSpec(`${path}.index`, `"${reserved}" is a reserved name.`);
  if (timeZone === undefined) return;
  if (index) throw invalidSpec(`${path}.timeZone`, "applies only to a query.");
  checkTimeZone(timeZone, `${path}.timeZone`);
}

/** Undefined for a value that can match nothing. */
function textOf(value: Value): string | undefined {
  if (typeof value === "number") return String(value);
  if (Array.isArray(value) || isDocument(value)) throw invalidRecord("A part of the key is a list or an object.");
  const text = value === null ? undefined : asText(value);
  return text !== undefined && text.length <= MAX_KEY_LENGTH && text.isWellFormed() ? text : undefined;
}

/** A list can repeat one large match until the document no longer fits in memory. */
function checkSize(found: Document[][]): void {
  let bytes = 0;
  for (const matches of found) {
    bytes += JSON.stringify(matches).length;
    if (bytes > MAX_RECORD_BYTES) {
      throw invalidRecord(`The matches of the list take more than ${formatBytes(MAX_RECORD_BYTES)}.`);
    }
  }
}

const isWhole = (key: (string | undefined)[]): key is LookupKey => !key.includes(undefined);

/** The function may change the document in place, and gives undefined to filter the record out. */
export function compileLookup(spec: LookupSpec, path: string): Expression<Document | undefined> {
  check(spec, path);
  const { target, onMiss } = spec;
  const service = currentInput<LookupService>(spec, path);
  const parts = keyNames(spec).map((name) => compileNullable(spec.key[name] ?? "", `${path}.key.${name}`));
  const fields = targetsOf(spec).map((name) => new Field(name));
  const lacksKey = compileLacksInputs(Object.values(spec.key));
  const takesAll = spec.matches === "All";

  function matchesOf(key: (string | undefined)[]): Document[] {
    const found = isWhole(key) ? answerTo(service(), cacheKeyOf(key), key) : [];
    if (typeof found === "string") throw invalidRecord(found);
    return found;
  }
  const valueOf = (found: Document[]): Value => (takesAll ? found : (found[0] ?? null));
  const only = parts.length === 1 ? parts[0] : undefined;

  return (doc, meta) => {
    const own = only?.(doc, meta);
    let value: Value;
    let isMiss: boolean;
    if (Array.isArray(own) && target !== ".") {
      // An item with no match keeps its place, so that the two lists stay in step.
      const found = mapWaiting(own, (item) => matchesOf([textOf(item)]));
      if (found.length > ALWAYS_SMALL) checkSize(found);
      value = found.map(valueOf);
      isMiss = found.some(({ length }) => length === 0);
    } else {
      const found = matchesOf(own === undefined ? parts.map((part) => textOf(part(doc, meta))) : [textOf(own)]);
      value = valueOf(found);
      isMiss = found.length === 0;
    }
    if (isMiss && onMiss === "Filter") return undefined;
    if (isMiss && onMiss === "DeadLetter") {
      throw new Fault("record", "LookupMissed", `${path}: nothing matches the record's key.`, path);
    }
    if (isMiss && lacksKey(doc) && fields.every((field) => field.get(doc) === undefined)) return doc;
    for (const field of fields) {
      field.set(doc, target === "." && isDocument(value) ? (field.get(value) ?? null) : value);
    }
    return doc;
  };
}
