import { type DateObjectUnits, DateTime, Info } from "luxon";
import type { DateSpec } from "../api/transforms.ts";
import { excerpt, type Fault, invalidRecord, invalidSpec, messageOf } from "../core/fault.ts";
import type { Value } from "../core/json.ts";
import { memoized } from "../core/memoized.ts";
import { localTimesIn } from "../core/zones.ts";
import { commonParser, parseCommonIso, type ParsedDate, type Parser, zoneOf } from "./common-dates.ts";
import { asText } from "./convert.ts";
import { compileZoneNames } from "./time-zones.ts";

/** What `DateTime.fromFormatExplain` calls, without building the parser again for each value. */
interface Explainer {
  explainFromTokens(text: string): {
    /** Null if the text does not match. `result` is then an empty object. */
    rawMatches: unknown;
    result: DateObjectUnits | null;
    matches: { S?: number; u?: string; z?: string; Z?: number; a?: number; h?: number };
  };
}

const TOKEN = /'[^']*'|[.,]S+|([a-zA-Z])\1*|[^]/g;

/** Mistakes that would give a wrong date, or none, for every value. Quoted text is left out of `letters`. */
const MISTAKES: [isMade: (letters: string) => boolean, problem: string][] = [
  [(letters) => /m/.test(letters) && !/[hH]/.test(letters), "has minutes (mm) but no hour. The month is MM."],
  [(letters) => /d/.test(letters) && !/[ML]/.test(letters), "has a day but no month. The month is MM."],
  [(letters) => /[hH]:M/.test(letters), "has the month (MM) after the hour. Minutes are mm."],
  [(letters) => /S/.test(letters) && !/s|tt|TT/.test(letters), "has a fraction (S) but no seconds. Seconds are ss."],
  [(letters) => /H/.test(letters) && /a/.test(letters), "has AM or PM (a) with a 24-hour clock (HH). Use hh."],
  [(letters) => /[kW]/.test(letters), "mixes a year (y) with ISO weeks (k or W)."],
];

const secondsOf = (time: DateTime): number => Math.floor(time.toSeconds());

/** The Luxon tokens to try for one token of a pattern. */
function alternativesTo(token: string): string[] {
  if (/^[.,]S/.test(token)) return [".u", ",u", ""];
  if (/^(SS|S{4,})$/.test(token)) return ["u"];
  // Logstash and Java users write Z or X for any offset, and for the letter Z.
  if (/^[ZX]/.test(token)) return ["ZZZ", "ZZ", "z"];
  // Luxon's y would take 24 for the year 24.
  return [token === "y" ? "yy" : token];
}

/** Parses by a pattern of Luxon's tokens, keeping the zone's name and every digit of the second. */
function patternParser(pattern: string, locale: string): Parser {
  const tokens: string[] = pattern.match(TOKEN) ?? [];
  const variants = tokens.reduce(
    (heads, token) => {
      if (heads.length > 27) throw new Error("it repeats a fraction or an offset.");
      return heads.flatMap((head) => alternativesTo(token).map((variant) => head + variant));
    },
    [""],
  );
  const parsers = variants.map((variant) => DateTime.buildFormatParser(variant, { locale }) as unknown as Explainer);
  const parseCommon = commonParser(tokens, locale);
  return (text, givenYear) => {
    const common = parseCommon?.(text, givenYear);
    if (common) return common;
    for (const parser of parsers) {
      const { rawMatches, result, matches } = parser.explainFromTokens(text);
      const year = result?.year ?? givenYear;
      if (!rawMatches || !result || year === undefined || (matches.a === 0 && (matches.h ?? 0) > 12)) continue;
      return {
        local: secondsOf(DateTime.fromObject({ ...result, year }, { zone: "utc" })),
        fraction: matches.u ?? matches.S?.toString().padStart(3, "0") ?? "",
        zone: matches.Z ?? matches.z,
      };
    }
    return undefined;
  };
}

const FRACTION = /(?<=\d\d:?\d\d:?\d\d)[.,](\d{1,9})/;
const MAX_OFFSET_MINUTES = 18 * 60;

/** Programs pad a day with a space, and put a narrow one before AM or PM. */
const singleSpaced = (text: string): string =>
  /[^ -~]|^ | $| {2}/.test(text) ? text.trim().replace(/\s+/g, " ") : text;

function epochParser(digitsBelowSecond: number): Parser {
  return (text) => {
    const [, whole, decimals = ""] = /^(-?\d{1,16})(?:\.(\d{1,9}))?$/.exec(text) ?? [];
    if (whole === undefined) return undefined;
    const digits = decimals.length + digitsBelowSecond;
    const [ticks, perSecond] = [BigInt(whole + decimals), 10n ** BigInt(digits)];
    const rest = ((ticks % perSecond) + perSecond) % perSecond;
    const local = DateTime.fromSeconds(Number((ticks - rest) / perSecond), { zone: "utc" });
    // A later year means that the value is in a smaller unit.
    if (!(local.year <= 9999)) return undefined;
    return { local: secondsOf(local), fraction: digits ? String(rest).padStart(digits, "0") : "", zone: 0 };
  };
}

const parseIso: Parser = (text) => {
  const common = parseCommonIso(text);
  if (common) return common;
  // Luxon would read a bare time as today's, and a bare number as a year.
  if (!/^\d{4}(-\d\d-\d\d|\d{4}(T|$))/.test(text)) return undefined;
  const normalized = text.replace(/(?<=^.{10}) (?=\d)/, "T").replace(/ (?=[+-]\d)/, "");
  const [, iso = normalized, name] = /^(\S*\d) ([A-Za-z]{1,5})$/.exec(normalized) ?? [];
  const local = DateTime.fromISO(iso, { zone: "utc" });
  if (local.invalidReason === "unparsable" || /^[AP]M$/i.test(name ?? "")) return undefined;
  const isInstant = /T[\d:.,]+[Z+[-]/i.test(iso);
  return { local: secondsOf(local), fraction: FRACTION.exec(text)?.[1] ?? "", zone: isInstant ? 0 : name };
};

const parseRfc2822: Parser = (text) => {
  const local = DateTime.fromRFC2822(text, { zone: "utc" });
  return local.invalidReason === "unparsable" ? undefined : { local: secondsOf(local), fraction: "", zone: 0 };
};

const lettersOf = (format: string): string => format.replace(/'[^']*'/g, "");
const lacksYear = (format: string): boolean => /^[^y]*d[^y]*$/.test(lettersOf(format));

function parserFor(format: string, locale: string, path: string): Parser {
  if (format === "ISO8601") return parseIso;
  if (format === "RFC2822") return parseRfc2822;
  if (format === "UNIX") return epochParser(0);
  if (format === "UNIX_MS") return epochParser(3);
  const letters = lettersOf(format);
  if (!/[yd]/.test(letters) || format.includes("%")) {
    throw invalidSpec(
      path,
      `"${format}" is neither ISO8601, RFC2822, UNIX or UNIX_MS, nor a pattern with a day or a year, such as dd/MM/yyyy.`,
    );
  }
  const mistake = MISTAKES.find(([isMade]) => isMade(letters))?.[1];
  if (mistake) throw invalidSpec(path, `"${format}" ${mistake}`);
  try {
    return patternParser(singleSpaced(format), locale);
  } catch (error) {
    throw invalidSpec(path, messageOf(error));
  }
}

export function checkTimeZone(zone: string, path: string): void {
  if (!Info.normalizeZone(zone).isValid) throw invalidSpec(path, `"${zone}" is not a time zone such as Europe/Lisbon.`);
}

/** `nearest` is the result of the first format whose syntax matched, if any did. */
function notADate(text: string, formats: string[], nearest?: ParsedDate): Fault {
  const remedy = !nearest
    ? "Add its spelling to formats."
    : !Number.isNaN(nearest.local)
      ? "Its zone or offset is not known."
      : "It has the right form, but no such day or time exists. Check the order of day and month.";
  return invalidRecord(`${JSON.stringify(excerpt(text, 80))} is not a date in ${formats.join(" or ")}. ${remedy}`);
}

/** What a record adds to its date. Each is asked for only if the date lacks it. */
export interface DateContext {
  zone?: () => Value | undefined;
  /** A time that the date is not after. */
  latest?: () => Value | undefined;
}

const DAY = 86_400;
/** The longest gap between two leap years. */
const YEARS_TO_TRY = 8;

const dayText = memoized((day: number) => new Date(1000 * DAY * day).toISOString().slice(0, -13), 10_000);
const twoDigits = (number: number): string => (number < 10 ? "0" : "") + String(Math.floor(number));

function inRfc3339(instant: number, fraction: string): string {
  const day = Math.floor(instant / DAY);
  const second = instant - day * DAY;
  const time = `${twoDigits(second / 3600)}:${twoDigits((second / 60) % 60)}:${twoDigits(second % 60)}`;
  return `${dayText(day)}${time}${fraction && `.${fraction}`}Z`;
}

/** Today's year would make a replay write another date, so the year comes from the record. */
function inLatestYear(parse: Parser, text: string, { latest }: DateContext): ParsedDate | undefined {
  const value = latest?.() ?? null;
  const limit = typeof value === "string" ? parseIso(value)?.local : undefined;
  if (limit === undefined || Number.isNaN(limit)) {
    if (!parse(text, 2000)) return undefined;
    throw invalidRecord("It has no year, and the record has no time of its own. Set yearFrom to an ISO 8601 time.");
  }
  // The two clocks may be in different zones.
  const end = limit + DAY;
  const lastYear = new Date(1000 * end).getUTCFullYear();
  let parsed;
  for (let year = lastYear; year >= lastYear - YEARS_TO_TRY; year--) {
    parsed = parse(text, year);
    if (!parsed || parsed.local <= end) break;
  }
  return parsed;
}

function zoneIn({ zone }: DateContext): ParsedDate["zone"] {
  const name = asText(zone?.() ?? "").trim();
  const [, offset] = /^(?:UTC|GMT)?([-+]\d\d?(?::?[0-5]\d)?)$/.exec(name) ?? [];
  if (offset) return zoneOf(offset.replace(/^.(?=\d(:?\d\d)?$)/, "$&0"));
  return name === "" ? undefined : excerpt(name, 64);
}

/** Gives RFC 3339 in UTC, with as many digits of the second as the value had. */
export function compileDate(
  { formats, timeZone, locale }: DateSpec,
  path: string,
): (value: Value, context?: DateContext) => Value {
  checkTimeZone(timeZone, `${path}.timeZone`);
  const parsers = formats.map((format, index) => ({
    parse: parserFor(format, locale, `${path}.formats[${index}]`),
    needsYear: lacksYear(format),
  }));
  const [inOwnZone, inNamedZone] = [localTimesIn(timeZone), compileZoneNames(timeZone)];

  function instantOf(local: number, zone: ParsedDate["zone"]): number | undefined {
    if (Number.isNaN(local)) return undefined;
    if (zone === undefined) return inOwnZone(local);
    if (typeof zone === "string") return inNamedZone(zone, local);
    return Math.abs(zone) <= MAX_OFFSET_MINUTES ? local - zone * 60 : undefined;
  }

  return (value, context = {}) => {
    const text = singleSpaced(asText(value));
    if (text === "") return null;
    let nearest: ParsedDate | undefined;
    for (const { parse, needsYear } of parsers) {
      const parsed = needsYear ? inLatestYear(parse, text, context) : parse(text);
      if (!parsed) continue;
      const instant = instantOf(parsed.local, parsed.zone ?? (context.zone && zoneIn(context)));
      if (instant !== undefined) return inRfc3339(instant, parsed.fraction);
      nearest ??= parsed;
    }
    throw notADate(text, formats, nearest);
  };
}
