// Where a document goes to the index as it is, only the fields that its filters and its address read are parsed.
import type { Target } from "../api/target.ts";
import type { TransformSpec } from "../api/transforms.ts";
import { unlessRejected } from "../core/fault.ts";
import type { Document } from "../core/json.ts";
import { partialParser } from "../formats/json-syntax.ts";
import { fieldsReadBy } from "../transforms/expression.ts";
import { Field } from "../transforms/field.ts";
import type { ToChange } from "./changes.ts";

/** A document with one of these may have to be written without it. */
const ADDRESS_FIELDS = ["_id", "_index", "_routing"];

/** A filter that goes on after a failure marks the document. */
export const onlyFilters = ({ filter, tagOnFailure, failureField }: TransformSpec): boolean =>
  filter !== undefined && tagOnFailure === undefined && failureField === undefined;

/** The top-level fields that decide a record's change. Undefined if it takes the whole document. */
function fieldsNeeded(transforms: TransformSpec[], target: Target): string[] | undefined {
  if (!transforms.every(onlyFilters)) return undefined;
  const { idExpression, routingExpression, indexExpression, deleteWhen, dated } = target;
  const ofSteps = transforms.flatMap(({ filter, when }) => [filter, when]);
  const read = [...ofSteps, idExpression, routingExpression, indexExpression, deleteWhen].flatMap((source) =>
    source ? [fieldsReadBy(source, "doc")] : [],
  );
  if (dated) {
    const { name, splits } = new Field(dated.field);
    read.push([name, ...splits.map(({ key }) => key)]);
  }
  // With nothing to read, `toChange` parses nothing anyway.
  return read.length > 0 && read.every((fields) => fields !== undefined) ? read.flat() : undefined;
}

/** Gives the same changes and faults as `toChange`, whose expressions must be valid. */
export function withPartialParsing(transforms: TransformSpec[], target: Target, toChange: ToChange): ToChange {
  const fields = fieldsNeeded(transforms, target);
  if (!fields) return toChange;
  const parse = partialParser([...new Set([...fields, ...ADDRESS_FIELDS])]);
  return (records, record, version) => {
    if (!records.json || (records.kindOf?.(record) ?? "write") !== "write") return toChange(records, record, version);
    const json = records.json(record);
    const doc = typeof json === "string" ? undefined : parse(json);
    const isEnough = doc && doc._id === undefined && doc._index === undefined && doc._routing === undefined;
    const document = (): Document => (isEnough ? doc : records.document(record));
    const { columnsOf, isState } = records;
    const id = (): string => records.id(record);
    const meta = (): Document => records.meta(record);
    // A fault is found again with the whole document, since its message lists the fields.
    const outcome = unlessRejected(() => ({
      change: toChange({ id, meta, document, json: () => json, columnsOf, isState }, record, version),
    }));
    return outcome ? outcome.change : toChange(records, record, version);
  };
}
