// Kafka Connect's schemas. Only they tell a decimal from text, or a time from a number.
import { ExactNumber, getOwn, isDocument, setOwn, type Value } from "../../core/json.ts";
import type { Column, ColumnType } from "../../core/records.ts";
import { decimalOf, unscaledOf } from "../../formats/exact-values.ts";
import {
  type Count,
  dateOfDays,
  intervalOfTicks,
  shortInterval,
  timeOfTicks,
  timestampOfTicks,
} from "./connect-times.ts";
import type { TimeFormat } from "./schema.ts";
import { isUnavailable } from "./unavailable.ts";

/** As the JSON converter writes it. */
export interface ConnectSchema {
  type?: string;
  name?: string;
  field?: string;
  fields?: ConnectSchema[];
  items?: ConnectSchema;
  parameters?: { scale?: string };
}

export interface Decoded {
  value: Value;
  schema?: ConnectSchema;
}

interface LogicalType {
  column: ColumnType;
  /** Whether the converter sends it as a count of days or ticks. */
  isCount?: boolean;
  /** Gives undefined for a value that is not in the converter's form. */
  read?: (value: Value, schema: ConnectSchema) => Value | undefined;
}

function counted(column: ColumnType, spell: (count: Count, digits: number) => string, digits = 0): LogicalType {
  const read = (value: Value): Value | undefined => {
    if (typeof value === "number" && Number.isSafeInteger(value)) return spell(value, digits);
    const text = typeof value === "number" || value instanceof ExactNumber ? JSON.stringify(value) : "";
    return /^-?\d+$/.test(text) ? spell(BigInt(text), digits) : undefined;
  };
  return { column, read, isCount: true };
}

function respelled(spell: (text: string) => string): LogicalType {
  return { column: "text", read: (value) => (typeof value === "string" ? spell(value) : undefined) };
}

function decimal(base64: Value | undefined, scale: unknown): Value | undefined {
  if (typeof base64 !== "string") return undefined;
  return decimalOf(unscaledOf(Buffer.from(base64, "base64")), Math.trunc(Number(scale)) || 0);
}

const [CONNECT, TIME] = ["org.apache.kafka.connect.data", "io.debezium.time"];
const LOGICAL_TYPES = new Map<string | undefined, LogicalType>([
  [`${CONNECT}.Decimal`, { column: "number", read: (value, { parameters }) => decimal(value, parameters?.scale) }],
  [
    "io.debezium.data.VariableScaleDecimal",
    { column: "number", read: (value) => (isDocument(value) ? decimal(value.value, value.scale) : undefined) },
  ],
  [`${CONNECT}.Date`, counted("date", dateOfDays)],
  [`${CONNECT}.Timestamp`, counted("date", timestampOfTicks, 3)],
  [`${CONNECT}.Time`, counted("text", timeOfTicks, 3)],
  [`${TIME}.Date`, counted("date", dateOfDays)],
  [`${TIME}.Timestamp`, counted("date", timestampOfTicks, 3)],
  [`${TIME}.MicroTimestamp`, counted("date", timestampOfTicks, 6)],
  [`${TIME}.NanoTimestamp`, counted("date", timestampOfTicks, 9)],
  [`${TIME}.Time`, counted("text", timeOfTicks, 3)],
  [`${TIME}.MicroTime`, counted("text", timeOfTicks, 6)],
  [`${TIME}.NanoTime`, counted("text", timeOfTicks, 9)],
  [`${TIME}.MicroDuration`, counted("text", intervalOfTicks, 6)],
  [`${TIME}.NanoDuration`, counted("text", intervalOfTicks, 9)],
  [`${TIME}.Interval`, respelled(shortInterval)],
  [`${TIME}.ZonedTime`, respelled((text) => text.replace(/Z$/, "+00"))],
  [`${TIME}.ZonedTimestamp`, { column: "date" }],
  [`${TIME}.IsoDate`, { column: "date" }],
  [`${TIME}.IsoTimestamp`, { column: "date" }],
  // The formats of JSON Schema.
  ["date", { column: "date" }],
  ["date-time", { column: "date" }],
]);

/** A schema comes with its message, and so may be any JSON. */
export const fieldsOf = (schema: ConnectSchema | undefined): ConnectSchema[] =>
  Array.isArray(schema?.fields) ? schema.fields.filter(isDocument) : [];

/** Spares working out the same thing for each message of a schema. */
export function bySchema<Result>(compute: (schema: ConnectSchema) => Result): (schema: ConnectSchema) => Result {
  const results = new WeakMap<ConnectSchema, Result>();
  return (schema) => {
    if (!results.has(schema)) results.set(schema, compute(schema));
    return results.get(schema) as Result;
  };
}

/** The fields whose values `typed` may change. Of two with one name, the last counts. */
const typedFieldsOf = bySchema((schema) =>
  [...new Map(fieldsOf(schema).map((field) => [field.field, field]))].flatMap(([name, field]) =>
    typeof name === "string" && (LOGICAL_TYPES.has(field.name) || field.items || field.fields) ? { name, field } : [],
  ),
);

/** It may change the value's objects in place. */
export function typed(value: Value, schema: ConnectSchema | undefined): Value {
  if (value === null || !schema) return value;
  const logical = LOGICAL_TYPES.get(schema.name);
  if (logical) return logical.read?.(value, schema) ?? value;
  if (Array.isArray(value)) return isUnavailable(value) ? value : value.map((item) => typed(item, schema.items));
  if (!isDocument(value) || !schema.fields) return value;
  for (const { name, field } of typedFieldsOf(schema)) {
    const item = getOwn(value, name);
    if (item !== undefined) setOwn(value, name, typed(item, field));
  }
  return value;
}

const AVRO_TIME = /^(date$|(local-)?time)/;

function namesCount([key, name]: [string, Value]): boolean {
  if (typeof name !== "string") return false;
  return key === "logicalType" ? AVRO_TIME.test(name) : LOGICAL_TYPES.get(name)?.isCount === true;
}

/** Under `Number`, takes the time types out of a schema (Connect's, Avro or JSON Schema), which leaves their counts. */
export function forTimeFormat(schema: Value, timeFormat: TimeFormat): Value {
  if (timeFormat !== "Number") return schema;
  if (Array.isArray(schema)) return schema.map((each) => forTimeFormat(each, timeFormat));
  if (!isDocument(schema)) return schema;
  const kept = Object.entries(schema).filter((entry) => !namesCount(entry));
  return Object.fromEntries(kept.map(([key, each]) => [key, forTimeFormat(each, timeFormat)]));
}

/** Takes a value out of the `{schema, payload}` that the JSON converter wraps it in, if it is in one. */
export function unwrapped(value: Value, timeFormat: TimeFormat): Decoded {
  if (!isDocument(value) || value.schema === undefined || value.payload === undefined) return { value };
  if (Object.keys(value).length !== 2) return { value };
  const given = forTimeFormat(value.schema, timeFormat);
  const schema = isDocument(given) ? given : undefined;
  return { value: typed(value.payload, schema), schema };
}

const PRIMITIVES = new Map<string | undefined, ColumnType>([
  ["boolean", "boolean"],
  ["string", "text"],
  ["bytes", "binary"],
  ...["int8", "int16", "int32", "int64"].map((type) => [type, "integer"] as const),
  ...["float", "double"].map((type) => [type, "number"] as const),
]);

function columnType(schema: ConnectSchema): ColumnType | undefined {
  if (schema.items) return columnType(schema.items);
  return LOGICAL_TYPES.get(schema.name)?.column ?? (schema.fields ? columnsIn(schema) : PRIMITIVES.get(schema.type));
}

const columnsIn = (schema: ConnectSchema): Column[] =>
  fieldsOf(schema).map((field) => ({ name: String(field.field), type: columnType(field) }));

const MAX_KNOWN_COLUMNS = 1000;
const knownColumns = new Map<string, Column[]>();

const sharedColumns = bySchema((schema) => {
  const columns = columnsIn(schema);
  const text = JSON.stringify(columns);
  if (knownColumns.size >= MAX_KNOWN_COLUMNS) knownColumns.clear();
  if (!knownColumns.has(text)) knownColumns.set(text, columns);
  return knownColumns.get(text);
});

/** Equal schemas give the same array, even if each message has its own copy. */
export const connectColumns = (schema: ConnectSchema | undefined): Column[] | undefined =>
  schema?.fields ? sharedColumns(schema) : undefined;
