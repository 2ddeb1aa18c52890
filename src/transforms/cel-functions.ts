// The functions that expressions have beyond CEL's own. A map is a Map or a plain object, and an int is a bigint.
import type * as Cel from "@marcbachmann/cel-js";
import { DateTime } from "luxon";
import { hash } from "node:crypto";
import { BlockList, isIP } from "node:net";
import { unlessRejected } from "../core/fault.ts";
import { onFirstUse, requirePackage } from "../core/lazy.ts";
import { memoized } from "../core/memoized.ts";
import { entriesOf, Fractions, fromCel, isMap } from "./cel-values.ts";
import { asText, convert, truncated } from "./convert.ts";
import { groupOf, Regex } from "./regex/regex.ts";
import { base64Decoded, capitalized, murmur3, trimmed, truncatedTo, urlDecoded } from "./text.ts";

export const cel = onFirstUse(() => requirePackage("@marcbachmann/cel-js") as typeof Cel);

type Functions = Record<string, (...operands: never[]) => unknown>;

// Bounded, since a pattern can come from a record.
export const regexOf = memoized((pattern: string) => new Regex(pattern), 200);

/** The methods whose first argument is a regular expression. */
export const PATTERN_METHODS = ["matches", "replaceMatches", "splitMatches", "find", "findAll"];

/** In `template`, \1 and \k<name> stand for groups, and \0 for the whole match. */
function replaceMatches(text: string, pattern: string, template: string): string {
  const regex = regexOf(pattern);
  if (!template.includes("\\")) return regex.replace(text, () => template);
  return regex.replace(text, (match) =>
    template.replace(/\\(?:(\d)|k<(\w+)>|\\)/g, (_, number?: string, name?: string) => {
      if (number === undefined && name === undefined) return "\\";
      return groupOf(text, match, name === undefined ? Number(number) : regex.names.indexOf(name)) ?? "";
    }),
  );
}

function findAll(text: string, pattern: string): string[] {
  const found: string[] = [];
  regexOf(pattern).forEach(text, (start, end) => found.push(text.slice(start, end)));
  return found;
}

const networkOf = memoized((cidr: string) => {
  const [, address = "", bits] = /^([^/]*)(?:\/(\d+))?$/.exec(cidr) ?? [];
  const version = isIP(address);
  if (version === 0) throw new Error("the network must be written as 10.0.0.0/8 is");
  const network = new BlockList();
  network.addSubnet(address, Number(bits ?? (version === 4 ? 32 : 128)), version === 4 ? "ipv4" : "ipv6");
  return network;
}, 1000);

const inCidr = (address: string, cidr: string): boolean =>
  networkOf(cidr).check(address, isIP(address) === 6 ? "ipv6" : "ipv4");

/** Each is also a method of a list, which changes the items that are text. */
const OF_TEXT_OR_LIST: Record<string, (text: string, ...operands: never[]) => string> = {
  "lower()": (text) => text.toLowerCase(),
  "upper()": (text) => text.toUpperCase(),
  "capitalize()": capitalized,
  "trim(string)": trimmed,
  "urlDecode()": urlDecoded,
  "replaceMatches(string, string)": replaceMatches,
};

const overItems =
  (change: (text: string, ...operands: never[]) => string) =>
  (items: unknown[], ...operands: never[]): unknown[] =>
    items.map((item) => (typeof item === "string" ? change(item, ...operands) : item));

const TEXT: Functions = {
  ...Object.fromEntries(
    Object.entries(OF_TEXT_OR_LIST).flatMap(([call, change]): [string, Functions[string]][] => [
      [`string.${call}: string`, change],
      [`list.${call}: list`, overItems(change)],
    ]),
  ),
  ...Object.fromEntries(
    ["md5", "sha1", "sha256", "sha384", "sha512"].map((name) => [
      `string.${name}(): string`,
      (text: string) => hash(name, text),
    ]),
  ),
  "string.murmur3(): int": (text: string) => BigInt(murmur3(text)),
  "list.trim(): list": overItems((text) => text.trim()),
  "string.lowerAsciiOnly(): string": (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase()),
  "string.upperAsciiOnly(): string": (text: string) => text.replace(/[a-z]+/g, (run) => run.toUpperCase()),
  "string.replace(string, string): string": (text: string, old: string, fresh: string) =>
    text.replaceAll(old, () => fresh),
  "string.matchesBounded(string): bool": (text: string, pattern: string) => regexOf(pattern).find(text) !== undefined,
  "string.splitMatches(string): list<string>": (text: string, pattern: string) => regexOf(pattern).split(text),
  "string.find(string): string"(text: string, pattern: string) {
    const match = regexOf(pattern).find(text);
    return (match && groupOf(text, match)) ?? "";
  },
  "string.findAll(string): list<string>": findAll,
  "string.urlEncode(): string": (text: string) => encodeURIComponent(text.toWellFormed()),
  "string.base64Encode(): string": (text: string) => Buffer.from(text).toString("base64"),
  "string.base64Decode(): string": base64Decoded,
  "string.truncateBytes(int): string": (text: string, bytes: bigint) => truncatedTo(text, Number(bytes)),
  "string.inCidr(string): bool": inCidr,
};

/** An optional's value, or null if it has none. */
const plain = (value: unknown): unknown => (value instanceof cel().Optional ? value.orValue(null) : value);
const toJson = (value: unknown): string => JSON.stringify(fromCel(plain(value), new Fractions()));
const toText = (value: unknown): string => asText(fromCel(plain(value), new Fractions()));

function toList(operand: unknown): unknown[] {
  const value = plain(operand);
  return Array.isArray(value) ? value : value === null ? [] : [value];
}

function flattened(map: object, separator: string, prefix = ""): [string, unknown][] {
  return entriesOf(map).flatMap(([key, value]): [string, unknown][] => {
    const name = prefix + String(key);
    return isMap(value) ? flattened(value, separator, name + separator) : [[name, value]];
  });
}

function sorted(items: (string | number | bigint)[]): unknown[] {
  const isText = (item: unknown): boolean => typeof item === "string";
  const isNumber = (item: unknown): boolean => typeof item === "number" || typeof item === "bigint";
  if (!items.every(isText) && !items.every(isNumber)) throw new Error("sort() takes only text, or only numbers");
  return items.toSorted((first, second) => (first < second ? -1 : Number(first > second)));
}

const COLLECTIONS: Functions = {
  "list.joinAny(): string": (items: unknown[]) => items.map(toText).join(""),
  "list.joinAny(string): string": (items: unknown[], separator: string) => items.map(toText).join(separator),
  "list.distinct(): list": (items: unknown[]) => [...new Map(items.map((item) => [toJson(item), item])).values()],
  "list.flatten(): list": (items: unknown[]) => items.flat(),
  "list.sort(): list": sorted,
  "map.merge(map): map": (first: object, second: object) => new Map([...entriesOf(first), ...entriesOf(second)]),
  "map.flatten(string): map": (map: object, separator: string) => new Map(flattened(map, separator)),
  "map.only(list): map"(map: object, keys: unknown[]) {
    const wanted = new Set(keys);
    return new Map(entriesOf(map).filter(([key]) => wanted.has(key)));
  },
  "appended(dyn, dyn): dyn": (old: unknown, value: unknown) =>
    plain(old) === null ? plain(value) : [...toList(old), plain(value)],
};

/** Converts a value, or each item of a list, and leaves null and maps as they are. */
function lenient(change: (text: string, value: unknown) => unknown): (value: unknown) => unknown {
  const each = (operand: unknown): unknown => {
    const value = plain(operand);
    if (Array.isArray(value)) return value.map(each);
    return value === null || isMap(value) ? value : change(toText(value), value);
  };
  return each;
}

/** Commas are taken for separators of thousands. */
function numberText(text: string, type: "integer" | "float"): string {
  const bare = text.replaceAll(",", "");
  const number = convert(type === "integer" ? truncated(bare) : bare, type);
  if (number === null) throw new Error("blank text is not a number");
  return asText(number);
}

const CONVERSIONS: Functions = {
  "toJson(dyn): string": toJson,
  "toText(dyn): string": toText,
  "toText(dyn, string): string": (value: unknown, fallback: string) =>
    plain(value) === null ? fallback : toList(value).flat(Infinity).map(toText).join(","),
  "toList(dyn): list": toList,
  "toInt(dyn): dyn": lenient((text) => BigInt(numberText(text, "integer"))),
  "toDouble(dyn): dyn": lenient((text) => Number(numberText(text, "float"))),
  "toBool(dyn): dyn": lenient(
    (text, value) => text !== "" && (unlessRejected(() => convert(text, "boolean")) ?? value),
  ),
};

const TIME: Functions = {
  "string(google.protobuf.Timestamp): string": (time: Date) => time.toISOString(),
  "int(google.protobuf.Timestamp): int": (time: Date) => BigInt(Math.floor(time.getTime() / 1000)),
  "google.protobuf.Timestamp.format(string): string": (time: Date, pattern: string) =>
    DateTime.fromJSDate(time, { zone: "utc" }).toFormat(pattern, { locale: "en-US" }),
};

/** By their signatures. */
export const FUNCTIONS: Functions = { ...TEXT, ...COLLECTIONS, ...CONVERSIONS, ...TIME };
