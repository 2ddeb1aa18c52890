import { parse as parseArray } from "postgres-array";
import { type Document, parseRecordJson, setOwn, type Value } from "../../../core/json.ts";
import { vectorOf } from "../../../formats/exact-values.ts";
import type { Column, Row } from "../database.ts";
import { decimalType, decodeNumber, POINT, pointOf, timestampDecoder } from "../values.ts";

type Type = Omit<Column, "name">;

/** For each type: its name, the type that it is a domain over or an array of, and how many decimals `money` has. */
export const TYPE_CATALOG = `
  WITH RECURSIVE wanted(oid) AS (
    SELECT unnest($1::oid[])
    UNION SELECT CASE WHEN typbasetype <> 0 THEN typbasetype ELSE typelem END FROM pg_type JOIN wanted USING (oid)
  )
  SELECT oid, typname, typbasetype, CASE WHEN typoutput = 'array_out'::regproc AND typdelim = ',' THEN typelem ELSE 0 END,
    scale(1::money::numeric)
  FROM pg_type JOIN wanted USING (oid)`;

const TEXT: Type = { kind: "other", type: "text", decode: (text) => text };
const HSTORE_PAIR = /"((?:[^"\\]|\\.)*)"=>(?:NULL|"((?:[^"\\]|\\.)*)")/gs;

/** `lc_monetary` decides the symbols and separators, and also what the stored digits are worth, so it must stay as it is. */
function decodeMoney(text: string, decimals: number): Value {
  const digits = text.replace(/\D/g, "");
  const point = digits.length - decimals;
  return decodeNumber(
    `${/[-(]/.test(text) ? "-" : ""}${digits.slice(0, point)}${decimals > 0 ? "." : ""}${digits.slice(point)}`,
  );
}

function decodeHstore(text: string): Value {
  const unescaped = (quoted: string): string => quoted.replace(/\\(.)/gs, "$1");
  const pairs: Document = {};
  for (const [, key = "", value] of text.matchAll(HSTORE_PAIR)) {
    setOwn(pairs, unescaped(key), value === undefined ? null : unescaped(value));
  }
  return pairs;
}

function decodePoint(text: string): Value {
  const [x = "", y = ""] = text.slice(1, -1).split(",");
  return pointOf(decodeNumber(x), decodeNumber(y));
}

/** A modifier holds `numeric`'s precision and scale, above a header of 4. It is -1 where they are not declared. */
const numericType = (modifier: number): Column["type"] =>
  modifier < 0 ? "number" : decimalType((modifier - 4) >> 16, (modifier - 4) & 0xffff);

function scalarType([, name, , , moneyDecimals]: Row, modifier: number, timeZone: string): Type {
  switch (name) {
    case "int2":
    case "int4":
    case "int8":
    case "oid":
      return { kind: "integer", type: "integer", decode: decodeNumber };
    case "numeric":
      return { kind: "number", type: numericType(modifier), decode: decodeNumber };
    case "float4":
    case "float8":
      return { kind: "number", type: "number", decode: decodeNumber };
    case "money":
      return { kind: "money", type: "number", decode: (text) => decodeMoney(text, Number(moneyDecimals)) };
    case "json":
    case "jsonb":
      return { kind: "unordered", decode: (text) => parseRecordJson(text) };
    case "vector":
    case "halfvec":
      return { kind: "unordered", type: "number", decode: vectorOf };
    case "hstore":
      return { kind: "other", decode: decodeHstore };
    case "point":
      return { kind: "unordered", type: POINT, decode: decodePoint };
    case "bool":
      return { kind: "other", type: "boolean", decode: (text) => text === "t" };
    case "bytea":
      return { kind: "other", type: "binary", decode: (text) => Buffer.from(text.slice(2), "hex").toString("base64") };
    case "timestamptz":
      return { kind: "instant", type: "date", decode: timestampDecoder() };
    case "timestamp":
      return { kind: "localTime", type: "date", decode: timestampDecoder(timeZone) };
    case "date":
      return { ...TEXT, kind: "date", type: "date" };
    default:
      return TEXT;
  }
}

export function postgresType(oid: Row[number], modifier: number, catalog: Row[], timeZone: string): Type {
  const entry = catalog.find((row) => row[0] === oid) ?? [];
  const [, , base = "0", element = "0"] = entry;
  if (base !== "0") return postgresType(base, modifier, catalog, timeZone);
  if (element === "0") return scalarType(entry, modifier, timeZone);
  const items = postgresType(element, modifier, catalog, timeZone);
  return { kind: "other", type: items.type, decode: (text) => parseArray(text, (item) => items.decode(item)) };
}
