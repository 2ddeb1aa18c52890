// A partition's messages as records: their keys, values, ids and deletes.
import type { KafkaSourceSpec } from "../../api/stream-sources.ts";
import { at } from "../../core/collections.ts";
import { digest } from "../../core/digest.ts";
import { Fault, invalidRecord } from "../../core/fault.ts";
import type { Document, Value } from "../../core/json.ts";
import { isDocument, parseRecordJson } from "../../core/json.ts";
import { MAX_ID_BYTES } from "../../core/limits.ts";
import type { Records, Traceable } from "../../core/records.ts";
import { joinedKey, numberedIds } from "../../core/records.ts";
import { base64Of, utf8Of } from "../../formats/exact-values.ts";
import { asObject, jsonMessages, jsonValueOf, textMessages, withinLimit } from "../../formats/messages.ts";
import { cellText } from "../../formats/writing/delimited.ts";
import type { Partition } from "./brokers.ts";
import type { ChangeEvent } from "./debezium.ts";
import { changeEventOf, withoutSchema } from "./debezium.ts";
import { MessageList } from "./message-list.ts";
import type { KafkaReading } from "./reading.ts";
import { keyFormatOf } from "./reading.ts";
import type { Message } from "./record-batches.ts";
import { headersOf, keyOf, valueOf } from "./record-batches.ts";
import { SchemaRegistry } from "./registry.ts";

type Decode = (bytes: Buffer) => Value;
const NO_BYTES = Buffer.alloc(0);

/** A key of several columns is spelled as a JdbcSync spells it. */
function idFromKey(key: Value): string {
  const parts = (isDocument(key) ? Object.values(key) : [key]).map((part) => cellText(part) ?? "");
  const id = parts.length === 1 ? at(parts, 0) : joinedKey(parts);
  if (id === "") throw invalidRecord("The message has no key to take the id from.");
  if (Buffer.byteLength(id) > MAX_ID_BYTES) {
    throw new Fault("record", "IdTooLong", `The key is longer than ${MAX_ID_BYTES} bytes.`);
  }
  return id;
}

async function decoderOf(
  format: KafkaSourceSpec["valueFormat"],
  registry: SchemaRegistry | undefined,
  values: () => (Buffer | undefined)[],
): Promise<Decode> {
  if (format === "avro" && registry) return registry.decoderFor(values());
  return format === "text" ? utf8Of : jsonValueOf;
}

/** A dead letter needs its `meta` most when the key is what is wrong. */
function shownKey(key: () => Value, bytes: () => Buffer | undefined): Document {
  try {
    return { key: key() };
  } catch {
    return { keyBase64: base64Of(bytes() ?? NO_BYTES) };
  }
}

/** How the default ids of a partition's messages begin. */
export function placePrefix({ scope }: KafkaReading, { topicId, partition }: Partition): string {
  return `${digest([scope, topicId]).slice(0, 12)}-${partition}-`;
}

function listed(reading: KafkaReading, source: Partition, messages: MessageList, decodeKey: Decode): Traceable {
  const [idAt, { topic, partition }] = [numberedIds(placePrefix(reading, source), 12), source];
  const place = (record: number): string => idAt(messages.at(record).offset);
  function key(record: number): Value {
    const bytes = keyOf(messages.at(record));
    return bytes ? withoutSchema(decodeKey(bytes)) : null;
  }

  return {
    count: messages.length,
    place,
    id: reading.idFromKey ? (record) => idFromKey(key(record)) : place,
    raw: (record) => valueOf(messages.at(record)) ?? NO_BYTES,
    meta(record) {
      const message = messages.at(record);
      const [{ offset, time }, tombstone] = [message, valueOf(message) === undefined];
      return {
        topic,
        partition,
        offset,
        ...shownKey(
          () => key(record),
          () => keyOf(message),
        ),
        timestamp: new Date(time).toJSON(),
        tombstone,
        headers: headersOf(message),
      };
    },
  };
}

function changeEvents(list: Traceable, decode: Decode): Records {
  let latest: { record: number; event: ChangeEvent } | undefined;
  function eventOf(record: number): ChangeEvent {
    if (latest?.record !== record) latest = { record, event: changeEventOf(decode(withinLimit(list.raw(record)))) };
    return latest.event;
  }
  return {
    ...list,
    kindOf: (record) => (eventOf(record).isDelete ? "delete" : "write"),
    document(record) {
      const { row } = eventOf(record);
      // Transforms change it in place.
      latest = undefined;
      return row;
    },
  };
}

function decoded({ envelope, valueFormat, textField }: KafkaReading, list: Traceable, decode: Decode): Records {
  if (envelope) return changeEvents(list, decode);
  if (valueFormat === "avro") return { ...list, document: (record) => asObject(decode(withinLimit(list.raw(record)))) };
  return valueFormat === "text" ? textMessages(list, textField) : jsonMessages(list);
}

function withTombstones(records: Records, reading: KafkaReading, isTombstone: (record: number) => boolean): Records {
  const ofTombstone = reading.tombstonesDelete ? "delete" : "skip";
  return {
    ...records,
    kindOf: (record) => (isTombstone(record) ? ofTombstone : (records.kindOf?.(record) ?? "write")),
    document: (record) => (isTombstone(record) ? {} : records.document(record)),
  };
}

/** The one message of a dead letter, whose `meta` has an object key as JSON text, and a bad key as base64. */
export async function storedRecord(
  reading: KafkaReading,
  registry: SchemaRegistry | undefined,
  stored: Traceable,
): Promise<Records> {
  const [meta, keyFormat] = [stored.meta(0), keyFormatOf(reading)];
  const keyBytes = typeof meta.keyBase64 === "string" ? Buffer.from(meta.keyBase64, "base64") : undefined;
  const decodeKey = await decoderOf(keyFormat, registry, () => [keyBytes]);
  const decodeValue = await decoderOf(reading.valueFormat, registry, () => [stored.raw(0)]);
  function key(): Value {
    if (keyBytes) return withoutSchema(decodeKey(keyBytes));
    const { key: shown = null } = meta;
    return keyFormat !== "text" && typeof shown === "string" && /^[{[]/.test(shown) ? parseRecordJson(shown) : shown;
  }
  const list: Traceable = {
    ...stored,
    ...(reading.idFromKey && { id: () => idFromKey(key()) }),
    meta: () => ({ ...meta, ...shownKey(key, () => keyBytes) }),
  };
  return withTombstones(decoded(reading, list, decodeValue), reading, () => meta.tombstone === true);
}

export async function kafkaRecords(
  reading: KafkaReading,
  registry: SchemaRegistry | undefined,
  partition: Partition,
  messages: MessageList,
): Promise<Records> {
  const decodeKey = await decoderOf(keyFormatOf(reading), registry, () => messages.map(keyOf));
  const decodeValue = await decoderOf(reading.valueFormat, registry, () => messages.map(valueOf));
  const records = decoded(reading, listed(reading, partition, messages, decodeKey), decodeValue);
  const isTombstone = ({ start, end }: Message): boolean => end < start;
  return messages.hasTombstone
    ? withTombstones(records, reading, (record) => isTombstone(messages.at(record)))
    : records;
}
