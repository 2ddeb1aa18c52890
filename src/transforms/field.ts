import { invalidRecord } from "../core/fault.ts";
import { type Document, getOwn, isDocument, setOwn, type Value } from "../core/json.ts";

/** A dotted name. A field that is literally called `a.b` comes before `b` within `a`. */
export class Field {
  readonly name: string;
  readonly #head: string;
  readonly #rest?: Field;

  constructor(name: string) {
    const dot = name.indexOf(".", 1);
    this.name = name;
    this.#head = dot < 0 ? name : name.slice(0, dot);
    if (dot > 0 && dot < name.length - 1) this.#rest = new Field(name.slice(dot + 1));
  }

  get(document: Document): Value | undefined {
    if (!this.#rest || Object.hasOwn(document, this.name)) return getOwn(document, this.name);
    const child = getOwn(document, this.#head);
    return isDocument(child) ? this.#rest.get(child) : undefined;
  }

  set(document: Document, value: Value): void {
    if (!this.#rest || Object.hasOwn(document, this.name)) {
      setOwn(document, this.name, value);
      return;
    }
    const old = getOwn(document, this.#head) ?? {};
    if (!isDocument(old)) throw invalidRecord(`Cannot set "${this.name}", because "${this.#head}" is not an object.`);
    // Copied, since `set` may have put the same object under two names.
    const child = { ...old };
    this.#rest.set(child, value);
    setOwn(document, this.#head, child);
  }

  /** It gives a copy, since `delete` turns an object into a hash table, which takes twice as long to write as JSON. */
  static remover(fields: Field[]): (document: Document) => Document {
    const names = new Set(fields.map(({ name }) => name));
    const nested = fields.flatMap((field) => (field.#rest ? [{ field, remove: Field.remover([field.#rest]) }] : []));
    return (document) => {
      const rest: Document = {};
      for (const name in document) if (!names.has(name)) setOwn(rest, name, document[name] ?? null);
      for (const { field, remove } of nested) {
        const child = getOwn(rest, field.#head);
        if (isDocument(child) && !Object.hasOwn(document, field.name)) setOwn(rest, field.#head, remove(child));
      }
      return rest;
    };
  }

  /** Copies this field, if present, to the same place in another document. */
  copy(from: Document, to: Document): void {
    const value = this.get(from);
    if (value === undefined) return;
    if (Object.hasOwn(from, this.name)) setOwn(to, this.name, value);
    else this.set(to, value);
  }
}
