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

  remove(document: Document): void {
    const old = getOwn(document, this.#head);
    if (!this.#rest || Object.hasOwn(document, this.name)) {
      Reflect.deleteProperty(document, this.name);
    } else if (isDocument(old)) {
      const child = { ...old };
      this.#rest.remove(child);
      setOwn(document, this.#head, child);
    }
  }

  /** Copies this field, if present, to the same place in another document. */
  copy(from: Document, to: Document): void {
    const value = this.get(from);
    if (value === undefined) return;
    if (Object.hasOwn(from, this.name)) setOwn(to, this.name, value);
    else this.set(to, value);
  }
}
