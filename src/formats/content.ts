// A stored file's content: decompressed, and in an encoding whose newlines can be found byte by byte.
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { messageOf, unreadableFile } from "../core/fault.ts";
import { notEncodedAs } from "./decoding.ts";

export interface StoredFile {
  length: number;
  /** Yields exactly the bytes from `from` up to `to`, or throws. */
  read(from: number, to: number): AsyncIterable<Buffer>;
}

export const HEAD_BYTES = 256 * 1024;

const UNREAD_FORMATS: [RegExp, string][] = [
  [/^28b52ffd/, "zstd"],
  [/^425a683.314159/, "bzip2"],
  [/^fd377a585a00/, "xz"],
  [/^504b0304/, "zip"],
  [/^5041523115/, "Parquet"],
  [/^4f5243[01]/, "ORC"],
  [/^4f626a01/, "Avro"],
  [/^53455106/, "SequenceFile"],
];

export async function readRange(file: StoredFile, from: number, to: number): Promise<Buffer> {
  return Buffer.concat(await Array.fromAsync(file.read(from, to)));
}

/** Keeps the file's head, which for a small file saves every further request. */
export async function withHeadKept(file: StoredFile): Promise<StoredFile> {
  const head = await readRange(file, 0, Math.min(file.length, HEAD_BYTES));
  return {
    length: file.length,
    async *read(from, to) {
      if (from < head.length) yield head.subarray(from, to);
      if (to > head.length) yield* file.read(Math.max(from, head.length), to);
    },
  };
}

async function* gunzipped(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    yield* pipeline(
      Readable.from(chunks, { objectMode: false }),
      createGunzip({ chunkSize: 64 * 1024 }),
      () => undefined,
    );
  } catch (error) {
    if (!(error as { code?: string }).code?.toString().startsWith("Z_")) throw error;
    throw unreadableFile(`Its gzip data is truncated or corrupt (${messageOf(error)}). Replace the file.`);
  }
}

async function* asUtf8(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const decode = (chunk?: Buffer): Buffer => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch {
      throw unreadableFile(notEncodedAs(encoding));
    }
  };
  for await (const chunk of chunks) yield decode(chunk);
  yield decode();
}

export class Content {
  /** Whether offsets in the content are offsets in the file, so that it can be split and resumed. */
  readonly seekable: boolean;
  /** How far into the stored file the latest read has got. */
  storedOffset = 0;
  readonly #file: StoredFile;
  readonly #isGzip: boolean;
  readonly #transcodeFrom?: string;

  private constructor(file: StoredFile, isGzip: boolean, transcodeFrom?: string) {
    this.#file = file;
    this.#isGzip = isGzip;
    this.#transcodeFrom = transcodeFrom;
    this.seekable = !isGzip && transcodeFrom === undefined;
  }

  static async of(file: StoredFile, transcodeFrom?: string): Promise<Content> {
    const magic = await readRange(file, 0, Math.min(file.length, 2));
    return new Content(file, magic.toString("hex") === "1f8b", transcodeFrom);
  }

  async *read(from: number): AsyncGenerator<Buffer> {
    let chunks: AsyncIterable<Buffer> = this.#stored(this.seekable ? from : 0);
    if (this.#isGzip) chunks = gunzipped(chunks);
    if (this.#transcodeFrom) chunks = asUtf8(chunks, this.#transcodeFrom);
    let unwanted = this.seekable ? 0 : from;
    for await (const chunk of chunks) {
      if (unwanted < chunk.length) yield chunk.subarray(unwanted);
      unwanted = Math.max(0, unwanted - chunk.length);
    }
  }

  /** The first HEAD_BYTES, or fewer if that is all. Refuses what is plainly not text in the declared encoding. */
  async head(): Promise<Buffer> {
    const parts = [];
    let length = 0;
    for await (const chunk of this.read(0)) {
      parts.push(chunk);
      if ((length += chunk.length) >= HEAD_BYTES) break;
    }
    const head = Buffer.concat(parts, Math.min(length, HEAD_BYTES));
    const magic = head.toString("hex", 0, 8);
    const format = UNREAD_FORMATS.find(([pattern]) => pattern.test(magic))?.[1];
    if (format) {
      throw unreadableFile(
        `It is a ${format} file; only text, plain or gzipped, can be read. Narrow spec.source.path.`,
      );
    }
    if (/^(fffe|feff|(..00){4}|(00..){4})/.test(magic)) {
      throw unreadableFile(
        `It looks like UTF-16. Set encoding: utf-16${/^(fe|00)/.test(magic) ? "be" : "le"} in spec.source.format.`,
      );
    }
    return head;
  }

  async *#stored(from: number): AsyncGenerator<Buffer> {
    this.storedOffset = from;
    for await (const chunk of this.#file.read(from, this.#file.length)) {
      this.storedOffset += chunk.length;
      yield chunk;
    }
  }
}
