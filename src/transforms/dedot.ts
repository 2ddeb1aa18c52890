// An index reads the key `a.b` as `b` within `a`, and so refuses a document in which `a` is also text.
import type { SpecOf } from "../api/transforms.ts";
import { excerpt, invalidRecord } from "../core/fault.ts";
import { type Document, getOwn, isDocument, setOwn, type Value } from "../core/json.ts";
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
  function dedotted(value: Value): Value {
    if (Array.isArray(value)) return value.map(dedotted);
    if (!isDocument(value)) return value;
    const result: Document = {};
    const own = new Set<Document>();
    for (const [key, old] of Object.entries(value)) {
      const item = recursive ? dedotted(old) : old;
      if (nest) {
        const parts = key.split(".").filter(Boolean);
        if (parts.length > MAX_NESTING) throw invalidRecord(`A key has more than ${MAX_NESTING} parts.`);
        put(result, parts, item, own);
      } else {
        const name = key.replaceAll(".", () => separator);
        if (Object.hasOwn(result, name)) throw clash(name);
        setOwn(result, name, item);
      }
    }
    return result;
  }
  return dedotted;
}
