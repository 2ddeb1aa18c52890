// Makes each piece of a split record a record of its own, to be versioned, counted and written like any other. The
// pieces of one record that fail share one dead letter, which holds the record as it was read.
import type { TransformSpec } from "../api/transforms.ts";
import { at, range } from "../core/collections.ts";
import { unlessRejected } from "../core/fault.ts";
import { type Records, someOf, type TracedPiece } from "../core/records.ts";
import { compileSplits, withItem } from "../transforms/split.ts";
import type { DeadLetter } from "./ports.ts";
import { allInStage, orThrow } from "./stage.ts";

/** Some pieces of `source`, as records. */
export function recordsOfPieces(source: Records, pieces: TracedPiece[]): Records {
  const numbers = pieces.map(({ record }) => record);
  return {
    ...someOf(source, numbers),
    isState: undefined,
    json: undefined,
    pieceOf: (piece) => at(pieces, piece),
    meta: (piece) => withItem(source.meta(at(numbers, piece)), at(pieces, piece).item),
  };
}

export function compilePiecesOf(transforms: TransformSpec[]): (records: Records, record: number) => TracedPiece[] {
  const split = compileSplits(transforms);
  return (records, record) => {
    // A record whose kind cannot be told fails again when its change is made.
    const isDocument = unlessRejected(() => records.kindOf?.(record) ?? "write") === "write";
    const pieces = isDocument
      ? split(
          () => records.document(record),
          () => records.meta(record),
        )
      : [{ result: undefined }];
    // A copy would make each piece's document, and keep it.
    return pieces.map((piece, rank) => Object.assign(piece, { records, record, rank }));
  };
}

export type Split = (records: Records, signal?: AbortSignal) => Promise<Records>;

export function compilePieces(transforms: TransformSpec[]): Split {
  const piecesOf = compilePiecesOf(transforms);
  return async (records, signal) => {
    const pieces = await allInStage(range(records.count), (record) => piecesOf(records, record), signal);
    return recordsOfPieces(records, pieces.flatMap(orThrow));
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
