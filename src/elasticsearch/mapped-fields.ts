import { invalidSpec } from "../core/fault.ts";
import { isDocument } from "../core/json.ts";

export type Mappings = Record<string, unknown>;

interface MappedField {
  /** As a query names it. */
  name: string;
  type: string;
  /** Where the manifest declares it. */
  path: string;
  definition: Mappings;
}

export const typeOf = ({ type }: Mappings): string => (typeof type === "string" ? type : "object");

export function* mappedFields(parent: Mappings, prefix = "", parentPath = "spec.mappings"): Generator<MappedField> {
  for (const group of ["properties", "fields"]) {
    const children = parent[group];
    for (const [name, field] of Object.entries(isDocument(children) ? children : {})) {
      const path = `${parentPath}.${group}.${name}`;
      if (!isDocument(field)) throw invalidSpec(path, "must be an object, such as {type: keyword}.");
      yield { name: prefix + name, type: typeOf(field), path, definition: field };
      yield* mappedFields(field, `${prefix}${name}.`, path);
    }
  }
}

export const fieldsByName = (mappings: Mappings): Map<string, MappedField> =>
  new Map(mappedFields(mappings).map((field) => [field.name, field]));

/** The objects that a field lies in, outermost first. */
export const ancestorsOf = (name: string): string[] =>
  [...name.matchAll(/\./g)].map(({ index }) => name.slice(0, index));

export const leafOf = (name: string): string => name.slice(name.lastIndexOf(".") + 1);

/** The `meta` of a field that was mapped for an `embed` step. */
export const EMBEDDED_MARK = { tributary: "embedded" };

/** Whether a field has that mark, or is an object of such fields alone. */
export function isEmbedded({ meta, properties }: Mappings): boolean {
  if (!isDocument(properties)) return isDocument(meta) && meta.tributary === EMBEDDED_MARK.tributary;
  return Object.values(properties).every((field) => isDocument(field) && isEmbedded(field));
}

/** How many numbers a vector field takes. Undefined for another type, and where the first vector decides. */
export function mappedSize({ dims, dimension }: Mappings): number | undefined {
  return (dims ?? dimension) === undefined ? undefined : Number(dims ?? dimension);
}
