import type { Load } from "../../../api/sync.ts";
import type { Target } from "../../../api/target.ts";
import { at, range } from "../../../core/collections.ts";
import { Fault, isBlamedOn } from "../../../core/fault.ts";
import { type Document, parseExact } from "../../../core/json.ts";
import type { Records, Traceable } from "../../../core/records.ts";
import type { ToChange } from "../../../engine/changes.ts";
import { recordsOfPieces } from "../../../engine/pieces.ts";
import type { Change } from "../../../engine/ports.ts";
import { inStage } from "../../../engine/stage.ts";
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
  /** Those changes of the latest page that the source still gives, so that their documents can have nothing newer. */
  currentAmong?: (changes: Change[]) => Promise<Set<Change>>;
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

/** A record, or a piece of one. */
export type DecodedRecord = (DecodedDeadLetter & { records: Records }) | Verdict;

/** If today's transforms leave a record whole, it takes the place of all its pieces. */
function failedAmong({ count, pieceOf }: Records, failed: Set<string> | undefined): number[] {
  return range(count).filter((rank) => {
    const steps = pieceOf?.(rank).item?.split(".");
    return !failed || !steps || steps.some((_, last) => failed.has(steps.slice(0, last + 1).join(".")));
  });
}

/**
 * For each dead letter: the change of its record, or those of its pieces that failed. Each gets back the version that it
 * had. All go through the steps together, so that a step which asks a server does so for many at once.
 */
export async function changesOf(
  entries: DeadLetterEntry[],
  recordOf: (entry: DeadLetterEntry) => Promise<Records | Verdict> | Records | Verdict,
  toChange: ToChange,
): Promise<Map<DeadLetterEntry, DecodedRecord[]>> {
  const decoded = new Map(entries.map((entry): [DeadLetterEntry, DecodedRecord[]] => [entry, []]));
  const wholes: [DeadLetterEntry, Records][] = [];
  for (const entry of entries) {
    try {
      const whole = await recordOf(entry);
      if ("fate" in whole) decoded.set(entry, [whole]);
      else wholes.push([entry, whole]);
    } catch (fault) {
      if (!isBlamedOn("record", fault)) throw fault;
      decoded.set(entry, [{ fate: "failed", fault }]);
    }
  }
  const cutting = wholes.map(async ([entry, whole]) => {
    const [records, failed] = [(await toChange.split?.(whole)) ?? whole, entry.items && new Set(entry.items)];
    return failedAmong(records, failed).map((rank) => ({ entry, whole, records, rank, failed }));
  });
  const pieces = (await Promise.all(cutting)).flat();
  const portions = inStage(pieces.length, (item) => toChange(at(pieces, item).records, at(pieces, item).rank, 0));
  for (const [item, change] of (await Array.fromAsync(portions)).flat().entries()) {
    const { entry, whole, records, rank, failed } = at(pieces, item);
    const piece = records.pieceOf?.(rank);
    // A record that failed before it was split had only one version, and the next belongs to a later record.
    const hadVersion = entry.output !== undefined || failed?.has(piece?.item ?? "");
    const version = entry.version + (hadVersion ? rank : 0);
    decoded
      .get(entry)
      ?.push(
        change instanceof Fault
          ? { fate: "failed", fault: change }
          : { records: piece ? recordsOfPieces(whole, [piece]) : whole, change: change && { ...change, version } },
      );
  }
  return decoded;
}

export const wasBefore = ({ startTime }: Load, { version }: DeadLetterEntry): boolean =>
  version < Date.parse(startTime) * 1000;
