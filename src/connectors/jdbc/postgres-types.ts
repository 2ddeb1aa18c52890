import { parse as parseArray } from "postgres-array";
import { parseRecordJson } from "../../core/json.ts";
import type { Column, Row } from "./database.ts";
import { decodeNumber, timestampDecoder } from "./values.ts";

type Type = Omit<Column, "name">;

/** For each type: its name, and the type that it is a domain over or an array of. */
export const TYPE_CATALOG = `
  WITH RECURSIVE wanted(oid) AS (
    SELECT unnest($1::oid[])
    UNION SELECT CASE WHEN typbasetype <> 0 THEN typbasetype ELSE typelem END FROM pg_type JOIN wanted USING (oid)
  )
  SELECT oid, typname, typbasetype, CASE WHEN typoutput = 'array_out'::regproc AND typdelim = ',' THEN typelem ELSE 0 END
  FROM pg_type JOIN wanted USING (oid)`;

const TEXT: Type = { kind: "other", decode: (text) => text };

function scalarType(name: string, timeZone: string): Type {
  if (/^(int[248]|oid)$/.test(name)) return { kind: "integer", decode: decodeNumber };
  if (/^(numeric|float[48])$/.test(name)) return { kind: "number", decode: decodeNumber };
  if (/^jsonb?$/.test(name)) return { kind: "unordered", decode: (text) => parseRecordJson(text) };
  if (name === "bool") return { kind: "other", decode: (text) => text === "t" };
  if (name === "bytea") {
    return { kind: "other", decode: (text) => Buffer.from(text.slice(2), "hex").toString("base64") };
  }
  if (name === "timestamptz") return { kind: "instant", decode: timestampDecoder() };
  if (name === "timestamp") return { kind: "localTime", decode: timestampDecoder(timeZone) };
  return name === "date" ? { ...TEXT, kind: "date" } : TEXT;
}

export function postgresType(oid: Row[number], catalog: Row[], timeZone: string): Type {
  const [, name, base = "0", element = "0"] = catalog.find((row) => row[0] === oid) ?? [];
  if (base !== "0") return postgresType(base, catalog, timeZone);
  if (element === "0") return scalarType(name ?? "", timeZone);
  const items = postgresType(element, catalog, timeZone);
  return { kind: "other", decode: (text) => parseArray(text, (item) => items.decode(item)) };
}
