// An index reads the key `a.b` as `b` within `a`, and so refuses a document in which `a` is also text.
import type { SpecOf } from "../api/transforms.ts";
import { excerpt, invalidRecord } from "../core/fault.ts";
import { type Document, getOwn, isDocument, nestedTooDeeply, setOwn, type Value } from "../core/json.ts";
import { MAX_NESTING } from "../core/limits.ts";

const clash = (name: string): Error => invalidRecord(`Two fields would be called "${excerpt(name, 80)}".`);

/** `document` and the objects in `own` are new, and may be changed. */
function put(document: Document, [key = "", ...rest]: string[], value: Value, own: Set<Document>): void {
  const old = getOwn(document, key);
  if (old === undefined && rest.length === 0) return setOwn(document, key, value);
  if (old !== undefined && !isDocument(old)) throw clash(key);
  const inner = old && own.has(old) ? old : { ...old };
  own.add(inner);
  setOwn(document, key, inner);
  if (rest.length > 0) return put(inner, rest, value, own);
  if (!isDocument(value)) throw clash(key);
  for (const [name, item] of Object.entries(value)) put(inner, [name], item, own);
}

export function compileDedot({ separator, nest, recursive }: SpecOf<"dedot">): (value: Value) => Value {
  function dedotted(value: Value, depth: number): Value {
    if (Array.isArray(value)) return value.map((item) => dedotted(item, depth + 1));
    if (!isDocument(value)) return value;
    const result: Document = {};
    const own = new Set<Document>();
    for (const [key, old] of Object.entries(value)) {
      const parts = nest ? key.split(".").filter(Boolean) : undefined;
      const inner = depth + (parts?.length ?? 1);
      if (parts && inner > MAX_NESTING) throw nestedTooDeeply();
      const item = recursive ? dedotted(old, inner) : old;
      if (parts) put(result, parts, item, own);
      else {
        const name = key.replaceAll(".", () => separator);
        if (Object.hasOwn(result, name)) throw clash(name);
        setOwn(result, name, item);
      }
    }
    return result;
  }
  return (value) => dedotted(value, 0);
}
