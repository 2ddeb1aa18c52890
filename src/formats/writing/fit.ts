// Converts values to their columns' types. A value that would be cut or rounded is refused.
import { excerpt, Fault } from "../../core/fault.ts";
import {
  type Document,
  ExactNumber,
  getOwn,
  isDocument,
  merge,
  numberOf,
  setOwn,
  type Value,
} from "../../core/json.ts";
import { compileDate } from "../../transforms/date.ts";
import { NUMBER_TEXT, parseUnscaled } from "../decimal-text.ts";
import { decimalOf } from "../exact-values.ts";
import { type Column, type ColumnType, hiveTypeOf, type Member } from "./columns.ts";
import { cellText } from "./delimited.ts";

const toUtc = compileDate({ field: "", formats: ["ISO8601"], timeZone: "UTC", locale: "en-US" }, "");

/** A value that its column cannot hold. It names the field, and never the value. */
export interface Misfit {
  field: string;
  problem: string;
  remedy: string;
}

/** If it returns, the value is taken as null and the rest of the row is still checked. */
export type OnMisfit = (misfit: Misfit) => void;

export const doesNotFit = (message: string): Fault => new Fault("record", "ValueDoesNotFit", message);

export const misfitText = ({ field, problem, remedy }: Misfit): string =>
  `The field "${excerpt(field)}" ${problem}. ${remedy}`;

export const refuse: OnMisfit = (misfit) => {
  throw doesNotFit(misfitText(misfit));
};

const significant = (text: string): string => text.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");

function asDouble(text: string): Value | undefined {
  const number = Number(text);
  if (!NUMBER_TEXT.test(text) || text.length > 1000 || !Number.isFinite(number)) return undefined;
  const digits = significant(text);
  const spellings = [String(number), number.toPrecision(Math.min(100, digits.length || 1))];
  if (!spellings.some((spelling) => significant(spelling) === digits)) return undefined;
  return Object.is(number, -0) ? new ExactNumber("-0.0") : number;
}

/** In Hive's format, in UTC. */
function asTimestamp(text: string): Value | undefined {
  const [, day, time] = /^(\d{4}-\d\d-\d\d)T([\d:]{8}(?:\.\d{1,6})?)0*Z$/.exec(cellText(toUtc(text)) ?? "") ?? [];
  return day && time && `${day} ${time}`;
}

function asScalar(value: string | number | boolean | ExactNumber, type: ColumnType): Value | undefined {
  if (typeof value === "number") {
    if (type.kind === "double" || (type.kind === "bigint" && Number.isSafeInteger(value))) return value;
    if (type.kind === "int" && (value | 0) === value) return value;
  }
  const text = value instanceof ExactNumber ? value.text : String(value);
  if (type.kind === "string") return text;
  // This is how Elasticsearch reads an empty string.
  if (text === "") return type.kind === "boolean" ? false : null;
  if (type.kind === "boolean") return text === "true" || text === "false" ? text === "true" : undefined;
  if (type.kind === "double") return asDouble(text);
  if (type.kind === "timestamp") return /^\d{4}-/.test(text) ? asTimestamp(text) : undefined;
  const whole = parseUnscaled(text, type.kind === "decimal" ? type.scale : 0);
  if (whole === undefined) return undefined;
  if (type.kind === "decimal") {
    return String(whole).replace("-", "").length <= type.precision ? decimalOf(whole, type.scale) : undefined;
  }
  return BigInt.asIntN(type.kind === "int" ? 32 : 64, whole) === whole ? numberOf(String(whole)) : undefined;
}

/** Reports a field that is not a member. Like the server, it reads `{"a.b": 1}` as `{"a": {"b": 1}}`. */
function withOnly(members: Member[], document: Document, prefix: string, report: OnMisfit): Document {
  const present = members.reduce((count, { name }) => count + Number(Object.hasOwn(document, name)), 0);
  if (present === Object.keys(document).length) return document;
  const names = new Set(members.map(({ name }) => name));
  const isMember = (key: string): boolean => names.has(key);
  let known: Document = Object.fromEntries(Object.entries(document).filter(([key]) => isMember(key)));
  for (const [key, value] of Object.entries(document)) {
    // A field that has only ever been null or empty is in no mapping.
    if (isMember(key) || value === null || (Array.isArray(value) && value.length === 0)) continue;
    const [, head = "", rest = ""] = /^([^.]+)\.(.+)$/s.exec(key) ?? [];
    const sibling = getOwn(known, head) ?? {};
    if (!isMember(head) || !isDocument(sibling) || Object.hasOwn(sibling, rest)) {
      report({
        field: prefix + key,
        problem: "has no place in the mapping's columns",
        remedy: "List spec.target.columns, with the type string for an object, or remove the field with a transform.",
      });
    } else known = merge(known, { [head]: { [rest]: value } });
  }
  return known;
}

function fitted(value: Value | undefined, type: ColumnType, path: string, report: OnMisfit): Value {
  if (value === undefined || value === null) return null;
  if (type.kind === "any") return value;
  if (type.kind === "text") return cellText(value) ?? null;
  if (type.kind === "array") {
    return (Array.isArray(value) ? value : [value]).map((element) => fitted(element, type.of, path, report));
  }
  if (Array.isArray(value)) {
    report({
      field: path,
      problem: `holds an array where one ${excerpt(hiveTypeOf(type), 80)} belongs`,
      remedy: "Add it to spec.source.arrayFields, or give its column a type in spec.target.columns.",
    });
    // The items may have problems of their own, which would otherwise show only once the array is declared.
    for (const element of value) fitted(element, type, path, report);
    return null;
  }
  if (isDocument(value) && type.kind === "struct") {
    const [known, struct] = [withOnly(type.fields, value, `${path}.`, report), {}];
    for (const field of type.fields) {
      setOwn(struct, field.name, fitted(getOwn(known, field.name), field.type, `${path}.${field.name}`, report));
    }
    return struct;
  }
  const scalar = isDocument(value) || type.kind === "struct" ? undefined : asScalar(value, type);
  if (scalar !== undefined) return scalar;
  report({
    field: path,
    problem: `holds a value that is not exactly a ${excerpt(hiveTypeOf(type), 80)}`,
    remedy: "Give its column another type in spec.target.columns.",
  });
  return null;
}

/** Unlike a transform's field, it reaches through arrays of objects, and gives every value that it finds. */
function valueAt(value: Value | undefined, path: string): Value | undefined {
  if (Array.isArray(value)) return value.flatMap((element) => valueAt(element, path) ?? []);
  if (!isDocument(value)) return undefined;
  if (Object.hasOwn(value, path)) return value[path];
  for (let dot = path.indexOf("."); dot > 0; dot = path.indexOf(".", dot + 1)) {
    const found = valueAt(getOwn(value, path.slice(0, dot)), path.slice(dot + 1));
    if (found !== undefined) return found;
  }
  // An object may be spelled as dotted names.
  const parts = Object.entries(value).filter(([key]) => key.startsWith(`${path}.`));
  return parts.length > 0
    ? Object.fromEntries(parts.map(([key, part]) => [key.slice(path.length + 1), part]))
    : undefined;
}

/** `areChosen` says that the spec lists the columns. Otherwise they come from the mapping, and must hold every field. */
export function rowOf(document: Document, columns: Column[], areChosen: boolean, report = refuse): Value[] {
  if (areChosen) {
    // `valueAt` goes through every key for each column that a document lacks, which only a dotted key makes worthwhile.
    const hasDottedKey = Object.keys(document).some((key) => key.includes("."));
    const valueOf = (from: string): Value | undefined =>
      hasDottedKey || Object.hasOwn(document, from) || Object.hasOwn(document, from.split(".", 1).join())
        ? valueAt(document, from)
        : undefined;
    return columns.map(({ from, type }) => fitted(valueOf(from), type, from, report));
  }
  const known = withOnly(columns, document, "", report);
  return columns.map(({ from, type }) => fitted(getOwn(known, from), type, from, report));
}
