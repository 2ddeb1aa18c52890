import type { Broker } from "@platformatic/kafka";
import type { Reset } from "../../api/requests.ts";
import { sum } from "../../core/collections.ts";
import { isBlamedOn } from "../../core/fault.ts";
import { discard } from "../../core/memory.ts";
import { sleep } from "../../core/time.ts";
import { Inbox } from "../streams/inbox.ts";
import type {
  CheckpointDelta,
  NewLoad,
  PartitionLease,
  StreamBatch,
  StreamContext,
  StreamSource,
} from "../streams/ports.ts";
import { Brokers, byLeader, LATEST, type Partition } from "./brokers.ts";
import { topicNotFound } from "./errors.ts";
import { type Fetched, fetchFrom } from "./fetch.ts";
import { Group, layoutOf } from "./group.ts";
import { kafkaRecords } from "./messages.ts";
import { topicMatcher } from "./plan.ts";
import type { Cursors, PartitionCursor, TopicState } from "./positions.ts";
import { CommitTags, currentCursors, firstCursors, goneAmong, rewoundCursors } from "./positions.ts";
import { committedBatches, MessageList } from "./record-batches.ts";
import { SchemaRegistry } from "./registry.ts";
import type { KafkaEndpoints, KafkaPlan } from "./schema.ts";

const LAYOUT_INTERVAL_MS = 5000;

/** One attempt's progress through this pod's partitions. */
interface Attempt {
  inbox: Inbox;
  cursors: Cursors;
  /** The next offset to fetch, by unit. */
  offsets: Map<string, number>;
  /** With `once`, the offsets to stop at. */
  ends?: Map<string, number>;
}

export class KafkaSource implements StreamSource {
  readonly omitsUnchangedColumns: boolean;
  readonly hasTableKeys: boolean;
  readonly #plan: KafkaPlan;
  readonly #context: StreamContext;
  readonly #open: () => Brokers;
  readonly #brokers: Brokers;
  readonly #group: Group;
  readonly #registry?: SchemaRegistry;

  constructor(plan: KafkaPlan, { kafka, schemaRegistry }: KafkaEndpoints, context: StreamContext) {
    const { readSecret, timeouts } = context;
    this.#plan = plan;
    this.#context = context;
    this.#open = () => new Brokers(kafka, readSecret, timeouts);
    this.#brokers = this.#open();
    this.#group = new Group(this.#open(), plan.group, context);
    this.#registry =
      schemaRegistry && new SchemaRegistry(schemaRegistry, readSecret, { timeout: 15_000, signal: context.stopping });
    this.omitsUnchangedColumns = plan.envelope !== undefined || plan.tombstonesDelete;
    this.hasTableKeys = plan.envelope !== undefined && plan.idFromKey === true;
  }

  async begin(load: NewLoad): ReturnType<typeof firstCursors> {
    return firstCursors(await this.#describe(await this.#partitions(), load.targetDigest), this.#plan, load);
  }

  leftToLoad(cursors: Record<string, unknown>): number {
    return sum(Object.values(cursors as Cursors), ([, offset, loadEnd]) => Math.max(0, loadEnd - offset));
  }

  async rewind(reset: Reset, saved: Record<string, unknown>, targetDigest: string): Promise<Cursors> {
    return rewoundCursors(await this.#describe(await this.#partitions(), targetDigest), saved as Cursors, reset);
  }

  async *read(lease: PartitionLease, failed: AbortSignal): AsyncGenerator<StreamBatch> {
    const { once, stopping, batch, identity } = this.#context;
    const all = await this.#partitions();
    await this.#checkBeforeJoining(all, lease);

    const { partitions, revoked } = await this.#group.assignmentOf(all, stopping);
    const cursors = await lease.acquire<PartitionCursor>(async (saved) => ({
      ...(await currentCursors(await this.#describe(partitions, lease.targetDigest), saved, this.#plan.group)),
      ...goneAmong(saved, all),
    }));
    const tags = new CommitTags(identity, lease.targetDigest);
    const commit = (moved: Partial<Cursors>): Promise<void> =>
      this.#group.commit(
        partitions.filter(({ unit }) => unit in moved),
        (partition) => ({ offset: moved[partition.unit]?.[1] ?? 0, metadata: tags.of(partition) }),
      );
    // Overwrites someone else's commit before anything is read, so that a reset of the group is honoured only once.
    await commit(cursors);

    const offsets = new Map(Object.entries(cursors).map(([unit, [, offset]]) => [unit, offset]));
    const ends = once ? await this.#brokers.offsetsAt(partitions, LATEST) : undefined;
    const attempt = { inbox: new Inbox(batch), cursors, offsets, ends };
    const changed = new AbortController();
    const fill = async (signal: AbortSignal): Promise<void> => {
      const following = byLeader(partitions).map(([leader, own]) => this.#follow(leader, own, attempt, signal));
      await Promise.all([...following, ...(once ? [] : [this.#watchLayout(layoutOf(all), changed, signal)])]);
    };
    // The checkpoint is authoritative and the group's offsets only mirror it, so a failed commit can wait for the next.
    const onStored = ({ cursors: moved = {} }: CheckpointDelta): Promise<void> =>
      commit(moved as Cursors).catch(() => undefined);
    const interrupted = AbortSignal.any([revoked, changed.signal]);
    yield* attempt.inbox.read({ fill, interrupted, onStored, sequence: 0, failed, stopping });
  }

  /** Kafka's tools reset only a group with no members, so a sync that needs a reset stays out of it. */
  async #checkBeforeJoining(all: Partition[], lease: PartitionLease): Promise<void> {
    const { connection, topics, topicPattern, group } = this.#plan;
    const missing = topics?.find((name) => !all.some(({ topic }) => topic === name));
    try {
      if (missing ?? all.length === 0) {
        throw topicNotFound(connection, missing ? `"${missing}"` : `that matches "${topicPattern ?? ""}"`);
      }
      await currentCursors(await this.#describe(all, lease.targetDigest), lease.cursors as Cursors, group);
    } catch (error) {
      if (isBlamedOn("spec", error)) await this.#group.leave();
      throw error;
    }
  }

  #partitions(): Promise<Partition[]> {
    return this.#brokers.partitionsOf(this.#plan.topics, topicMatcher(this.#plan));
  }

  async #describe(partitions: Partition[], targetDigest: string): Promise<TopicState> {
    return {
      partitions,
      commits: await this.#group.committed(partitions),
      tags: new CommitTags(this.#context.identity, targetDigest),
      offsetsAt: (time, isolation) => this.#brokers.offsetsAt(partitions, time, isolation),
    };
  }

  async #watchLayout(layout: string, changed: AbortController, signal: AbortSignal): Promise<void> {
    do await sleep(LAYOUT_INTERVAL_MS, signal);
    while (layoutOf(await this.#partitions()) === layout);
    changed.abort();
  }

  async #follow(leader: Broker, own: Partition[], attempt: Attempt, signal: AbortSignal): Promise<void> {
    const { inbox, offsets, ends } = attempt;
    const { maxBytes } = this.#context.batch;
    const known = new Map(own.map((partition) => [`${partition.topicId}/${partition.partition}`, partition]));
    const isUnfinished = ({ unit }: Partition): boolean => (offsets.get(unit) ?? 0) < (ends?.get(unit) ?? Infinity);
    await using brokers = this.#open();
    let previous: Buffer[] = [];

    for (let partitions = own; (partitions = partitions.filter(isUnfinished)).length > 0;) {
      await inbox.room(signal);
      const served = new Set<Partition>();
      for (const fetched of await fetchFrom(brokers, leader, { partitions, offsets, maxBytes }, signal)) {
        const partition = known.get(`${fetched.topicId}/${fetched.partition}`);
        if (!partition || fetched.batches.length === 0) continue;
        served.add(partition);
        // Left to the collector, what was fetched brings on a full collection every 15 MB.
        const earlier = previous;
        previous = [fetched.batches];
        await this.#admit(partition, fetched, attempt, signal, () => earlier.splice(0).forEach(discard));
      }
      // A broker fills its reply in the order asked, so those that got something go last.
      partitions = [...partitions.filter((partition) => !served.has(partition)), ...served];
    }
  }

  /** Cuts what was fetched into entries that fit a batch, none of which spans the end of a load. */
  async #admit(
    partition: Partition,
    fetched: Fetched,
    attempt: Attempt,
    signal: AbortSignal,
    releaseEarlier: () => void,
  ): Promise<void> {
    const { inbox, cursors, offsets } = attempt;
    const { unit, topic } = partition;
    const { maxRecords, maxBytes } = this.#context.batch;
    const loadEnd = cursors[unit]?.[2] ?? 0;
    let reached = offsets.get(unit) ?? 0;
    let [gathered, bytes] = [new MessageList(reached), 0];
    let previous = -1;

    const flush = async (next: number): Promise<void> => {
      await inbox.room(signal);
      const isLoad = previous < loadEnd;
      const records =
        gathered.length > 0
          ? { ...(await kafkaRecords(this.#plan, this.#registry, partition, gathered)), isLoad, releaseEarlier }
          : undefined;
      signal.throwIfAborted();
      inbox.add({ records, bytes, delta: { cursors: { [unit]: [topic, next, next < loadEnd ? loadEnd : 0] } } });
      offsets.set(unit, next);
      [gathered, bytes] = [new MessageList(previous + 1), 0];
    };

    for (const { messages, next } of committedBatches(fetched, reached, `${topic}/${partition.partition}`)) {
      for (const message of messages) {
        const leavesLoad = message.offset >= loadEnd && gathered.length > 0 && previous < loadEnd;
        if (gathered.length >= maxRecords || bytes >= maxBytes || leavesLoad) await flush(message.offset);
        gathered.push(message);
        previous = message.offset;
        bytes += Math.max(message.start, message.end) - message.keyAt;
      }
      reached = next;
    }
    if (reached !== offsets.get(unit)) await flush(reached);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#registry?.[Symbol.dispose]();
    await Promise.all([this.#group, this.#brokers].map((each) => each[Symbol.asyncDispose]()));
  }
}
