// Decides which cursor values can still gain rows, because a transaction that took one has not yet committed.
import { Info } from "luxon";
import type { Clock, Column } from "../database.ts";
import type { CursorStatus } from "../schema.ts";
import { compareNumbers, readTime } from "../values.ts";

const HOUR = 3_600_000;
const DEFAULT_OVERLAP_MS = 60_000;
/** Covers a column that keeps whole seconds, and an application that reads its clock just before it begins. */
const DEFAULT_MARGIN_MS = 2000;

export interface CursorState extends Pick<CursorStatus, "value" | "settled" | "guarantee" | "message"> {
  /** For a number: the newest value at some moment, which settles once the overlap has passed. */
  pending?: { value: string; since: number };
}

export interface Lateness {
  /** How late a commit may be, in milliseconds, if the spec says. */
  overlap?: number;
  /** Undefined if the spec and the URL declare none. */
  timeZone?: string;
}

export interface Window extends Pick<CursorState, "guarantee" | "message"> {
  /** No transaction that begins from now on can take this value. */
  isPast(cursor: string): boolean;
  /** No transaction at all can still commit this value, not even one that is open. */
  isSettled(cursor: string): boolean;
}

export interface TimeWindow extends Window {
  /** Every value below this time is settled. */
  horizon: number;
  /** The earliest value that a transaction which began at some moment can have taken. */
  earliest(began: number): number;
  /** Whether rows at or below this value can come from a transaction whose earliest value is `time`. */
  reaches(time: number, cursor: string): boolean;
}

function overlapTerms(overlap: number, because: string): Pick<Window, "guarantee" | "message"> {
  return {
    guarantee: "Overlap",
    message: `A commit more than ${overlap / 1000}s late is left to the sweep, because ${because}.`,
  };
}

export function numberWindow(
  { pending }: CursorState,
  { now }: Clock,
  { overlap = DEFAULT_OVERLAP_MS }: Lateness,
): Window {
  // NaN and infinity stand above every number, and say nothing about which ones have been taken.
  const isOver = pending !== undefined && now - pending.since >= overlap && Number.isFinite(Number(pending.value));
  const isSettled = (cursor: string): boolean => isOver && compareNumbers(cursor, pending.value) <= 0;
  return { isPast: isSettled, isSettled, ...overlapTerms(overlap, "a number does not say when it was taken") };
}

/**
 * What to add to a moment to get the lowest local time that a row written from then on can have. Clocks go back, so
 * this is the smallest offset around now. With no zone declared, the column may be in UTC or in the database's zone.
 */
function lowestOffset({ now, offset }: Clock, timeZone?: string): number {
  if (timeZone === undefined) return Math.min(0, offset);
  return Math.min(...[-24, 0, 2].map((hours) => Info.normalizeZone(timeZone).offset(now + hours * HOUR))) * 60_000;
}

/** The lowest value that the column can have for a row written at or after `clock.now`. */
export function lowestValue({ kind }: Pick<Column, "kind">, clock: Clock, { timeZone }: Lateness): number {
  if (kind === "instant") return clock.now;
  const local = clock.now + lowestOffset(clock, timeZone);
  return kind === "date" ? local - (local % (24 * HOUR)) : local;
}

function timeOf(cursor: string): number {
  const time = readTime(cursor);
  if (time) return time.milliseconds + 1000 * Number(`0${time.fraction}`);
  // Zero dates, -infinity and years BC come before every time, and whatever else cannot be read after.
  return /^(-|0000)|BC$/.test(cursor) ? -Infinity : Infinity;
}

export function timeWindow({ kind }: Pick<Column, "kind">, clock: Clock, lateness: Lateness): TimeWindow {
  const { now, transactions } = clock;
  const seesAll = transactions instanceof Map;
  const overlap = lateness.overlap ?? (seesAll ? DEFAULT_MARGIN_MS : DEFAULT_OVERLAP_MS);
  const shift = kind === "instant" ? 0 : lowestOffset(clock, lateness.timeZone) - (kind === "date" ? 24 * HOUR : 0);
  const earliest = (began: number): number => began - overlap + shift;
  const horizon = earliest(Math.min(now, ...(seesAll ? transactions.values() : [])));
  return {
    horizon,
    earliest,
    isPast: (cursor) => timeOf(cursor) < earliest(now),
    isSettled: (cursor) => timeOf(cursor) < horizon,
    reaches: (time, cursor) => time <= timeOf(cursor),
    ...(seesAll
      ? { guarantee: "OpenTransactions", message: "Never settles past an open transaction, so no commit is too late." }
      : overlapTerms(overlap, transactions.unseenBecause)),
  };
}
