// From the text of a document's value to a parameter that the database compares exactly with a column. MySQL would
// otherwise read "abc" as 0, and round or wrap a number until it fits.
import { Info } from "luxon";
import { uncachedOffsetsIn } from "../../../core/zones.ts";
import type { Column, Paging, Sql } from "../database.ts";
import { bound } from "../sql.ts";
import { readTime } from "../values.ts";

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const SHORT_INTEGER = /^(0|[1-9]\d{0,14})$/;
const BASE64 = /^[\w+/-]*={0,2}$/;
/** MySQL's DECIMAL has no more digits after its point. */
const MAX_SCALE = 30;

/** The number with no exponent and no needless zeros. */
function plainNumber(text: string): string | undefined {
  const [, sign, whole, fraction = "", exponent = "0"] = NUMBER.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const point = whole.length + Number(exponent);
  const digits = "0".repeat(Math.max(0, -point)) + (whole + fraction).padEnd(point, "0");
  const before = digits.slice(0, Math.max(0, point)).replace(/^0+/, "") || "0";
  const plain = `${before}.${digits.slice(Math.max(0, point))}`.replace(/(?<!0)0+$/, "").replace(/\.$/, "");
  return sign === "-" && plain !== "0" ? `-${plain}` : plain;
}

/** As the database spells it. Undefined for what is no whole number that the column's type can hold. */
export function wholeNumber(text: string, { type }: Column): string | undefined {
  if (SHORT_INTEGER.test(text)) return text;
  if (type === "boolean" && (text === "true" || text === "false")) return text === "true" ? "1" : "0";
  const plain = plainNumber(text);
  if (plain === undefined || plain.includes(".")) return undefined;
  const fit = type === "unsigned" ? BigInt.asUintN(64, BigInt(plain)) : BigInt.asIntN(64, BigInt(plain));
  return String(fit) === plain ? plain : undefined;
}

function decimal(text: string, column: Column): Sql | undefined {
  const plain = plainNumber(text);
  if (plain === undefined || !column.bindAs) return plain === undefined ? undefined : bound(column, plain);
  const [whole = "", { length: scale } = ""] = plain.split(".");
  return scale > MAX_SCALE || whole.length + scale > 65
    ? undefined
    : bound({ ...column, bindAs: `DECIMAL(65, ${scale})` }, plain);
}

/** RFC 3339, or the same with a space. A time with no offset is in UTC, or for a column of local times in their zone. */
function time(text: string, { kind }: Column, { timeText }: Paging, timeZone: string): string | undefined {
  const spaced = text
    .replace("T", " ")
    .replace(/Z$/, "+00")
    .replace(/(?<=:\d\d(\.\d+)?[+-]\d\d)(?=\d\d$)/, ":");
  const read = readTime(spaced);
  const day = text.slice(0, 10);
  // Both databases would round a finer fraction, and JavaScript takes 30 February for a day in March.
  if (!read || /[1-9]/.test(read.fraction.slice(7)) || !new Date(day).toJSON().startsWith(day)) return undefined;
  if (kind === "date") return text === day ? day : undefined;
  const isInstant = kind === "localTime" && /[+-]/.test(spaced.slice(10));
  const offset = isInstant ? 1000 * uncachedOffsetsIn(Info.normalizeZone(timeZone))(read.milliseconds / 1000) : 0;
  return timeText(read.milliseconds + offset).replace(/\.\d+/, read.fraction.slice(0, 7));
}

/** Undefined for a value that no row can have. The database may still refuse what this lets through. */
export function parameterFor(text: string, column: Column, paging: Paging, timeZone: string): Sql | undefined {
  const orNone = (cell: string | undefined): Sql | undefined => (cell === undefined ? undefined : bound(column, cell));
  // Where the driver is not told a type, the server takes the column's, and would refuse a number past its range.
  if (column.kind === "integer") {
    const parameter = orNone(wholeNumber(text, column));
    return parameter && !column.bindAs ? ["CAST(", ...parameter, " AS bigint)"] : parameter;
  }
  if (column.kind === "number") return decimal(text, column);
  if (["instant", "localTime", "date"].includes(column.kind)) return orNone(time(text, column, paging, timeZone));
  if (column.type !== "binary") return bound(column, text);
  const hex = BASE64.test(text) ? Buffer.from(text, "base64").toString("hex") : undefined;
  return orNone(hex === undefined || column.bindAs ? hex : `\\x${hex}`);
}
