// What each field of a bulk holds, by the source's schema or else by a sample of its documents.
import { type Document, ExactNumber, isDocument, parseExact, type Value } from "../core/json.ts";
import type { Column, ColumnType } from "../core/records.ts";
import type { Change } from "../engine/ports.ts";

export type FieldKind =
  | Extract<ColumnType, string>
  | "object"
  /** Only small whole numbers have been seen, and a fraction may follow. */
  | "whole"
  /** Whole numbers that are named like an id, or too long for a double. */
  | "id"
  | "vector"
  /** The server's own guess is as good as ours. */
  | "other";

/** By the name that a query gives each field. */
export type FieldKinds = Map<string, FieldKind>;

const ID_NAME = /(?:^|[._ -])(?:id|ID|Id)s?$|[a-z\d](?:Id|ID)s?$/;
/** A double holds every whole number of fewer digits. */
const LONG_DIGITS = 16;
/** Elasticsearch takes an array of this many fractions for a vector. */
const [SHORTEST_VECTOR, LONGEST_VECTOR] = [128, 4096];
/** A field that holds several of these has the last one's kind. */
const WIDENING: FieldKind[] = ["whole", "number", "id", "unsigned"];

export const documentOf = ({ source = "{}" }: Change): Document => parseExact(source.toString()) as Document;

export function* columnKinds(columns: readonly Column[], prefix = ""): Generator<[string, FieldKind]> {
  for (const { name, type } of columns) {
    if (typeof type === "string") yield [prefix + name, type];
    else if (type) yield* columnKinds(type, `${prefix}${name}.`);
  }
}

const numberText = (value: Value | undefined): string | undefined =>
  value instanceof ExactNumber ? value.text : typeof value === "number" ? String(value) : undefined;

export function kindOf(value: Value): FieldKind {
  if (Array.isArray(value)) return "vector";
  const text = numberText(value);
  if (text === undefined) return isDocument(value) ? "object" : "other";
  if (!/^-?\d+$/.test(text)) return "number";
  if (text.replace("-", "").length < LONG_DIGITS) return "whole";
  const whole = BigInt(text);
  if (BigInt.asIntN(64, whole) === whole) return "id";
  return BigInt.asUintN(64, whole) === whole ? "unsigned" : "number";
}

const isVector = (values: Value[]): boolean =>
  values.length >= SHORTEST_VECTOR && values.length <= LONGEST_VECTOR && /[.eE]/.test(numberText(values[0]) ?? "");

/** Every value in a document, objects included, with its field's name. A vector is one value. */
export function* valuesIn(value: Value, name = ""): Generator<[string, Value]> {
  if (Array.isArray(value) && !isVector(value)) {
    for (const element of value) yield* valuesIn(element, name);
    return;
  }
  if (name && value !== null) yield [name, value];
  if (!isDocument(value)) return;
  for (const [key, child] of Object.entries(value)) yield* valuesIn(child, name ? `${name}.${key}` : key);
}

/** As on the server, a field's first value decides whether it is a number at all. */
export function sampledKinds(documents: Iterable<Value>): FieldKinds {
  const kinds: FieldKinds = new Map();
  for (const document of documents) {
    for (const [name, value] of valuesIn(document)) {
      const [known, kind] = [kinds.get(name), kindOf(value)];
      if (!known || (WIDENING.includes(known) && WIDENING.indexOf(kind) > WIDENING.indexOf(known))) {
        kinds.set(name, kind);
      }
    }
  }
  for (const [name, kind] of kinds) if (kind === "whole" && ID_NAME.test(name)) kinds.set(name, "id");
  return kinds;
}

type Json = Buffer | string;

const codeAt = (json: Json, at: number): number => (typeof json === "string" ? json.charCodeAt(at) : (json[at] ?? NaN));
const isDigit = (code: number): boolean => code >= 0x30 && code <= 0x39;
const [SPACE, QUOTE, COMMA, MINUS, COLON, BRACKET] = [0x20, 0x22, 0x2c, 0x2d, 0x3a, 0x5b];

/** The place of the last character before `at` that is no white space. */
function before(json: Json, at: number): number {
  while (codeAt(json, --at) <= SPACE);
  return at;
}

function isKeyEndingAt(json: Json, end: number, key: string): boolean {
  const start = end - key.length;
  for (let at = 0; at < key.length; at++) if (codeAt(json, start + at) !== key.charCodeAt(at)) return false;
  return codeAt(json, start - 1) === QUOTE;
}

/**
 * Whether JSON may hold a whole number that a double would round, other than directly under one of `exactKeys`. It runs
 * for every document, so it looks only at every sixteenth character until it meets a digit.
 */
export function hasLongNumber(json: Json, exactKeys: ReadonlySet<string>): boolean {
  for (let at = LONG_DIGITS - 1; at < json.length; at += LONG_DIGITS) {
    if (!isDigit(codeAt(json, at))) continue;
    let start = at;
    while (isDigit(codeAt(json, start - 1))) start--;
    while (isDigit(codeAt(json, at))) at++;
    if (at - start < LONG_DIGITS) continue;
    const opener = before(json, codeAt(json, start - 1) === MINUS ? start - 1 : start);
    const code = codeAt(json, opener);
    if (code === COMMA || code === BRACKET) return true;
    if (code === COLON && !exactKeys.values().some((key) => isKeyEndingAt(json, before(json, opener), key))) {
      return true;
    }
  }
  return false;
}
