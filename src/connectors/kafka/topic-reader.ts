// Reads topics outside any consumer group, to replay dead letters and to verify an index.
import { at } from "../../core/collections.ts";
import { Fault, unlessRejected } from "../../core/fault.ts";
import type { Records, Traceable } from "../../core/records.ts";
import { outcomesOf } from "../../engine/changes.ts";
import { addressOf, type Change } from "../../engine/ports.ts";
import type { MessageReader, RowRecords, ScanContext, SourceScan } from "../streams/ports.ts";
import { Brokers, byLeader, EARLIEST, LATEST, type Partition } from "./brokers.ts";
import { fetchFrom } from "./fetch.ts";
import { kafkaRecords, placePrefix, storedRecord } from "./messages.ts";
import { topicMatcher } from "./plan.ts";
import { startTime } from "./positions.ts";
import { committedBatches, MessageList } from "./record-batches.ts";
import { SchemaRegistry } from "./registry.ts";
import type { KafkaEndpoints, KafkaPlan } from "./schema.ts";

/** The offset of the last delete of each document, among a partition's messages from one offset on. */
interface Deletes {
  from: number;
  offsets: Map<string, number>;
}

export class TopicReader implements MessageReader {
  readonly #plan: KafkaPlan;
  readonly #context: ScanContext;
  readonly #brokers: Brokers;
  readonly #registry?: SchemaRegistry;
  /** Whether an expression, and not only a message's form, can make it a delete. */
  readonly #anyMayDelete: boolean;
  readonly #deletes = new Map<string, Deletes>();
  #partitions?: Partition[];

  constructor(plan: KafkaPlan, { kafka, schemaRegistry }: KafkaEndpoints, context: ScanContext) {
    const { readSecret, timeouts, target } = context;
    this.#plan = plan;
    this.#context = context;
    this.#brokers = new Brokers(kafka, readSecret, timeouts);
    this.#registry = schemaRegistry && new SchemaRegistry(schemaRegistry, readSecret, timeouts);
    this.#anyMayDelete = target.deleteWhen !== undefined;
  }

  decode(message: Traceable): Promise<RowRecords> {
    return storedRecord(this.#plan, this.#registry, message);
  }

  /** The index forgets a delete within a minute, but the partition keeps it. */
  async isDeletedLater(message: Traceable, change: Change): Promise<boolean> {
    const plan = this.#plan;
    if (!plan.tombstonesDelete && !plan.envelope && !this.#anyMayDelete) return false;
    const partition = (await this.#listPartitions()).find((each) => message.id(0).startsWith(placePrefix(plan, each)));
    if (!partition) return false;

    const offset = Number(message.meta(0).offset);
    let deletes = this.#deletes.get(partition.unit);
    if (!deletes || deletes.from > offset) {
      deletes = { from: offset, offsets: await this.#findDeletes(partition, offset) };
      this.#deletes.set(partition.unit, deletes);
    }
    return (deletes.offsets.get(addressOf(change)) ?? -1) > offset;
  }

  async scan(since: number | undefined): Promise<SourceScan> {
    const [brokers, partitions] = [this.#brokers, await this.#listPartitions()];
    const starts = await brokers.offsetsAt(partitions, startTime(this.#plan, since ?? LATEST));
    const ends = await brokers.offsetsAt(partitions, LATEST);
    return {
      partitions: partitions.map((partition) => {
        const [from = -1, to = 0] = [starts.get(partition.unit), ends.get(partition.unit)];
        return this.#read(partition, from < 0 ? to : from, to);
      }),
      hasExpired: async () => (await brokers.offsetsAt(partitions, EARLIEST)).values().some((offset) => offset > 0),
    };
  }

  async #listPartitions(): Promise<Partition[]> {
    return (this.#partitions ??= await this.#brokers.partitionsOf(this.#plan.topics, topicMatcher(this.#plan)));
  }

  async #findDeletes(partition: Partition, offset: number): Promise<Deletes["offsets"]> {
    const offsetAt = async (time: number): Promise<number> =>
      (await this.#brokers.offsetsAt([partition], time)).get(partition.unit) ?? 0;
    const [from, to] = [Math.max(offset, await offsetAt(EARLIEST)), await offsetAt(LATEST)];
    const found = new Map<string, number>();
    const mayDelete = (records: Records, record: number): boolean =>
      this.#anyMayDelete || unlessRejected(() => records.kindOf?.(record)) === "delete";
    for await (const read of this.#read(partition, from, to)) {
      for await (const outcomes of outcomesOf(this.#context.toChange, read, mayDelete)) {
        for (const { records, record, change } of outcomes) {
          if (!change || change instanceof Fault || change.source !== undefined) continue;
          found.set(addressOf(change), Number(records.meta(record).offset));
        }
      }
    }
    return found;
  }

  async *#read(partition: Partition, from: number, to: number): AsyncGenerator<Records> {
    const [leader, partitions] = at(byLeader([partition]), 0);
    const { maxBytes, timeouts } = this.#context;
    while (from < to) {
      const wanted = { partitions, offsets: new Map([[partition.unit, from]]), maxBytes };
      for (const fetched of await fetchFrom(this.#brokers, leader, wanted, timeouts.signal)) {
        const gathered = new MessageList(from);
        for (const { messages, next } of committedBatches(fetched, from, `${partition.topic}/${partition.partition}`)) {
          for (const message of messages) if (message.offset < to) gathered.push(message);
          from = next;
        }
        yield await kafkaRecords(this.#plan, this.#registry, partition, gathered);
      }
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#registry?.[Symbol.dispose]();
    await this.#brokers[Symbol.asyncDispose]();
  }
}
