// Changes or drops several fields, or drops all but several, in one pass over a document.
import { type Document, getOwn, isDocument, setOwn, type Value } from "../core/json.ts";
import type { Field } from "./field.ts";

/** What a set selects of one key or list element: all of it, or these fields within it. */
type Member = "whole" | FieldSet;

type Change = (value: Value) => Value | undefined;

const always = (): boolean => true;

/** The name `a.b` matches both the key `a.b` and `b` within `a`, since an index treats them as one field. */
export class FieldSet {
  readonly #fields: Field[];
  readonly #positioned: Field[];
  #members?: Map<string, Member>;

  constructor(fields: Field[]) {
    this.#fields = fields;
    this.#positioned = fields.filter(({ position }) => position !== undefined);
  }

  /** It gives a copy, since `delete` turns an object into a hash table, which takes twice as long to write as JSON. */
  without(document: Document, drops: (value: Value) => boolean = always): Document {
    return this.changed(document, (value) => (drops(value) ? undefined : value));
  }

  /** A copy with each of the fields changed, or left out where `change` gives undefined. */
  changed(document: Document, change: Change): Document {
    const members = this.#byKey();
    const rest: Document = {};
    for (const key in document) {
      const value = FieldSet.#change(members.get(key), document[key] ?? null, change);
      if (value !== undefined) setOwn(rest, key, value);
    }
    return rest;
  }

  /** An object or an element that holds none of the fields is left out. */
  only(document: Document): Document {
    const kept: Document = {};
    for (const [key, member] of this.#byKey()) {
      const value = FieldSet.#pick(member, getOwn(document, key));
      if (value !== undefined) setOwn(kept, key, value);
    }
    return kept;
  }

  static #change(member: Member | undefined, value: Value, change: Change): Value | undefined {
    if (member === undefined) return value;
    if (member === "whole") return change(value);
    if (isDocument(value)) return member.changed(value, change);
    if (!Array.isArray(value)) return value;
    return value
      .map((element, index) => FieldSet.#change(member.#ofElement(index, value.length), element, change))
      .filter((element) => element !== undefined);
  }

  static #pick(member: Member, value: Value | undefined): Value | undefined {
    if (member === "whole") return value;
    let kept: Document | Value[] = [];
    if (isDocument(value)) kept = member.only(value);
    else if (Array.isArray(value)) {
      kept = value
        .map((element, index) => FieldSet.#pick(member.#ofElement(index, value.length), element))
        .filter((element) => element !== undefined);
    }
    return Object.keys(kept).length > 0 ? kept : undefined;
  }

  #byKey(): Map<string, Member> {
    if (this.#members) return this.#members;
    const ways = this.#fields.flatMap((field) => [{ key: field.name, rest: undefined }, ...field.splits]);
    this.#members = new Map();
    for (const [key, group] of Map.groupBy(ways, (way) => way.key)) {
      this.#members.set(key, memberOf(group.map(({ rest }) => rest)));
    }
    return this.#members;
  }

  #ofElement(index: number, length: number): Member {
    if (this.#positioned.length === 0) return this;
    const picked = this.#positioned.filter(({ position }) => position === index || position === index - length);
    const inEvery = this.#fields.filter(({ position }) => position === undefined);
    return memberOf([...inEvery, ...picked.map(({ splits }) => splits[0]?.rest)]);
  }
}

/** `rests` are the remainders of the names that lead to one key. Undefined means that a name ends at the key. */
function memberOf(rests: (Field | undefined)[]): Member {
  return rests.every((rest) => rest !== undefined) ? new FieldSet(rests) : "whole";
}
