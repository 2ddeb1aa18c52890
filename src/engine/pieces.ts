// Makes each piece of a split record a record of its own, to be versioned, counted and written like any other. The
// pieces of one record that fail share one dead letter, which holds the record as it was read.
import type { TransformSpec } from "../api/transforms.ts";
import { at, range } from "../core/collections.ts";
import { unlessRejected } from "../core/fault.ts";
import type { Document } from "../core/json.ts";
import { type Piece, type Records, renumbered, type TracedPiece } from "../core/records.ts";
import { compileLazySplits, onePiece, type Pieces, withItem } from "../transforms/split.ts";
import type { DeadLetter } from "./ports.ts";
import { allInStage, orThrow } from "./stage.ts";

function asRecords(source: Records, count: number, pieceOf: (piece: number) => TracedPiece): Records {
  function meta(piece: number): Document {
    const { record, item } = pieceOf(piece);
    return withItem(source.meta(record), item);
  }
  const whole = renumbered(source, count, (piece) => pieceOf(piece).record);
  return { ...whole, isState: undefined, json: undefined, pieceOf, meta };
}

/** Some pieces of `source`, as records. */
export const recordsOfPieces = (source: Records, pieces: TracedPiece[]): Records =>
  asRecords(source, pieces.length, (piece) => at(pieces, piece));

/** Pieces, with the first one's number among those of its batch and of its record. */
interface Placed {
  pieces: Pieces;
  records: Records;
  record: number;
  first: number;
  rank: number;
}

class PlacedPiece implements TracedPiece {
  readonly records: Records;
  readonly record: number;
  readonly rank: number;
  readonly #pieces: Pieces;
  readonly #place: number;

  constructor({ pieces, records, record, rank }: Placed, place: number) {
    this.records = records;
    this.record = record;
    this.rank = rank + place;
    this.#pieces = pieces;
    this.#place = place;
  }

  get item(): Piece["item"] {
    return this.#pieces.itemAt(this.#place);
  }

  get result(): Piece["result"] {
    return this.#pieces.resultAt(this.#place);
  }
}

/** Holds nothing for each piece, since two megabytes of records can give a million. */
function allPieces(records: Records, byRecord: Pieces[][]): Records {
  let count = 0;
  const placed = byRecord.flatMap((own, record) => {
    const start = count;
    return own.map((pieces): Placed => {
      const first = count;
      count += pieces.count;
      return { pieces, records, record, first, rank: first - start };
    });
  });
  // Pieces are mostly wanted in order, so each search begins where the last one ended.
  let last = 0;
  return asRecords(records, count, (piece) => {
    while (piece < at(placed, last).first) last--;
    while (piece >= (placed[last + 1]?.first ?? Infinity)) last++;
    return new PlacedPiece(at(placed, last), piece - at(placed, last).first);
  });
}

export type Split = (records: Records, signal?: AbortSignal) => Promise<Records>;

export function compilePieces(transforms: TransformSpec[]): Split {
  const split = compileLazySplits(transforms);
  function piecesOf(records: Records, record: number): Pieces[] {
    // A record whose kind cannot be told fails again when its change is made.
    if (unlessRejected(() => records.kindOf?.(record) ?? "write") !== "write") return [onePiece(undefined, undefined)];
    return split(
      () => records.document(record),
      () => records.meta(record),
    );
  }
  return async (records, signal) => {
    const byRecord = await allInStage(range(records.count), (record) => piecesOf(records, record), signal);
    return allPieces(records, byRecord.map(orThrow));
  };
}

/**
 * Joins the dead letters of each record's pieces into one for that record, under the version of its first piece. The
 * reason is that of the first failure.
 */
export function bySourceRecord(deadLetters: DeadLetter[]): DeadLetter[] {
  if (!deadLetters.some(({ records }) => records.pieceOf)) return deadLetters;
  const joined = new Map<string, DeadLetter & { items: string[] }>();
  for (const deadLetter of deadLetters) {
    const {
      records = deadLetter.records,
      record = deadLetter.record,
      rank = 0,
      item,
    } = deadLetter.records.pieceOf?.(deadLetter.record) ?? {};
    const version = deadLetter.version - rank;
    const key = `${deadLetter.output ?? ""}/${version}`;
    const own = joined.get(key) ?? { ...deadLetter, records, record, version, items: [] };
    if (item !== undefined) own.items.push(item);
    joined.set(key, own);
  }
  return [...joined.values()];
}
