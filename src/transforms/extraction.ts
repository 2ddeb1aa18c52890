// What the steps that cut a text into fields share: grok, dissect, kv and csv.
import { invalidRecord } from "../core/fault.ts";
import { type Document, getOwn, setOwn, type Value } from "../core/json.ts";
import { memoized } from "../core/memoized.ts";
import { Each, Field, type Found, mapFound } from "./field.ts";

/** Each field is looked for in every text of a list, so their number must be bounded. An index allows as many. */
const MAX_FIELDS_OF_LIST = 1000;
/** Fields are set one by one, each in a copy of its object. From this many on, it pays to keep track of the copies. */
const FEW_FIELDS = 32;

/** Calls `emit` for each field in a text, or throws a Fault that blames the record. */
export type Extract = (text: string, emit: (field: Field, value: Value) => void) => void;

/** Logstash spells a nested field [a][b]. */
export function fieldWithin(target: string | undefined, name: string): Field {
  const dotted = name.replace(/^\[|\]$/g, "").replaceAll("][", ".");
  return new Field(target === undefined || target === "." ? dotted : `${target}.${dotted}`);
}

/** For names that come from a record, whose dots are their own. */
export function fieldOfKey(target: string | undefined): (key: string) => Field {
  const prefix = target === undefined || target === "." ? "" : `${target}.`;
  return memoized((key: string) => new Field(prefix + key.replaceAll(".", "\\.")), 1000);
}

export const listOf = (value: Value | undefined): Value[] =>
  Array.isArray(value) ? value : value === undefined || value === null ? [] : [value];

export function textOf(value: Value): string {
  if (typeof value !== "string") throw invalidRecord("It is not text.");
  return value;
}

/**
 * Gives a function that sets the fields of a text on a document, or those of each text of a list. `appends` says which
 * fields get a new value added to the one that they have.
 */
export function extracting(
  extract: Extract,
  appends?: (field: Field) => boolean,
): (texts: Found, document: Document) => void {
  function intoDocument(text: string, document: Document): void {
    let count = 0;
    let copies: Set<Document> | undefined;
    extract(text, (field, value) => {
      if (++count === FEW_FIELDS) copies = new Set();
      const old = appends?.(field) ? (field.get(document) ?? null) : null;
      field.set(document, old === null ? value : [...listOf(old), value], copies);
    });
  }

  function fromEach(texts: Found, document: Document): void {
    const fields = new Map<string, Field>();
    const extractedFrom = (text: Value): Found | undefined => {
      if (Array.isArray(text)) return mapFound(new Each(text), extractedFrom);
      if (text === null) return undefined;
      const extracted: Document = {};
      extract(textOf(text), (field, value) => {
        fields.set(field.name, field);
        setOwn(extracted, field.name, value);
      });
      return extracted;
    };
    const all = mapFound(texts, extractedFrom);
    if (fields.size > MAX_FIELDS_OF_LIST) {
      throw invalidRecord(`Its texts give more than ${MAX_FIELDS_OF_LIST} different fields. Split the list first.`);
    }
    const copies = new Set<Document>();
    for (const [name, field] of fields) {
      field.set(
        document,
        mapFound(all, (extracted) => getOwn(extracted as Document, name)),
        copies,
      );
    }
  }

  return (texts, document) => {
    if (texts instanceof Each || Array.isArray(texts)) fromEach(texts, document);
    else if (texts !== null) intoDocument(textOf(texts), document);
  };
}
