// Reads the row groups of Parquet and the stripes of ORC, which a file's footer lists. One is held at a time, compressed.
import { requireMemory } from "../core/memory-limit.ts";
import { ByteReader } from "./byte-reader.ts";
import type { Block, Container } from "./container.ts";
import { checkSize, corrupt, decoding, MAX_GROUP_BYTES } from "./limits.ts";
import type { ReadValue, RowState } from "./row-values.ts";
import { readRange, type StoredFile } from "./stored-file.ts";
import { type Range, Windows } from "./windows.ts";

export interface Group extends Range {
  rows: number;
  /** The length of the group's own footer, at its end. */
  footerBytes: number;
  /** Where its columns are, and how to read rows from a reader of each. */
  layout(footer: Buffer): { columns: Range[]; open: (columns: ByteReader[], row: RowState) => ReadValue };
}

export interface GroupFormat {
  name: string;
  /** The bytes that are held are shared among at most so many windows, so that half of one takes a usual page. */
  shares: number;
}

const subjectOf = (file: StoredFile): string => `In ${file.path ?? "a file"}, a group of rows`;

async function* wholeGroup(file: StoredFile, group: Group): AsyncGenerator<Block> {
  const { start, end, rows, footerBytes } = group;
  requireMemory(subjectOf(file), end - start);
  const bytes = await readRange(file, start, end);
  function openWhole(row: RowState): ReadValue {
    const { columns, open } = group.layout(bytes.subarray(bytes.length - footerBytes));
    const readers = columns.map((column) => new ByteReader(bytes.subarray(column.start - start, column.end - start)));
    return open(readers, row);
  }
  yield { start, end, rows, open: openWhole };
  // Frees it now. The collector would wait until several were held.
  bytes.buffer.transfer(0);
}

async function* windowedGroup(
  file: StoredFile,
  group: Group,
  format: GroupFormat,
  heldBytes: number,
): AsyncGenerator<Block> {
  const { start, end, rows, footerBytes } = group;
  const footer = footerBytes > 0 ? await readRange(file, end - footerBytes, end) : Buffer.alloc(0);
  const { columns, open } = decoding(format.name, () => group.layout(footer));
  const long = columns.filter((column) => column.end - column.start > heldBytes / format.shares);
  const size = Math.ceil(heldBytes / Math.min(format.shares, Math.max(1, long.length)));
  const held = Windows.bytesHeld(columns, size);
  const isSound = columns.every((column) => column.start >= start && column.start <= column.end && column.end <= end);
  if (!isSound || held >= end - start) {
    yield* wholeGroup(file, group);
    return;
  }

  requireMemory(subjectOf(file), held);
  const windows = new Windows(file, columns, size);
  await windows.refill();
  yield { start, end, rows, windows, open: (row) => open(windows.columns, row) };
  windows.free();
}

export function listedGroups(format: GroupFormat, file: StoredFile, groups: Group[]): Omit<Container, "storedType"> {
  const filled = groups.filter(({ rows }) => rows !== 0).sort((first, second) => first.start - second.start);
  filled.forEach(({ start, end, rows }, index) => {
    checkSize("a group of rows", end - start, MAX_GROUP_BYTES);
    const isSound = rows > 0 && start > (filled[index - 1]?.start ?? 0) && end <= file.length;
    if (!isSound) throw corrupt(format.name, "its footer lists rows that are not in the file");
  });
  return {
    async *blocks(from, to, heldBytes = Infinity) {
      for (const group of filled.filter(({ start }) => start >= from && start < to)) {
        const isLarge = group.end - group.start > 2 * heldBytes;
        yield* isLarge ? windowedGroup(file, group, format, heldBytes) : wholeGroup(file, group);
      }
    },
  };
}
