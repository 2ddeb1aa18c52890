import { DateTime, type DateTimeOptions, Info } from "luxon";
import type { DateSpec } from "../api/transforms.ts";
import { excerpt, invalidRecord, invalidSpec, messageOf } from "../core/fault.ts";
import type { Value } from "../core/json.ts";

/** Luxon stops at milliseconds, so the fraction of a second travels beside it as text. */
interface Instant {
  time: DateTime;
  fraction: string;
}
type Parser = (text: string) => Instant | undefined;

const FRACTION = /(?<=\d\d:?\d\d:?\d\d)[.,](\d{1,9})/;

function epochParser(digitsBelowSecond: number): Parser {
  return (text) => {
    const [, whole, decimals = ""] = /^(-?\d{1,16})(?:\.(\d{1,9}))?$/.exec(text) ?? [];
    if (whole === undefined) return undefined;
    const digits = decimals.length + digitsBelowSecond;
    const [ticks, perSecond] = [BigInt(whole + decimals), 10n ** BigInt(digits)];
    const rest = ((ticks % perSecond) + perSecond) % perSecond;
    const time = DateTime.fromSeconds(Number((ticks - rest) / perSecond), { zone: "utc" });
    // A later year means that the value is in a smaller unit.
    return time.year <= 9999 ? { time, fraction: digits ? String(rest).padStart(digits, "0") : "" } : undefined;
  };
}

function isoParser(options: DateTimeOptions): Parser {
  return (text) => {
    // Luxon would read a bare time as today's, and a bare number as a year.
    if (!/^\d{4}(-\d\d-\d\d|\d{4}(T|$))/.test(text)) return undefined;
    const time = DateTime.fromISO(
      text.replace(/(?<=^.{10}) /, "T").replace(/ (?=[+-]\d)| UTC$/, (gap) => (gap === " " ? "" : "Z")),
      options,
    );
    return { time, fraction: FRACTION.exec(text)?.[1] ?? "" };
  };
}

function patternParser(pattern: string, options: DateTimeOptions): Parser {
  const hasFraction = /[.,]S+/.test(pattern);
  const parser = DateTime.buildFormatParser(pattern.replace(/[.,]S+/, ""), options);
  return (text) => ({
    time: DateTime.fromFormatParser(hasFraction ? text.replace(FRACTION, "") : text, parser, options),
    fraction: (hasFraction ? FRACTION.exec(text)?.[1] : undefined) ?? "",
  });
}

function parserFor(format: string, options: DateTimeOptions, path: string): Parser {
  if (format === "ISO8601") return isoParser(options);
  if (format === "RFC2822") return (text) => ({ time: DateTime.fromRFC2822(text, options), fraction: "" });
  if (format === "UNIX") return epochParser(0);
  if (format === "UNIX_MS") return epochParser(3);
  // A year is required: taking the current one would make a replay write another date.
  if (!/y/.test(format) || format.includes("%")) {
    throw invalidSpec(
      path,
      `"${format}" is neither ISO8601, RFC2822, UNIX or UNIX_MS, nor a pattern with a year, such as dd/MM/yyyy.`,
    );
  }
  // Logstash and Java users write Z for any numeric offset.
  const spellings = /Z+$/.test(format) ? ["ZZZ", "ZZ"].map((offset) => format.replace(/Z+$/, offset)) : [format];
  try {
    const parsers = spellings.map((pattern) => patternParser(pattern, options));
    return (text) =>
      parsers
        .values()
        .map((parse) => parse(text))
        .find((instant) => instant?.time.isValid);
  } catch (error) {
    throw invalidSpec(path, messageOf(error));
  }
}

export function checkTimeZone(zone: string, path: string): void {
  if (!Info.normalizeZone(zone).isValid) throw invalidSpec(path, `"${zone}" is not a time zone such as Europe/Lisbon.`);
}

/** Gives RFC 3339 in UTC, with as many digits of the second as the value had. */
export function compileDate({ formats, timeZone, locale }: DateSpec, path: string): (value: Value) => Value {
  checkTimeZone(timeZone, `${path}.timeZone`);
  const parsers = formats.map((format, index) =>
    parserFor(format, { zone: timeZone, locale }, `${path}.formats[${index}]`),
  );
  return (value) => {
    const text = (typeof value === "string" ? value : JSON.stringify(value)).trim();
    if (text === "") return null;
    for (const parse of parsers) {
      const instant = parse(text);
      if (!instant?.time.isValid) continue;
      return instant.time
        .toJSDate()
        .toISOString()
        .replace(/\.\d+/, instant.fraction && `.${instant.fraction}`);
    }
    throw invalidRecord(
      `${JSON.stringify(excerpt(text, 80))} is not a date in ${formats.join(" or ")}. Add its spelling to formats.`,
    );
  };
}
