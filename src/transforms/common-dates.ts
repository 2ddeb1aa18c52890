// Parses the dates that logs usually have, some ten times as fast as Luxon. What it does not take is left to Luxon.
import { Info } from "luxon";

/** What a text says, before any zone is applied. */
export interface ParsedDate {
  /** The date and time as they are written, in seconds as if in UTC. It is NaN for a date such as 30 February. */
  local: number;
  /** Luxon stops at milliseconds, so the fraction of a second travels as text. */
  fraction: string;
  /** Minutes east of UTC, or a zone's name, if the text has either. */
  zone?: number | string;
}

/** `year` is for a pattern that has none. */
export type Parser = (text: string, year?: number) => ParsedDate | undefined;

type Part = "year" | "month" | "monthName" | "day" | "weekday" | "hour" | "minute" | "second" | "fraction" | "zone";

const DAY_MS = 86_400_000;
const THURSDAY = 3;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const ZONE_NAME = "[a-z][a-z_/]*";
const OFFSET = String.raw`[-+]\d\d:?\d\d`;

const NUMBERS: Record<string, Part> = { M: "month", d: "day", H: "hour", m: "minute", s: "second" };

function meaningOf(token: string): [source: string, part?: Part] | undefined {
  const number = /^(.)\1?$/.test(token) && NUMBERS[token.charAt(0)];
  if (number) return [token.length === 2 ? String.raw`(\d\d)` : String.raw`(\d\d?)`, number];
  if (token === "yyyy") return [String.raw`([1-9]\d{3})`, "year"];
  if (token === "MMM") return [`(${MONTHS.join("|")})`, "monthName"];
  if (token === "EEE") return [`(${WEEKDAYS.join("|")})`, "weekday"];
  if (token === "SSS") return [String.raw`(\d{3})`, "fraction"];
  if (/^[.,]S/.test(token)) return [String.raw`(?:[.,](\d{1,9}))?`, "fraction"];
  if (/^[ZX]/.test(token)) return [`(${OFFSET}|${ZONE_NAME})`, "zone"];
  if (token === "z") return [`(${ZONE_NAME})`, "zone"];
  const literal = /^'(.+)'$|^[^a-z']$/i.exec(token);
  return literal ? [(literal[1] ?? token).replace(/[^\w ]/g, "\\$&")] : undefined;
}

/** Minutes east of UTC for an offset such as -0330 or +05:30, and any other zone as it is. */
export function zoneOf(text: string): number | string {
  const sign = text.startsWith("+") ? 1 : text.startsWith("-") ? -1 : 0;
  return sign === 0 ? text : sign * (60 * Number(text.slice(1, 3)) + Number(text.length > 3 && text.slice(-2)));
}

function parserOf(syntax: RegExp, parts: Part[]): Parser {
  // A part that the pattern lacks is read from a group that does not exist.
  const groupOf = (part: Part): number => parts.indexOf(part) + 1 || parts.length + 1;
  const [years, months, names, days] = [groupOf("year"), groupOf("month"), groupOf("monthName"), groupOf("day")];
  const [hours, minutes, seconds] = [groupOf("hour"), groupOf("minute"), groupOf("second")];
  const [weekdays, fractions, zones] = [groupOf("weekday"), groupOf("fraction"), groupOf("zone")];
  return (text, givenYear) => {
    const match = syntax.exec(text);
    if (!match) return undefined;
    const year = Number(match[years] ?? givenYear);
    const month = Number(match[months] ?? MONTHS.indexOf(match[names]?.toLowerCase() ?? "") + 1);
    const day = Number(match[days]);
    const hour = Number(match[hours] ?? 0);
    const minute = Number(match[minutes] ?? 0);
    const second = Number(match[seconds] ?? 0);
    const midnight = Date.UTC(year, month - 1, day);
    const isInMonth = month >= 1 && month <= 12 && day >= 1 && (day <= 28 || midnight < Date.UTC(year, month));
    if (!isInMonth || hour > 23 || minute > 59 || second > 59) return undefined;
    const weekday = match[weekdays]?.toLowerCase();
    if (weekday && weekday !== WEEKDAYS.at((midnight / DAY_MS + THURSDAY) % 7)) return undefined;
    const zone = match[zones];
    return {
      local: midnight / 1000 + 3600 * hour + 60 * minute + second,
      fraction: match[fractions] ?? "",
      zone: zone && zoneOf(zone),
    };
  };
}

/** Undefined if the pattern has a token that is not common, or the language spells names otherwise. */
export function commonParser(tokens: string[], locale: string): Parser | undefined {
  const meanings = tokens.map(meaningOf);
  const parts = meanings.flatMap((meaning) => meaning?.[1] ?? []);
  const isEnglish = (): boolean =>
    [...Info.monthsFormat("short", { locale }), ...Info.weekdaysFormat("short", { locale })].join().toLowerCase() ===
    [...MONTHS, ...WEEKDAYS].join();
  if (meanings.includes(undefined) || new Set(parts).size < parts.length) return undefined;
  if (locale !== "en-US" && !isEnglish()) return undefined;
  return parserOf(new RegExp(`^${meanings.map((meaning) => meaning?.[0]).join("")}$`, "i"), parts);
}

export const parseCommonIso = parserOf(
  /^([1-9]\d{3})-(\d\d)-(\d\d)[T ](\d\d):(\d\d):(\d\d)(?:[.,](\d{1,9}))?(Z|[-+](?:0\d|1[0-4]):?[0-5]\d)?$/,
  ["year", "month", "day", "hour", "minute", "second", "fraction", "zone"],
);
