import { invalidRecord } from "../core/fault.ts";
import { type Document, getOwn, isDocument, setOwn, type Value } from "../core/json.ts";

/** A part of a name that picks one element of a list. A negative one counts from the end. */
export const POSITION = /^(0|-?[1-9]\d*)$/;

export const unescaped = (spelling: string): string => spelling.replaceAll("\\.", ".");

/** The result of looking a name up in a list: one item for each element, undefined where the element lacks it. */
export class Each {
  readonly items: (Found | undefined)[];
  /** The list's own name. A field that is written under that name gets one item in each element. */
  readonly list?: string;

  constructor(items: (Found | undefined)[], list?: string) {
    this.items = items;
    this.list = list;
  }
}
export type Found = Value | Each;

function eachOf(items: (Found | undefined)[], list?: string): Each | undefined {
  return items.some((item) => item !== undefined) ? new Each(items, list) : undefined;
}

/** Changes every value that was found. Where `change` gives undefined, nothing will be written. */
export function mapFound(found: Found | undefined, change: (value: Value) => Found | undefined): Found | undefined {
  if (!(found instanceof Each)) return found === undefined ? undefined : change(found);
  return eachOf(
    found.items.map((item) => mapFound(item, change)),
    found.list,
  );
}

function collected(found: Found): Value {
  return found instanceof Each ? found.items.filter((item) => item !== undefined).map(collected) : found;
}

/**
 * A dotted name. A field that is literally called `a.b` comes before `b` within `a`.
 * In a list, `items.0.sku` is a field of the first element, and `items.sku` is a field of every element.
 * A dot after a backslash is always part of a key.
 */
export class Field {
  readonly name: string;
  /** The element that the name's first part picks, if that is a number. */
  readonly position?: number;
  readonly #head: string;
  readonly #rest?: Field;
  /** The parts that came before this name. */
  readonly #parent: string;
  #splits?: { key: string; rest: Field }[];

  constructor(spelling: string, parent = "") {
    const dot = spelling.search(/(?<=[^\\])\.(?=.)/s);
    this.name = unescaped(spelling);
    this.#parent = parent;
    this.#head = dot > 0 ? unescaped(spelling.slice(0, dot)) : this.name;
    if (dot > 0) this.#rest = new Field(spelling.slice(dot + 1), `${parent}${this.#head}.`);
    if (POSITION.test(this.#head)) this.position = Number(this.#head);
  }

  /** Each way to read the name as a key and a name within it: `a.b.c` is `b.c` in `a`, or `c` in `a.b`. */
  get splits(): { key: string; rest: Field }[] {
    if (this.#splits) return this.#splits;
    this.#splits = [];
    for (let rest = this.#rest; rest; rest = rest.#rest) {
      this.#splits.push({ key: this.name.slice(0, -rest.name.length - 1), rest });
    }
    return this.#splits;
  }

  /** The values in a list's elements come as one list. */
  get(document: Document): Value | undefined {
    const found = this.find(document);
    return found instanceof Each ? collected(found) : found;
  }

  find(document: Document): Found | undefined {
    if (!this.#rest || Object.hasOwn(document, this.name)) return getOwn(document, this.name);
    for (const { key, rest } of this.splits) {
      const found = rest.#findIn(getOwn(document, key));
      if (found !== undefined) return found;
    }
    return undefined;
  }

  #findIn(value: Value | undefined): Found | undefined {
    if (isDocument(value)) return this.find(value);
    if (!Array.isArray(value)) return undefined;
    if (this.position === undefined) {
      return eachOf(
        value.map((element) => this.#findIn(element)),
        this.#parent,
      );
    }
    const element = value.at(this.position);
    return this.#rest ? this.#rest.#findIn(element) : element;
  }

  /**
   * Changes the document itself, but copies what lies within it, since `set` may have put one object under two names.
   * Calls that pass the same `copies` copy each object only once.
   */
  set(document: Document, value: Found | undefined, copies?: Set<Document>): void {
    if (value === undefined) return;
    if (!this.#rest || Object.hasOwn(document, this.name)) {
      setOwn(document, this.name, collected(value));
      return;
    }
    const present = this.splits.filter(({ key }) => Object.hasOwn(document, key));
    const holder =
      present.length > 1 ? present.find(({ key, rest }) => rest.#findIn(document[key]) !== undefined) : undefined;
    const { key, rest } = holder ?? present[0] ?? { key: this.#head, rest: this.#rest };
    setOwn(document, key, rest.#setIn(getOwn(document, key) ?? {}, value, copies));
  }

  #setIn(old: Value, value: Found, copies?: Set<Document>): Value {
    if (isDocument(old)) {
      const copy = copies?.has(old) ? old : { ...old };
      copies?.add(copy);
      this.set(copy, value, copies);
      return copy;
    }
    if (!Array.isArray(old)) throw this.#cannotSet("is not an object");
    if (this.position === undefined) {
      return old.map((element, index) => {
        const item = value instanceof Each && value.list === this.#parent ? value.items[index] : value;
        return item === undefined || element === null ? element : this.#setIn(element, item, copies);
      });
    }
    const element = old.at(this.position);
    if (element === undefined) throw this.#cannotSet("has no such element");
    return old.with(this.position, this.#rest ? this.#rest.#setIn(element ?? {}, value, copies) : collected(value));
  }

  #cannotSet(problem: string): Error {
    return invalidRecord(
      `Cannot set "${this.#parent}${this.name}", because "${this.#parent.slice(0, -1)}" ${problem}.`,
    );
  }
}
