// Mappings for the fields that a schema or a sample shows.
import { type Document, setOwn } from "../../core/json.ts";
import type { FieldKind } from "../../elasticsearch/field-kinds.ts";
import type { Mappings } from "../../elasticsearch/mapped-fields.ts";
import { WriteIndex } from "../../elasticsearch/write-index.ts";

/** The server keeps these names for itself, and refuses a document that has one at its top. */
const METADATA =
  /^(__proto__|_(id|index|routing|source|type|version|seq_no|primary_term|ignored|ignored_source|field_names|doc_count|tier|feature|nested_path|size|data_stream_timestamp|inference_fields))$/;

/** What a sync would give such a field if it were not declared. Undefined if it would leave that to the server. */
export const defaultMapping = (kind: FieldKind): Mappings | undefined =>
  new WriteIndex({}).choicesFor("field", new Map([["field", kind]]))[0];

export const isMetadata = (name: string): boolean => METADATA.test(name);

/** A column's name as a field's. A dot would make an object of it, which may clash with another column. */
export function fieldNameOf(column: string): string {
  const name = column.trim().replace(/[.\p{Cc}]/gu, "_") || "unnamed";
  return isMetadata(name) ? `${name.replace(/^_+|_+$/g, "")}_` : name;
}

/** `fields` are by their dotted names. Undefined if there are none. */
export function mappingsOf(fields: Iterable<[string, Mappings | undefined]>): Mappings | undefined {
  const root: Document = {};
  for (const [name, mapping] of fields) {
    if (!mapping) continue;
    let holder = root;
    for (const part of name.split(".")) {
      const properties = (holder.properties ??= {}) as Document;
      if (!Object.hasOwn(properties, part)) setOwn(properties, part, {});
      holder = properties[part] as Document;
    }
    Object.assign(holder, structuredClone(mapping));
  }
  return root.properties ? root : undefined;
}
