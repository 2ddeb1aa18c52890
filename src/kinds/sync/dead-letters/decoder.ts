import type { Load } from "../../../api/sync.ts";
import type { Target } from "../../../api/target.ts";
import { Fault } from "../../../core/fault.ts";
import { type Document, parseExact } from "../../../core/json.ts";
import type { Records, Traceable } from "../../../core/records.ts";
import { outcomesOf, type ToChange } from "../../../engine/changes.ts";
import { recordsOfPieces } from "../../../engine/pieces.ts";
import type { Change } from "../../../engine/ports.ts";
import { type DeadLetterEntry, rawOf } from "../../../state/dead-letter-store.ts";

/** What came of one dead letter. It stays in the store only if it `failed` again, or was `left` untried. */
export type Verdict =
  | { fate: "written" | "superseded" | "filtered" | "purged" }
  | { fate: "failed"; fault: Fault }
  | { fate: "left"; why: string };

/** What there is to write for a dead letter, or why there is nothing. A record that is split gives one for each piece. */
export type Decoded = DecodedDeadLetter | Verdict | (DecodedDeadLetter | Verdict)[];

/** A dead letter as a record again, the only one of its `records`. */
export interface DecodedDeadLetter {
  records: Traceable;
  /** Undefined if a filter drops it. */
  change: Change | undefined;
}

/** Turns a kind's dead letters back into records. The dead-letter job opens one for each attempt at a replay. */
export interface DeadLetterDecoder {
  target: Target;
  /** Set if each record is read again from its source, which then knows of any later delete. */
  rereadsSource?: boolean;
  /** Whether the source still gives this change of the latest page, so that the document can have nothing newer. */
  isCurrent?: (change: Change) => Promise<boolean>;
  /**
   * Called for each page of dead letters, so that they can be looked up together. The function that it gives is then
   * called once for each. That gives a verdict if there is nothing to write, and throws a Fault for a bad record.
   */
  forPage(entries: DeadLetterEntry[]): Promise<(entry: DeadLetterEntry) => Promise<Decoded>>;
}

export const SUPERSEDED: Verdict = { fate: "superseded" };
export const left = (why: string): Verdict => ({ fate: "left", why });
export const TRUNCATED = left("The dead letter holds only the beginning of its record.");

/** The record as it was received, under the id that its place in the source gave it. */
export function asReceived(entry: DeadLetterEntry): Traceable {
  const place = entry.output ? entry.id.slice(entry.output.length + 1) : entry.id;
  const raw = rawOf(entry);
  const { position, isLoad } = entry;
  return { count: 1, isLoad, id: () => place, place: () => place, raw: () => raw, meta: () => position };
}

/** For a dead letter that holds its record only as `decoded`. `received` gives the record's id and `meta`. */
export function asDecoded(
  { raw, rawBase64, decoded, isDelete }: DeadLetterEntry,
  received: Traceable,
): Records | undefined {
  if (raw !== undefined || rawBase64 !== undefined || decoded === undefined) return undefined;
  return {
    count: 1,
    isLoad: received.isLoad,
    isState: received.isState,
    id: (record) => received.id(record),
    place: received.place,
    meta: (record) => received.meta(record),
    raw: () => Buffer.from(isDelete ? "" : decoded),
    document: () => parseExact(decoded) as Document,
    kindOf: () => (isDelete ? "delete" : "write"),
  };
}

/** The change of a dead letter's record, or those of its pieces that failed. Each gets back the version that it had. */
export async function changesOf(
  entry: DeadLetterEntry,
  whole: Records,
  toChange: ToChange,
): Promise<((DecodedDeadLetter & { records: Records }) | Verdict)[]> {
  const failed = entry.items && new Set(entry.items);
  function hasFailed({ pieceOf }: Records, rank: number): boolean {
    const steps = pieceOf?.(rank).item?.split(".");
    // If today's transforms leave it whole, it takes the place of all its pieces.
    return !failed || !steps || steps.some((_, last) => failed.has(steps.slice(0, last + 1).join(".")));
  }
  const outcomes = (await Array.fromAsync(outcomesOf(toChange, whole, hasFailed))).flat();
  return outcomes.map(({ records, record: rank, change }) => {
    if (change instanceof Fault) return { fate: "failed", fault: change };
    const piece = records.pieceOf?.(rank);
    // A record that failed before it was split had only one version, and the next belongs to a later record.
    const hadVersion = entry.output !== undefined || failed?.has(piece?.item ?? "");
    const version = entry.version + (hadVersion ? rank : 0);
    return { records: piece ? recordsOfPieces(whole, [piece]) : whole, change: change && { ...change, version } };
  });
}

export const wasBefore = ({ startTime }: Load, { version }: DeadLetterEntry): boolean =>
  version < Date.parse(startTime) * 1000;
