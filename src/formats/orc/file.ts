// ORC, read from its end: a postscript, then a footer that lists the stripes, each of which has a footer of its own.
import { at, sum } from "../../core/collections.ts";
import { unreadableFile } from "../../core/fault.ts";
import { ByteReader, Truncated } from "../byte-reader.ts";
import { brotli, deflate, lz4, snappy, unknownCodec, zstd } from "../compression/blocks.ts";
import type { Container, DecodeOptions } from "../container.ts";
import { checkSize, corrupt, decoding, MAX_BLOCK_BYTES, MAX_FOOTER_BYTES, MemoryBudget } from "../limits.ts";
import { rowColumns } from "../reader.ts";
import { type Group, type GroupFormat, listedGroups } from "../row-groups.ts";
import type { ReadValue, RowState } from "../row-values.ts";
import { readRange, type StoredFile } from "../stored-file.ts";
import { rowReader, type Stripe } from "./columns.ts";
import { KINDS, Message, orcTypeOf, rootTypeOf, storedTypeOf } from "./metadata.ts";
import { type Compression, Stream } from "./runs.ts";

// Field numbers, from the specification's orc_proto.proto.
const POSTSCRIPT = { footerLength: 1, compression: 2, chunkBytes: 3 };
const FOOTER = { stripes: 3, types: 4, rows: 6, writer: 9, encryption: 10, calendar: 11 };
const STRIPE = { offset: 1, indexLength: 2, dataLength: 3, footerLength: 4, rows: 5 };
const STRIPE_FOOTER = { streams: 1, encodings: 2, zone: 3 };
const STREAM = { kind: 1, column: 2, length: 3 };

/** A chunk usually takes up to 256 kB. */
const FORMAT: GroupFormat = { name: "ORC", shares: 16 };
const CODECS = [undefined, deflate, snappy, undefined, lz4, zstd, brotli];
const [JAVA_WRITER, JULIAN_CALENDAR] = [0, 1];
const TRANSACTIONAL_COLUMNS = "operation,originalTransaction,bucket,rowId,currentTransaction,row";

function compressionOf(postscript: Message): Compression | undefined {
  const code = postscript.number(POSTSCRIPT.compression);
  if (code === 0) return undefined;
  const decompress = CODECS[code];
  if (!decompress) throw unknownCodec(code === 3 ? "LZO" : `codec ${code}`);
  return {
    decompress,
    chunkBytes: checkSize("a chunk", postscript.number(POSTSCRIPT.chunkBytes, 2 ** 18), MAX_BLOCK_BYTES),
  };
}

async function readFooter(file: StoredFile): Promise<{ footer: Message; compression?: Compression }> {
  const tail = await readRange(file, Math.max(0, file.length - 256), file.length);
  const postscriptBytes = (tail.at(-1) ?? 0) + 1;
  const { length, compression } = decoding("ORC", () => {
    const bytes = tail.subarray(-postscriptBytes, -1);
    if (!bytes.includes("ORC")) throw new Error("it has no footer");
    const postscript = new Message(bytes);
    const declared = checkSize("a footer", postscript.number(POSTSCRIPT.footerLength), MAX_FOOTER_BYTES);
    return { length: declared, compression: compressionOf(postscript) };
  });
  const end = file.length - postscriptBytes;
  if (length === 0 || length > end) throw corrupt("ORC", "it has no footer");
  const bytes = await readRange(file, end - length, end);
  return {
    footer: decoding("ORC", () => new Message(new Stream(new ByteReader(bytes), compression).whole())),
    compression,
  };
}

function groupOf(
  stripe: Message,
  shared: Pick<Stripe, "types" | "calendar" | "fromLocal">,
  compression?: Compression,
): Group {
  const start = stripe.number(STRIPE.offset);
  const [rows, footerBytes] = [stripe.number(STRIPE.rows), stripe.number(STRIPE.footerLength)];
  const end = start + stripe.number(STRIPE.indexLength) + stripe.number(STRIPE.dataLength) + footerBytes;
  return {
    start,
    end,
    rows,
    footerBytes,
    layout(bytes) {
      const footer = new Message(new Stream(new ByteReader(bytes), compression).whole());
      const listed = footer.messages(STRIPE_FOOTER.streams);
      let offset = start;
      const columns = listed.map((stream) => ({ start: offset, end: (offset += stream.number(STREAM.length)) }));
      if (!(offset <= end)) throw new Truncated();
      const encodings = footer.messages(STRIPE_FOOTER.encodings);
      const zone = footer.texts(STRIPE_FOOTER.zone)[0] || "UTC";

      function open(readers: ByteReader[], row: RowState): ReadValue {
        const budget = new MemoryBudget(end - start);
        const streams = new Map(
          listed.map((stream, position) => [
            `${stream.number(STREAM.column)}/${stream.number(STREAM.kind)}`,
            new Stream(at(readers, position), compression, budget),
          ]),
        );
        const stream: Stripe["stream"] = (column, kind) => streams.get(`${column}/${kind}`);
        return rowReader({ ...shared, encodings, rows, zone, budget, stream }, row);
      }
      return { columns, open };
    },
  };
}

export async function open(file: StoredFile, { fromLocal, isProleptic }: DecodeOptions): Promise<Container> {
  const { footer, compression } = await readFooter(file);
  return decoding("ORC", () => {
    const types = footer.messages(FOOTER.types).map(orcTypeOf);
    if (footer.messages(FOOTER.encryption).length > 0) {
      throw unreadableFile("Some of its ORC columns are encrypted. Write it without encryption.");
    }
    if (types[0]?.names.join() === TRANSACTIONAL_COLUMNS) {
      throw unreadableFile(
        "It belongs to a transactional Hive table, whose files hold changes. Copy the table to an external one.",
      );
    }
    const isJava = footer.number(FOOTER.writer) === JAVA_WRITER;
    const calendar = footer.number(FOOTER.calendar) || (isJava ? JULIAN_CALENDAR : 0);
    const isJulian = !isProleptic && calendar === JULIAN_CALENDAR;
    const groups = footer
      .messages(FOOTER.stripes)
      .map((stripe) => groupOf(stripe, { types, fromLocal, calendar: { isJava, isJulian } }, compression));
    const listed = sum(groups, ({ rows }) => rows);
    if (types.length === 0 || listed !== footer.number(FOOTER.rows, listed)) {
      throw new Error("its footer contradicts itself");
    }
    const columns = rowColumns(rootTypeOf(types), KINDS[at(types, 0).kind] === "list");
    return { ...listedGroups(FORMAT, file, groups), columns, storedType: () => storedTypeOf(types) };
  });
}
