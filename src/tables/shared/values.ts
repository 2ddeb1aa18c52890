// Values that a table's metadata gives as text: Delta's partition values and Iceberg's defaults.
import { unlessRejected } from "../../core/fault.ts";
import type { Value } from "../../core/json.ts";
import type { FromLocal } from "../../core/zones.ts";
import { parseUnscaled } from "../../formats/decimal-text.ts";
import { decimalOf, floatOf, instantOf } from "../../formats/exact-values.ts";
import { primitiveReader } from "../../formats/hive/values.ts";
import type { TableType } from "./types.ts";

/** A number with exactly `scale` digits after its point. Undefined if it is no number, or would be rounded. */
export function rescaled(text: string, scale: number): Value | undefined {
  const unscaled = parseUnscaled(text, scale);
  return unscaled === undefined ? undefined : decimalOf(unscaled, scale);
}

/** `timestamp` has no zone, but is spelled as if in UTC. This gives the instant at which local clocks show that time. */
export function inZone(timestamp: string, fromLocal: FromLocal): string {
  const [whole = "", fraction = ""] = timestamp.slice(0, -1).split(".");
  return instantOf(fromLocal(Date.parse(`${whole}Z`) / 1000), Number(fraction.padEnd(9, "0")));
}

const HIVE_KINDS = { boolean: "boolean", integer: "bigint", float: "double", double: "double", date: "date" } as const;

function parseTimestamp(text: string, fromLocal?: FromLocal): Value | undefined {
  const [, local = "", offset, sign = "+", hours = 0, minutes = 0] =
    /^(.*?)(Z|([+-])(\d\d):(\d\d))?$/s.exec(text) ?? [];
  const shift = Number(`${sign}60`) * (60 * Number(hours) + Number(minutes));
  // Java leaves out seconds that are zero.
  const full = local.replace(/^.{10}[T ]\d\d:\d\d$/, "$&:00");
  return unlessRejected(() =>
    primitiveReader("timestamp", "", offset ? (seconds) => seconds - shift : fromLocal)(full),
  );
}

/** Undefined if the text is no value of that type. `fromLocal` applies to an instant that is written with no offset. */
export function parseValue(text: string, type: TableType, fromLocal?: FromLocal): Value | undefined {
  switch (type.kind) {
    case "text":
    case "uuid":
      return text;
    case "decimal":
      return rescaled(text, type.scale);
    case "timestamp":
      return parseTimestamp(text);
    case "instant":
      return parseTimestamp(text, fromLocal);
    case "time": {
      const timestamp = parseTimestamp(`1970-01-01T${text}`);
      return typeof timestamp === "string" ? timestamp.slice(11, -1) : undefined;
    }
    case "boolean":
    case "integer":
    case "float":
    case "double":
    case "date": {
      const kind = HIVE_KINDS[type.kind];
      // Rust spells infinity its own way.
      const value = unlessRejected(() => primitiveReader(kind, "")(text.replace(/^(-?)inf$/, "$1Infinity")));
      return type.kind === "float" && typeof value === "number" ? floatOf(Math.fround(value)) : value;
    }
    default:
      return undefined;
  }
}
