// A stored file's content: decompressed, and in an encoding whose newlines can be found byte by byte.
import { unreadableFile } from "../core/fault.ts";
import { type Codec, withinRatio } from "./compression/streams.ts";
import { notEncodedAs } from "./decoding.ts";
import { HEAD_BYTES, type StoredFile } from "./stored-file.ts";

const OTHER_FORMATS: [RegExp, string][] = [
  [/^5041523115/, "a Parquet"],
  [/^4f5243[01]/, "an ORC"],
  [/^4f626a01/, "an Avro"],
];
const UNREAD_FORMATS: [RegExp, string][] = [
  [/^fd377a585a00/, "an xz"],
  [/^504b0304/, "a zip"],
  [/^53455106/, "a Hadoop sequence"],
  [/^52434601/, "a Hive RC"],
  [/^894c5a4f/, "an lzop"],
  [/^04224d18/, "an LZ4 frame"],
  [/^ff060000734e6150/, "a framed snappy"],
];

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
  readonly #codec?: Codec;
  readonly #transcodeFrom?: string;

  constructor(file: StoredFile, codec: Codec | undefined, transcodeFrom?: string) {
    this.#file = file;
    this.#codec = codec;
    this.#transcodeFrom = transcodeFrom;
    this.seekable = !codec && transcodeFrom === undefined;
  }

  async *read(from: number): AsyncGenerator<Buffer, void> {
    if (this.seekable) return yield* this.#stored(from);
    let chunks: AsyncIterable<Buffer> = this.#stored(0);
    if (this.#codec) chunks = withinRatio(this.#codec(chunks, this.#file), this.#file.length);
    if (this.#transcodeFrom) chunks = asUtf8(chunks, this.#transcodeFrom);
    let unwanted = from;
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
    const [other, unread] = [OTHER_FORMATS, UNREAD_FORMATS].map(
      (formats) => formats.find(([pattern]) => pattern.test(magic))?.[1],
    );
    if (unread) throw unreadableFile(`It is ${unread} file, which cannot be read. Narrow spec.source.path.`);
    if (other) {
      const remedy = this.#codec ? "Store it without the outer compression." : "Change or remove spec.source.format.";
      throw unreadableFile(`It is ${other} file, not text. ${remedy}`);
    }
    if (/^(fffe|feff|(..00){4}|(00..){4})/.test(magic)) {
      throw unreadableFile(
        `It looks like UTF-16. Set encoding: utf-16${/^(fe|00)/.test(magic) ? "be" : "le"} in spec.source.format.`,
      );
    }
    return head;
  }

  async *#stored(from: number): AsyncGenerator<Buffer, void> {
    this.storedOffset = from;
    for await (const chunk of this.#file.read(from, this.#file.length)) {
      this.storedOffset += chunk.length;
      yield chunk;
    }
  }
}
