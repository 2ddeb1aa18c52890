// Holds a large row group or stripe a part at a time: each long column through a window that moves along it.
import { chunks, sum } from "../core/collections.ts";
import { free } from "../core/memory.ts";
import { ByteReader } from "./byte-reader.ts";
import { readInto, type StoredFile } from "./stored-file.ts";

const READS_AT_ONCE = 4;

/** A stretch of a file. */
export interface Range {
  start: number;
  end: number;
}

/** Its bytes always end where its buffer does, so to its reader it is a short column. */
class Window extends ByteReader {
  /** The part of the column that has not been read from the file. */
  readonly #unread: Range;
  readonly #low: Set<Window>;

  constructor(range: Range, size: number, low: Set<Window>) {
    super(Buffer.allocUnsafeSlow(size), size);
    this.#unread = { ...range };
    this.#low = low.add(this);
  }

  /** A copy, since the window will be written again. */
  override take(count: number): Buffer {
    const taken = Buffer.from(super.take(count));
    if (this.remaining < this.bytes.length / 2 && this.#unread.start < this.#unread.end) this.#low.add(this);
    return taken;
  }

  async refill(file: StoredFile): Promise<void> {
    const { bytes, position } = this;
    const count = Math.min(position, this.#unread.end - this.#unread.start);
    bytes.copyWithin(position - count, position);
    await readInto(bytes.subarray(bytes.length - count), file, this.#unread.start);
    this.position -= count;
    this.#unread.start += count;
  }
}

export class Windows {
  /** One for each column, in order. They are empty until the first refill. */
  readonly columns: ByteReader[] = [];
  readonly #file: StoredFile;
  readonly #low = new Set<Window>();
  /** Runs of neighbouring short columns, each of which is read whole by one request. */
  #runs: { start: number; bytes: Buffer }[] = [];

  /** How much memory the columns take behind windows of a size. */
  static bytesHeld(columns: Range[], size: number): number {
    return sum(columns, ({ start, end }) => Math.min(size, end - start));
  }

  constructor(file: StoredFile, columns: Range[], size: number) {
    this.#file = file;
    const isLong = ({ start, end }: Range): boolean => end - start > size;
    const runOf = new Map<Range, Range>();
    let run: Range | undefined;
    for (const column of columns.filter((each) => !isLong(each))) {
      if (run?.end === column.start) run.end = column.end;
      else run = { ...column };
      runOf.set(column, run);
    }
    const buffers = new Map(
      [...new Set(runOf.values())].map((each) => [each, Buffer.allocUnsafeSlow(each.end - each.start)]),
    );
    this.#runs = [...buffers].map(([{ start }, bytes]) => ({ start, bytes }));
    for (const column of columns) {
      const own = runOf.get(column);
      const bytes = own && buffers.get(own)?.subarray(column.start - own.start, column.end - own.start);
      this.columns.push(bytes ? new ByteReader(bytes) : new Window(column, size, this.#low));
    }
  }

  /** Whether `refill` must be called before the next row is read. */
  get areLow(): boolean {
    return this.#low.size > 0;
  }

  async refill(): Promise<void> {
    const reads = [
      ...this.#runs.splice(0).map(
        ({ start, bytes }) =>
          () =>
            readInto(bytes, this.#file, start),
      ),
      ...this.#low.values().map((window) => () => window.refill(this.#file)),
    ];
    this.#low.clear();
    for (const some of chunks(reads, READS_AT_ONCE)) await Promise.all(some.map((read) => read()));
  }

  free(): void {
    for (const { bytes } of this.columns) free(bytes.buffer);
  }
}
