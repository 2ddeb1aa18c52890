// Debezium's and Kafka Connect's counts of time, spelled as a JdbcSync spells the same columns.
import { dateOf, timestampOf } from "../../formats/exact-values.ts";

/** A number must be a safe integer. */
export type Count = number | bigint;

/** The PostgreSQL driver stands in for an infinite timestamp with a count at least this far from zero. */
const INFINITE_TICKS = 9_223_372_036_825_200_000n;
/** The last day that PostgreSQL can hold. An infinite date lies beyond it. */
const LAST_DAY = 2_145_042_905;
/** What older connectors give for the date `infinity`, whose count overflowed. */
const OVERFLOWED_DAY = -2_147_472_692;

export function dateOfDays(days: Count): string {
  if (days > LAST_DAY || Number(days) === OVERFLOWED_DAY) return "infinity";
  return days < -LAST_DAY ? "-infinity" : dateOf(Number(days));
}

/** `digits` is 3 for milliseconds, 6 for microseconds and 9 for nanoseconds. */
export function timestampOfTicks(ticks: Count, digits: number): string {
  if (typeof ticks === "number") return timestampOf(ticks, digits);
  if (ticks >= INFINITE_TICKS) return "infinity";
  return ticks <= -INFINITE_TICKS ? "-infinity" : timestampOf(ticks, digits);
}

function clockOf(ticks: Count, digits: number): { sign: string; hours: bigint; minutes: bigint; seconds: string } {
  const [size, perSecond] = [BigInt(ticks < 0 ? -ticks : ticks), 10n ** BigInt(digits)];
  const whole = size / perSecond;
  const fraction = `.${String(size % perSecond).padStart(digits, "0")}`.replace(/\.?0*$/, "");
  return {
    sign: ticks < 0 ? "-" : "",
    hours: whole / 3600n,
    minutes: (whole / 60n) % 60n,
    seconds: `${whole % 60n}${fraction}`,
  };
}

/** PostgreSQL has 24:00:00, and MySQL's times run from -838:59:59 to 838:59:59. */
export function timeOfTicks(ticks: Count, digits: number): string {
  const { sign, hours, minutes, seconds } = clockOf(ticks, digits);
  return sign + `${hours}:${minutes}:${seconds}`.replace(/(?<=^|:)\d(?!\d)/g, "0$&");
}

/** An ISO 8601 duration without its parts that are zero. */
export function shortInterval(text: string): string {
  const short = text.replace(/(?<=[A-Z])-?0[YMDHS]/g, "").replace(/T$/, "");
  return short === "P" ? "PT0S" : short;
}

/** The connector has already turned months into days, and days into hours. */
export function intervalOfTicks(ticks: Count, digits: number): string {
  const { sign, hours, minutes, seconds } = clockOf(ticks, digits);
  return shortInterval(`P${sign}${hours / 24n}DT${sign}${hours % 24n}H${sign}${minutes}M${sign}${seconds}S`);
}
