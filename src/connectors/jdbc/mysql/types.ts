import mysql, { type FieldPacket } from "mysql2";
import { isDocument, parseRecordJson, type Value } from "../../../core/json.ts";
import { shortestFloat } from "../../../formats/decimal-digits.ts";
import { vectorOf } from "../../../formats/exact-values.ts";
import type { Cell, Column } from "../database.ts";
import type { ConnectOptions } from "../dialect.ts";
import { decimalType, decodeNumber, POINT, pointOf, timestampDecoder } from "../values.ts";

const { Types } = mysql;
const BINARY_CHARSET = 63;
const FLAGS = { unsigned: 32, enum: 256, set: 2048 };
const INTEGERS = [Types.TINY, Types.SHORT, Types.INT24, Types.LONG, Types.LONGLONG, Types.YEAR];

/** Marks a column whose text is hex, and whose values are bound as bytes. */
export const BYTES = "bytes";

/** MySQL 8 reads a parameter that is cast to UNSIGNED as a signed number first, and so stops at half of the range. */
export const integerBinding = (isUnsignedLong: boolean): string => (isUnsignedLong ? "DECIMAL(20, 0)" : "SIGNED");

/** The binary protocol has typed values. Binary ones become hex. */
export function cellOf(value: unknown): Cell {
  if (value === null || typeof value === "string") return value;
  if (typeof value === "number") return String(value);
  return Buffer.isBuffer(value) ? value.toString("hex") : JSON.stringify(value);
}

/** A FLOAT arrives widened to a double, so that 1.1 reads 1.100000023841858. */
const decodeFloat = (text: string): Value => shortestFloat(Number(text));

/** The driver gives a point as x and y, and any other shape as arrays of points. The server stores longitude as x. */
function withGeoPoints(shape: Value): Value {
  if (Array.isArray(shape)) return shape.map(withGeoPoints);
  return isDocument(shape) ? pointOf(shape.x ?? null, shape.y ?? null) : shape;
}

const orNullIfZero = (decode: Column["decode"]) => (text: string) =>
  text.startsWith("0000-00-00") ? null : decode(text);
const decodeBoolean = (text: string): Value => (text === "0" || text === "1" ? text === "1" : decodeNumber(text));

export function mysqlType(field: FieldPacket, { parameters, timeZone }: ConnectOptions): Omit<Column, "name"> {
  const { columnType: type = -1, columnLength = 0, characterSet, decimals } = field;
  const has = (flag: number): boolean => (Number(field.flags) & flag) !== 0;

  if (type === Types.JSON || field.extendedFormat === "json") {
    return { kind: "unordered", decode: (text) => parseRecordJson(text) };
  }
  if (INTEGERS.includes(type)) {
    const isBoolean = type === Types.TINY && columnLength === 1 && parameters.get("tinyint1isbit") !== "false";
    return {
      kind: "integer",
      type: isBoolean ? "boolean" : type === Types.LONGLONG && has(FLAGS.unsigned) ? "unsigned" : "integer",
      decode: isBoolean ? decodeBoolean : decodeNumber,
      bindAs: integerBinding(type === Types.LONGLONG && has(FLAGS.unsigned)),
    };
  }
  switch (type) {
    case Types.DECIMAL:
    case Types.NEWDECIMAL:
      return {
        kind: "number",
        // The length counts a place for the sign.
        type: decimalType(columnLength - (has(FLAGS.unsigned) ? 0 : 1), decimals),
        // ZEROFILL pads with zeros, which JSON forbids.
        decode: (text) => decodeNumber(text.replace(/^0+(?=\d)/, "")),
        bindAs: `DECIMAL(65, ${Math.min(decimals, 30)})`,
      };
    case Types.FLOAT:
      return { kind: "unordered", type: "number", isFloat: true, decode: decodeFloat };
    case Types.VECTOR:
      return { kind: "unordered", type: "number", decode: vectorOf };
    case Types.GEOMETRY:
      return { kind: "unordered", type: POINT, decode: (text) => withGeoPoints(parseRecordJson(text)) };
    case Types.DOUBLE:
      return { kind: "number", type: "number", decode: decodeNumber };
    case Types.BIT:
      return {
        kind: "unordered",
        type: columnLength === 1 ? "boolean" : columnLength < 64 ? "integer" : "unsigned",
        decode: (hex) => (columnLength === 1 ? decodeBoolean : decodeNumber)(BigInt(`0x${hex}`).toString()),
      };
    // The session's zone is UTC.
    case Types.TIMESTAMP:
      return { kind: "instant", type: "date", decode: orNullIfZero(timestampDecoder()) };
    case Types.DATETIME:
      return { kind: "localTime", type: "date", decode: orNullIfZero(timestampDecoder(timeZone)) };
    case Types.DATE:
      return { kind: "date", type: "date", decode: orNullIfZero((text) => text) };
  }
  if (characterSet === BINARY_CHARSET && type !== Types.TIME) {
    return {
      kind: "other",
      type: "binary",
      decode: (hex) => Buffer.from(hex, "hex").toString("base64"),
      bindAs: BYTES,
    };
  }
  return { kind: has(FLAGS.enum | FLAGS.set) ? "unordered" : "other", type: "text", decode: (text) => text };
}
