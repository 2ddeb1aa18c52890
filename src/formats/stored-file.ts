export interface StoredFile {
  path?: string;
  length: number;
  /** Yields exactly the bytes from `from` up to `to`, or throws. */
  read(from: number, to: number): AsyncIterable<Buffer>;
}

export const HEAD_BYTES = 256 * 1024;

export async function readInto(bytes: Buffer, file: StoredFile, from: number): Promise<void> {
  let length = 0;
  for await (const chunk of file.read(from, from + bytes.length)) length += chunk.copy(bytes, length);
}

/** The buffer shares its memory with no other, so the caller may free it. */
export async function readRange(file: StoredFile, from: number, to: number): Promise<Buffer<ArrayBuffer>> {
  const bytes = Buffer.from(new ArrayBuffer(to - from));
  await readInto(bytes, file, from);
  return bytes;
}

/** Keeps the file's head, which for a small file saves every further request. */
export async function withCachedHead(file: StoredFile): Promise<StoredFile> {
  const head = await readRange(file, 0, Math.min(file.length, HEAD_BYTES));
  return {
    ...file,
    async *read(from, to) {
      if (from < head.length) yield head.subarray(from, to);
      if (to > head.length) yield* file.read(Math.max(from, head.length), to);
    },
  };
}
