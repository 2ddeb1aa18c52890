// From a search hit to a row of an export.
import { excerpt, Fault, invalidRecord, isBlamedOn } from "../../core/fault.ts";
import { type Document, parseExact, parseRecordJson } from "../../core/json.ts";
import { INFERENCE_FIELDS } from "../../elasticsearch/documents.ts";
import { fieldsOf, type RawHit } from "../../elasticsearch/hit-page.ts";
import type { Column } from "../../formats/writing/columns.ts";
import type { Row } from "../../formats/writing/encoder.ts";
import { refuse, rowOf } from "../../formats/writing/fit.ts";
import { compileTransforms } from "../../transforms/transforms.ts";
import type { ExportContent } from "./plan.ts";
import { METADATA_FIELDS } from "./schema.ts";

type Metadata = Partial<Record<(typeof METADATA_FIELDS)[number], Document[string]>>;

const INFERENCE_KEY = Buffer.from(`"${INFERENCE_FIELDS}":`);

const metadataOf = (hit: RawHit): Metadata => parseExact(fieldsOf(hit)) as Metadata;

export function metaOf(hit: RawHit): Document {
  const { _id = null, _index = null, _routing = null } = metadataOf(hit);
  return { id: _id, index: _index, routing: _routing };
}

export function sourceOf({ source: json }: RawHit): Document {
  if (json === undefined) throw invalidRecord("Its index keeps no _source. Export another index.");
  const source = parseRecordJson(json.toString()) as Document;
  if (INFERENCE_FIELDS in source) Reflect.deleteProperty(source, INFERENCE_FIELDS);
  return source;
}

/** The metadata that `source.metadata` or a column asks for. */
export function wantedMetadata({ source, target }: ExportContent): (keyof Metadata)[] {
  const named = [...source.metadata, ...(target.columns?.map(({ name, from = name }) => from) ?? [])];
  return METADATA_FIELDS.filter((field) => named.includes(field));
}

/** Turns a hit into a row. Undefined means that the hit is filtered out. */
export function compileRows(
  plan: ExportContent,
  columns: Column[] | undefined,
  report = refuse,
): (hit: RawHit) => Row | undefined {
  const [wanted, transform] = [wantedMetadata(plan), compileTransforms(plan.transforms)];
  const isUnchanged = !columns && wanted.length === 0 && plan.transforms.length === 0;
  return (hit) => {
    const json = isUnchanged ? hit.source : undefined;
    if (json && !json.includes(INFERENCE_KEY)) return json;
    const source = sourceOf(hit);
    const metadata = wanted.length > 0 ? metadataOf(hit) : {};
    for (const field of wanted) source[field] = metadata[field] ?? null;
    const document = transform(source, () => metaOf(hit));
    if (!document) return undefined;
    if (!columns) return JSON.stringify(document);
    // A column's metadata outlives a transform that keeps only some fields.
    if (!plan.target.columns) return rowOf(document, columns, false, report);
    for (const field of wanted) document[field] ??= metadata[field] ?? null;
    return rowOf(document, columns, true, report);
  };
}

export function subjectOf(hit: RawHit): string {
  const { _id, _index } = metadataOf(hit);
  return `Document ${excerpt(JSON.stringify(_id))} of ${JSON.stringify(_index)}`;
}

/** Adds the document's id and index to a fault that blames the record. */
export function blameHit(hit: RawHit, error: unknown): unknown {
  if (!isBlamedOn("record", error)) return error;
  // A message that has a `where` may quote a value, and this one goes to status.
  const problem = error.where ? `${error.where} fails on it.` : error.message;
  return new Fault("record", error.reason, `${subjectOf(hit)}: ${problem}`, error.where);
}
