// Makes each piece of a split record a record of its own, to be versioned, counted and written like any other. The
// pieces of one record that fail share one dead letter, which holds the record as it was read.
import type { TransformSpec } from "../api/transforms.ts";
import { at, range } from "../core/collections.ts";
import { unlessRejected } from "../core/fault.ts";
import type { Records, TracedPiece } from "../core/records.ts";
import { compileSplits, withItem } from "../transforms/split.ts";
import type { Change, DeadLetter, Receipt, Sink } from "./ports.ts";

/** Some pieces of `source`, as records. */
export function recordsOfPieces(source: Records, pieces: TracedPiece[]): Records {
  const ofSource =
    <T>(read: (record: number) => T) =>
    (piece: number): T =>
      read.call(source, at(pieces, piece).record);
  const { truncated, isLoad, releaseEarlier, place, columnsOf, kindOf } = source;
  return {
    count: pieces.length,
    truncated,
    isLoad,
    releaseEarlier,
    pieceOf: (piece) => at(pieces, piece),
    id: ofSource((record) => source.id(record)),
    raw: ofSource((record) => source.raw(record)),
    document: ofSource((record) => source.document(record)),
    meta: (piece) => withItem(source.meta(at(pieces, piece).record), at(pieces, piece).item),
    place: place && ofSource(place),
    columnsOf: columnsOf && ofSource(columnsOf),
    kindOf: kindOf && ofSource(kindOf),
  };
}

export function compilePieces(transforms: TransformSpec[]): (records: Records) => Records {
  const split = compileSplits(transforms);
  function piecesOf(records: Records, record: number): TracedPiece[] {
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
  }
  return (records) =>
    recordsOfPieces(
      records,
      range(records.count).flatMap((record) => piecesOf(records, record)),
    );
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

/** Pieces repeat their record's other fields, so a batch can grow manyfold. This writes it a part at a time. */
export function inPortions(sink: Sink, maxBytes: number): Sink {
  return {
    sequential: sink.sequential,
    async write(changes) {
      const rest = changes[Symbol.iterator]();
      const total: Receipt = { written: 0, superseded: 0, rejections: [] };
      let next: IteratorResult<Change> | undefined;
      function* portion(): Generator<Change> {
        for (let bytes = 0; bytes < maxBytes && !(next = rest.next()).done;) {
          bytes += next.value.source?.length ?? 0;
          yield next.value;
        }
      }
      while (!next?.done) {
        const { written, superseded, rejections } = await sink.write(portion());
        total.written += written;
        total.superseded += superseded;
        total.rejections = total.rejections.concat(rejections);
      }
      return total;
    },
  };
}
