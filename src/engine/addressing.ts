// Turns a record into the change that it makes: transforms, then index, id and routing.
import { RE2JS } from "re2js";
import { INDEX_NAME } from "../api/fields.ts";
import type { TargetSpec } from "../api/target.ts";
import type { TransformSpec } from "../api/transforms.ts";
import { excerpt, Fault } from "../core/fault.ts";
import type { Document } from "../core/json.ts";
import { MAX_ID_BYTES } from "../core/limits.ts";
import type { Records } from "../core/records.ts";
import { isReservedIndex } from "../core/reserved.ts";
import { compileCondition, compileName, type Expression } from "../transforms/expression.ts";
import { compileTransforms } from "../transforms/transforms.ts";
import type { Change } from "./ports.ts";

/** Gives undefined for a record that is filtered out, and throws a Fault for a bad one. */
export type ToChange = (
  records: Pick<Records, "id" | "meta" | "document" | "json"> & { raw(record: number): Buffer | string },
  record: number,
  version: number,
) => Change | undefined;

function compileIndex({ index = "", indexExpression, allowedIndices = [] }: TargetSpec): Expression<string> {
  if (indexExpression === undefined) return () => index;
  const evaluate = compileName(indexExpression, "spec.target.indexExpression");
  const allowed = RE2JS.compile(
    allowedIndices
      .map((pattern) =>
        pattern
          .split("*")
          .map((part) => RE2JS.quote(part))
          .join(".*"),
      )
      .join("|"),
  );
  let lastAllowed = "";
  return (doc, meta) => {
    const name = evaluate(doc, meta);
    if (name === lastAllowed) return name;
    const isLegal = INDEX_NAME.test(name) && Buffer.byteLength(name) <= 255 && !isReservedIndex(name);
    if (isLegal && allowed.matches(name)) return (lastAllowed = name);
    const problem = isLegal ? "is not among allowedIndices" : "cannot be an index name";
    throw new Fault(
      "record",
      "IndexNotAllowed",
      `spec.target.indexExpression gave "${excerpt(name)}", which ${problem}.`,
    );
  };
}

function compileId(source: string): Expression<string> {
  const evaluate = compileName(source, "spec.target.idExpression");
  return (doc, meta) => {
    const id = evaluate(doc, meta);
    if (Buffer.byteLength(id) <= MAX_ID_BYTES) return id;
    throw new Fault("record", "IdTooLong", `spec.target.idExpression gave an id of more than ${MAX_ID_BYTES} bytes.`);
  };
}

export function compileChanges(transforms: TransformSpec[], target: TargetSpec): ToChange {
  const transform = compileTransforms(transforms);
  const indexOf = compileIndex(target);
  const idOf = target.idExpression ? compileId(target.idExpression) : undefined;
  const routingOf = target.routingExpression
    ? compileName(target.routingExpression, "spec.target.routingExpression")
    : undefined;
  const deletes = target.deleteWhen ? compileCondition(target.deleteWhen, "spec.target.deleteWhen") : undefined;
  const leavesDocumentAlone = transforms.every(({ filter }) => filter !== undefined);
  const readsDocument = transforms.length > 0 || Boolean(idOf ?? routingOf ?? deletes ?? target.indexExpression);
  const index = target.index ?? "";

  return (records, record, version) => {
    if (records.json && !readsDocument) return { version, index, id: records.id(record), source: records.json(record) };
    const meta = (): Document => records.meta(record);
    const doc = transform(records.document(record), meta);
    if (!doc) return undefined;
    const change = {
      version,
      index: indexOf(doc, meta),
      id: idOf?.(doc, meta) ?? records.id(record),
      routing: routingOf?.(doc, meta),
    };
    if (deletes?.(doc, meta)) return change;
    // It has just been parsed, so `json` need not check it again.
    return { ...change, source: records.json && leavesDocumentAlone ? records.raw(record) : JSON.stringify(doc) };
  };
}
