// Kafka's record batches, version 2. A message is only located here; it is decoded when it is asked for.
import { compressionsAlgorithms, crc32c, Reader } from "@platformatic/kafka";
import { isUtf8 } from "node:buffer";
import { gunzipSync, zstdDecompressSync } from "node:zlib";
import { at, range } from "../../core/collections.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import { type Document, setOwn } from "../../core/json.ts";
import { ByteReader } from "../../formats/byte-reader.ts";
import type { Fetched } from "./fetch.ts";

const MAX_BATCH_BYTES = 256 * 2 ** 20;
/** Where each field of a batch's header begins. */
const AT = {
  length: 8,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  firstTime: 27,
  maxTime: 35,
  producerId: 43,
  count: 57,
  records: 61,
};
const [CODEC, LOG_APPEND_TIME, TRANSACTIONAL, CONTROL] = [0x07, 0x08, 0x10, 0x20];

const CODECS: ((bytes: Buffer) => Buffer)[] = [
  (bytes) => bytes,
  (bytes) => gunzipSync(bytes, { maxOutputLength: MAX_BATCH_BYTES }),
  (bytes) => compressionsAlgorithms.snappy.decompressSync(bytes),
  (bytes) => compressionsAlgorithms.lz4.decompressSync(bytes),
  (bytes) => zstdDecompressSync(bytes, { maxOutputLength: MAX_BATCH_BYTES }),
];

export interface Message {
  offset: number;
  time: number;
  /** The batch's records, in which the key's length begins at `keyAt` and the value spans `start` to `end`. */
  bytes: Buffer;
  keyAt: number;
  start: number;
  /** Before `start` for a tombstone. */
  end: number;
}

export const valueOf = ({ bytes, start, end }: Message): Buffer | undefined =>
  end < start ? undefined : bytes.subarray(start, end);

function nullableBytes(reader: ByteReader): Buffer | undefined {
  const length = reader.signed();
  return length < 0 ? undefined : reader.take(length);
}

export const keyOf = ({ bytes, keyAt }: Message): Buffer | undefined => nullableBytes(new ByteReader(bytes, keyAt));

export function headersOf({ bytes, start, end }: Message): Document {
  const [reader, headers] = [new ByteReader(bytes, Math.max(start, end)), {}];
  for (let count = reader.signed(); count > 0; count--) {
    const [name = "", value] = [nullableBytes(reader), nullableBytes(reader)];
    setOwn(headers, name.toString(), value ? value.toString(isUtf8(value) ? "utf8" : "base64") : null);
  }
  return headers;
}

function messagesOf(batch: Buffer, from: number): Message[] {
  if (batch[AT.magic] !== 2) throw new Error("it has the message format of Kafka 0.10 or earlier");
  // Given a Buffer, the library would copy it first.
  const checked = Reader.from(batch.subarray(AT.attributes)).buffer;
  if (crc32c(checked) !== batch.readUInt32BE(AT.crc)) throw new Error("its checksum is wrong");
  const attributes = batch.readInt16BE(AT.attributes);
  const bytes = at(CODECS, attributes & CODEC)(batch.subarray(AT.records));
  const [firstOffset, firstTime, maxTime] = [0, AT.firstTime, AT.maxTime].map((field) =>
    Number(batch.readBigInt64BE(field)),
  );

  const [reader, messages] = [new ByteReader(bytes), [] as Message[]];
  for (let count = batch.readInt32BE(AT.count); count > 0; count--) {
    const next = reader.signed() + reader.skip(1);
    const time = reader.signed() + (firstTime ?? 0);
    const offset = reader.signed() + (firstOffset ?? 0);
    const keyAt = reader.position;
    reader.skip(Math.max(0, reader.signed()));
    const length = reader.signed();
    const start = reader.position;
    reader.skip(next - start);
    if (offset >= from) {
      messages.push({
        offset,
        time: attributes & LOG_APPEND_TIME ? (maxTime ?? 0) : time,
        bytes,
        keyAt,
        start,
        end: start + length,
      });
    }
  }
  return messages;
}

function isAbortMarker(control: Buffer): boolean {
  const [marker] = messagesOf(control, 0);
  return marker !== undefined && keyOf(marker)?.readInt16BE(2) === 0;
}

/** Each whole batch's committed messages from an offset on, and the offset that follows the batch. */
export function* committedBatches(
  { batches, aborted }: Fetched,
  from: number,
  place: string,
): Generator<{ messages: Message[]; next: number }> {
  const pending = aborted.toSorted((first, second) => Number(second.firstOffset - first.firstOffset));
  const aborting = new Set<bigint>();
  for (let start = 0, end; start + AT.records <= batches.length; start = end) {
    end = start + AT.length + 4 + batches.readInt32BE(start + AT.length);
    if (end > batches.length) return;
    const batch = batches.subarray(start, end);
    let messages, next;
    try {
      if (end < start + AT.records) throw new Error("it is shorter than its header");
      const [attributes, producerId] = [batch.readInt16BE(AT.attributes), batch.readBigInt64BE(AT.producerId)];
      // From the header, since compaction may have removed the last records.
      next = Number(batch.readBigInt64BE()) + batch.readInt32BE(AT.lastOffsetDelta) + 1;
      for (let last; (last = pending.at(-1)) && last.firstOffset < next; pending.pop()) aborting.add(last.producerId);
      if (attributes & CONTROL && isAbortMarker(batch)) aborting.delete(producerId);
      const isSkipped = attributes & CONTROL || (attributes & TRANSACTIONAL && aborting.has(producerId));
      messages = isSkipped ? [] : messagesOf(batch, from);
    } catch (error) {
      const problem = `The batch of ${place} at offset ${batches.readBigInt64BE(start)} cannot be read (${messageOf(error)}).`;
      throw new Fault(
        "spec",
        "BatchUnreadable",
        `${problem} To pass it, suspend the sync and reset the group's offset.`,
      );
    }
    if (next > from) yield { messages, next };
  }
}

/** How many numbers a MessageList keeps for each message. */
const FIELDS = 6;

/** Messages as rows of numbers. As objects, those that wait for their bulk would fill the old generation. */
export class MessageList {
  length = 0;
  hasTombstone = false;
  readonly #buffers: Buffer[] = [];
  readonly #from: number;
  #rows = new Float64Array(64 * FIELDS);

  /** `from` is the offset that the first message has, unless the log has a gap there. */
  constructor(from: number) {
    this.#from = from;
  }

  isTombstone(record: number): boolean {
    const { start, end } = this.at(record);
    return end < start;
  }

  followsGap(record: number): boolean {
    return this.at(record).offset > (record === 0 ? this.#from : this.at(record - 1).offset + 1);
  }

  push({ offset, time, bytes, keyAt, start, end }: Message): void {
    let place = this.length++ * FIELDS;
    if (place === this.#rows.length) {
      this.#rows = new Float64Array(this.#rows.buffer.transferToFixedLength(2 * this.#rows.byteLength));
    }
    if (this.#buffers.at(-1) !== bytes) this.#buffers.push(bytes);
    this.hasTombstone ||= end < start;
    const rows = this.#rows;
    rows[place++] = this.#buffers.length - 1;
    rows[place++] = offset;
    rows[place++] = time;
    rows[place++] = keyAt;
    rows[place++] = start;
    rows[place] = end;
  }

  at(record: number): Message {
    const [rows, place] = [this.#rows, record * FIELDS];
    return {
      bytes: at(this.#buffers, rows[place] ?? 0),
      offset: rows[place + 1] ?? 0,
      time: rows[place + 2] ?? 0,
      keyAt: rows[place + 3] ?? 0,
      start: rows[place + 4] ?? 0,
      end: rows[place + 5] ?? 0,
    };
  }

  map<Result>(read: (message: Message) => Result): Result[] {
    return range(this.length).map((record) => read(this.at(record)));
  }
}
