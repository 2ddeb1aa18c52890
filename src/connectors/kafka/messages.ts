// A partition's messages as records: their keys, values, ids and deletes.
import { at } from "../../core/collections.ts";
import { digest } from "../../core/digest.ts";
import { Fault, invalidRecord } from "../../core/fault.ts";
import { type Document, isDocument, parseRecordJson, type Value } from "../../core/json.ts";
import { MAX_ID_BYTES } from "../../core/limits.ts";
import { type Column, joinedKey, numberedIds, type Records, type Traceable } from "../../core/records.ts";
import { base64Of, utf8Of } from "../../formats/exact-values.ts";
import { isJsonObject } from "../../formats/json-syntax.ts";
import { asObject, jsonMessages, textMessages, withinLimit } from "../../formats/messages.ts";
import { cellText } from "../../formats/writing/delimited.ts";
import type { RowRecords } from "../streams/ports.ts";
import type { Partition } from "./brokers.ts";
import { connectJson } from "./connect-json.ts";
import { connectColumns, type ConnectSchema } from "./connect-schema.ts";
import { changeEvents } from "./debezium.ts";
import { keyFormatOf } from "./plan.ts";
import { headersOf, keyOf, MessageList, valueOf } from "./record-batches.ts";
import type { Decoder, SchemaRegistry } from "./registry.ts";
import { isRegistered, type KafkaPlan, type KafkaSourceSpec } from "./schema.ts";
import { mayHoldUnavailable, unavailableIn } from "./unavailable.ts";

const NO_BYTES = Buffer.alloc(0);
const TEXT: Decoder = { decode: (bytes) => ({ value: utf8Of(bytes) }), mayHaveArrays: () => false };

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
  { timeFormat }: KafkaPlan,
  registry: SchemaRegistry | undefined,
  values: () => (Buffer | undefined)[],
): Promise<Decoder> {
  if (isRegistered(format) && registry) return registry.decoderFor({ format, timeFormat }, values());
  return format === "text" ? TEXT : connectJson(timeFormat);
}

const keyIn = (bytes: Buffer, { decode }: Decoder): Value => decode(bytes).value;

/** A key that cannot be decoded is given as base64, so that its dead letter still has a position. */
function keyForMeta(key: () => Value, bytes: () => Buffer | undefined): Document {
  try {
    return { key: key() };
  } catch {
    return { keyBase64: base64Of(bytes() ?? NO_BYTES) };
  }
}

/** How the default ids of a partition's messages begin. */
export function placePrefix({ scope }: KafkaPlan, { topicId, partition }: Partition): string {
  return `${digest([scope, topicId]).slice(0, 12)}-${partition}-`;
}

function listed(plan: KafkaPlan, source: Partition, messages: MessageList, keys: Decoder): Traceable {
  const [idAt, { topic, partition }] = [numberedIds(placePrefix(plan, source), 12), source];
  const place = (record: number): string => idAt(messages.at(record).offset);
  function key(record: number): Value {
    const bytes = keyOf(messages.at(record));
    return bytes ? keyIn(bytes, keys) : null;
  }

  return {
    count: messages.length,
    place,
    id: plan.idFromKey ? (record) => idFromKey(key(record)) : place,
    raw: (record) => valueOf(messages.at(record)) ?? NO_BYTES,
    meta(record) {
      const message = messages.at(record);
      const [{ offset, time }, tombstone] = [message, valueOf(message) === undefined];
      return {
        topic,
        partition,
        offset,
        ...keyForMeta(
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

/** Each message carries its own schema. */
function unwrappedMessages(list: Traceable, { decode }: Decoder): Records {
  let latest: { record: number; schema?: ConnectSchema } | undefined;
  function document(record: number): Document {
    const { value, schema } = decode(withinLimit(list.raw(record)));
    latest = { record, schema };
    return asObject(value);
  }
  function columnsOf(record: number): readonly Column[] | undefined {
    if (latest?.record !== record) document(record);
    return connectColumns(latest?.schema);
  }
  return { ...list, document, columnsOf };
}

function plain({ valueFormat, textField, unwrapSchema }: KafkaPlan, list: Traceable, values: Decoder): Records {
  if (unwrapSchema) return unwrappedMessages(list, values);
  if (!isRegistered(valueFormat)) return valueFormat === "text" ? textMessages(list, textField) : jsonMessages(list);
  const { decode, columnsOf, jsonIn } = values;
  const document = (record: number): Document => asObject(decode(withinLimit(list.raw(record))).value);
  function json(record: number): Buffer | string {
    const data = jsonIn?.(withinLimit(list.raw(record)));
    return data && isJsonObject(data) ? data : JSON.stringify(document(record));
  }
  return { ...list, document, columnsOf: (record) => columnsOf?.(list.raw(record)), ...(jsonIn && { json }) };
}

function decoded(plan: KafkaPlan, messages: Traceable, values: Decoder): RowRecords {
  const list = { ...messages, isState: plan.isState };
  if (plan.envelope) return changeEvents(list, values);
  const records = plain(plan, list, values);
  if (!plan.tombstonesDelete) return records;
  // Kafka Connect may have taken the rows out of their envelopes, which leaves Debezium's placeholders in.
  const unavailableOf = (record: number): string[] =>
    mayHoldUnavailable(list.raw(record)) ? unavailableIn(records.document(record)) : [];
  return { ...records, unavailableOf };
}

function withTombstones(
  records: RowRecords,
  plan: KafkaPlan,
  isTombstone: (record: number) => boolean,
  followsGap: (record: number) => boolean,
): RowRecords {
  function ofTombstone(record: number): "delete" | "skip" {
    // Debezium sends a delete event just before each tombstone, but compaction may leave only the tombstone.
    if (plan.tombstonesDelete || (plan.envelope && followsGap(record))) return "delete";
    if (!plan.isKeyed) return "skip";
    throw invalidRecord("It is a tombstone, but Create and data streams cannot delete. Its key's document stays.");
  }
  function keyColumns(record: number): Document {
    const key = !plan.tombstonesDelete && records.meta(record).key;
    return isDocument(key) ? key : {};
  }
  return {
    ...records,
    kindOf: (record) => (isTombstone(record) ? ofTombstone(record) : (records.kindOf?.(record) ?? "write")),
    document: (record) => (isTombstone(record) ? keyColumns(record) : records.document(record)),
    columnsOf: (record) => (isTombstone(record) ? undefined : records.columnsOf?.(record)),
    tableOf: (record) => (isTombstone(record) ? undefined : records.tableOf?.(record)),
  };
}

/** The one message of a dead letter, whose `meta` has an object key as JSON text, and a bad key as base64. */
export async function storedRecord(
  plan: KafkaPlan,
  registry: SchemaRegistry | undefined,
  stored: Traceable,
): Promise<RowRecords> {
  const [meta, keyFormat] = [stored.meta(0), keyFormatOf(plan)];
  const keyBytes = typeof meta.keyBase64 === "string" ? Buffer.from(meta.keyBase64, "base64") : undefined;
  const keys = await decoderOf(keyFormat, plan, registry, () => [keyBytes]);
  const values = await decoderOf(plan.valueFormat, plan, registry, () => [stored.raw(0)]);
  function key(): Value {
    if (keyBytes) return keyIn(keyBytes, keys);
    const { key: given = null } = meta;
    return keyFormat !== "text" && typeof given === "string" && /^[{[]/.test(given) ? parseRecordJson(given) : given;
  }
  const list: Traceable = {
    ...stored,
    ...(plan.idFromKey && { id: () => idFromKey(key()) }),
    meta: () => ({ ...meta, ...keyForMeta(key, () => keyBytes) }),
  };
  return withTombstones(
    decoded(plan, list, values),
    plan,
    () => meta.tombstone === true,
    () => true,
  );
}

export async function kafkaRecords(
  plan: KafkaPlan,
  registry: SchemaRegistry | undefined,
  partition: Partition,
  messages: MessageList,
): Promise<RowRecords> {
  const keys = await decoderOf(keyFormatOf(plan), plan, registry, () => messages.map(keyOf));
  const values = await decoderOf(plan.valueFormat, plan, registry, () => messages.map(valueOf));
  const records = decoded(plan, listed(plan, partition, messages, keys), values);
  if (!messages.hasTombstone) return records;
  return withTombstones(
    records,
    plan,
    (record) => messages.isTombstone(record),
    (record) => messages.followsGap(record),
  );
}
