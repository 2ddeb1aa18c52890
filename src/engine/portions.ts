// Pieces repeat their record's other fields, and steps that wait add to a record, so a batch can grow manyfold. Such
// a batch is written a portion at a time.
import type { Change, Receipt, Sink } from "./ports.ts";

/** A change counts as at least this, or a portion of tiny documents would hold a hundred thousand. */
const CHANGE_BYTES = 200;

export const weightOf = (size = 0): number => Math.max(CHANGE_BYTES, size);

/** Each portion must be iterated to its end before the next is taken. */
export function* bySize(changes: Iterable<Change>, maxBytes: number): Generator<Iterable<Change>> {
  const rest = changes[Symbol.iterator]();
  let next: IteratorResult<Change> | undefined;
  function* portion(): Generator<Change> {
    for (let bytes = 0; bytes < maxBytes && !(next = rest.next()).done;) {
      bytes += weightOf(next.value.source?.length);
      yield next.value;
    }
  }
  while (!next?.done) yield portion();
}

export async function writePortions(sink: Sink, portions: AsyncIterable<Iterable<Change>>): Promise<Receipt> {
  const total: Receipt = { written: 0, superseded: 0, rejections: [] };
  for await (const portion of portions) {
    const { written, superseded, rejections } = await sink.write(portion);
    total.written += written;
    total.superseded += superseded;
    total.rejections = total.rejections.concat(rejections);
  }
  return total;
}
