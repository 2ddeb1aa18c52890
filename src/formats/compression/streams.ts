// The codecs of whole text files, and how each is recognised.
import { pipeline, Readable, type Transform } from "node:stream";
import { createGunzip, createInflate, createZstdDecompress, type Zlib } from "node:zlib";
import { messageOf, unreadableFile } from "../../core/fault.ts";
import { ByteWindow } from "../byte-reader.ts";
import { checkSize, corrupt, decoding, MAX_BLOCK_BYTES, MAX_RATIO } from "../limits.ts";
import { readRange, type StoredFile } from "../stored-file.ts";
import { type Decompress, lz4, snappy } from "./blocks.ts";
import { BZIP2_BLOCK_BYTES, Bzip2Reader } from "./bzip2.ts";

/** `chunks` are all the bytes of `file`. */
export type Codec = (chunks: AsyncIterable<Buffer>, file: StoredFile) => AsyncGenerator<Buffer>;

function ofZlib(name: string, create: (options: { chunkSize: number }) => Transform & Zlib): Codec {
  return async function* (chunks, file) {
    const decoder = create({ chunkSize: 64 * 1024 });
    try {
      yield* pipeline(Readable.from(chunks, { objectMode: false }), decoder, () => undefined);
    } catch (error) {
      throw /^Z(STD)?_/.test(String((error as { code?: string }).code)) ? corrupt(name, messageOf(error)) : error;
    }
    if (decoder.bytesWritten >= file.length) return;
    // Node ends without an error at bytes that it does not expect after a stream. Only padding may be left unread.
    for await (const rest of file.read(decoder.bytesWritten, file.length)) {
      if (rest.some((byte) => byte !== 0)) throw corrupt(name, "other data follows the end of a stream");
    }
  };
}

async function* bzip2(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  await using window = new ByteWindow(chunks, 0);
  const reader = new Bzip2Reader();
  for (;;) {
    await window.fill(BZIP2_BLOCK_BYTES);
    if (window.bytes.length === 0 && reader.isBetweenStreams) return;
    const { output, used } = decoding("bzip2", () => reader.next(window.bytes));
    window.drop(used);
    yield output;
  }
}

/** Hadoop's framing, over a stream: each block's length, then its chunks, each after its own compressed length. */
function ofHadoop(name: string, decompress: Decompress): Codec {
  return async function* (chunks) {
    await using window = new ByteWindow(chunks, 0);
    const take = async (count: number): Promise<Buffer> => {
      if (!(await window.fill(count))) throw corrupt(name, "it ends too early");
      return window.take(count);
    };
    const size = async (): Promise<number> => checkSize("a block", (await take(4)).readUInt32BE(), MAX_BLOCK_BYTES);
    while (await window.fill(1)) {
      for (let left = await size(); left > 0;) {
        const compressed = await take(await size());
        const chunk = decoding(name, () => decompress(compressed, left));
        left -= chunk.length;
        yield chunk;
      }
    }
  };
}

const BY_MAGIC: [RegExp, Codec][] = [
  [/^1f8b/, ofZlib("gzip", createGunzip)],
  [/^(28b52ffd|5.2a4d18)/, ofZlib("zstd", createZstdDecompress)],
  [/^425a683.(314159|177245)/, bzip2],
];
const HADOOP_CODECS = Object.entries({ snappy, lz4 });

/** Hadoop's snappy and lz4 have no magic number. With no extension, each is tried on the first chunk. */
async function hadoopCodecOf(file: StoredFile, head: Buffer): Promise<Codec | undefined> {
  const named = HADOOP_CODECS.find(([name]) => file.path?.endsWith(`.${name}`));
  if (named && (head[0] === 0 || head[4] === 0)) return ofHadoop(...named);
  if (head.length < 8 || head[0] !== 0 || head[4] !== 0) return undefined;
  const chunk = await readRange(file, 8, Math.min(file.length, 8 + head.readUInt32BE(4)));
  const fitting = HADOOP_CODECS.find(([, decompress]) => {
    try {
      return decompress(chunk, head.readUInt32BE(0)).length > 0;
    } catch {
      return false;
    }
  });
  return fitting && ofHadoop(...fitting);
}

export async function codecOf(file: StoredFile): Promise<Codec | undefined> {
  const head = await readRange(file, 0, Math.min(file.length, 8));
  if (file.path?.endsWith(".deflate") && head[0] === 0x78) return ofZlib("deflate", createInflate);
  return BY_MAGIC.find(([magic]) => magic.test(head.toString("hex")))?.[1] ?? hadoopCodecOf(file, head);
}

/** Measured against the whole file, so that the result does not depend on how its bytes arrive. */
export async function* withinRatio(chunks: AsyncIterable<Buffer>, storedLength: number): AsyncGenerator<Buffer> {
  let allowed = Math.max(MAX_BLOCK_BYTES, MAX_RATIO * storedLength);
  for await (const chunk of chunks) {
    if ((allowed -= chunk.length) < 0) {
      throw unreadableFile(
        `It expands past the limit of ${MAX_RATIO} times its size. If it is sound, store it with gzip.`,
      );
    }
    yield chunk;
  }
}
