import type { estypes } from "@elastic/elasticsearch";
import { at } from "../core/collections.ts";
import { Fault } from "../core/fault.ts";
import { discard } from "../core/memory.ts";
import { backoff, sleep } from "../core/time.ts";
import { BulkBody, type Operation } from "./bulk-body.ts";
import { type SearchClient } from "./client.ts";
import { divertedToFailureStore, isRefusal, itemRefusal, mayBeMappingRace } from "./errors.ts";

/** After this many rounds in a row in which every item gets a 429, the overload is reported. */
const MAX_REJECTED_ROUNDS = 5;
const NO_ERRORS = '{"errors":false,';

export interface BulkOptions {
  query?: Pick<estypes.BulkRequest, "pipeline" | "require_alias">;
  /** Whether the documents pass an ingest pipeline, which the request or the index may name. */
  hasPipeline?: boolean;
  /** Called before each request, retries included. */
  beforeSend?: () => Promise<void>;
}

/** Items are identified by the tags that `BulkBody.add` was given. */
export interface BulkResult {
  applied: number;
  conflicts: number[];
  rejected: { tag: number; fault: Fault }[];
}

/** OpenSearch lists the items that a pipeline failed or dropped in the order that it finished with them. */
function inOrderOf(ids: string[], replies: estypes.BulkResponseItem[]): estypes.BulkResponseItem[] {
  const misplaced = Map.groupBy(
    replies.filter(({ _id }, position) => _id !== ids[position]),
    ({ _id }) => _id,
  );
  return replies.map(
    (reply, position) => (reply._id === ids[position] ? undefined : misplaced.get(ids[position])?.shift()) ?? reply,
  );
}

class BulkSender {
  readonly result: BulkResult = { applied: 0, conflicts: [], rejected: [] };
  readonly #client: SearchClient;
  readonly #body: BulkBody;
  readonly #options: BulkOptions;
  readonly #subject: string;
  readonly #retriedAfterRace = new Set<number>();

  constructor(client: SearchClient, body: BulkBody, options: BulkOptions) {
    this.#client = client;
    this.#body = body;
    this.#options = options;
    this.#subject = client.subjectOf([...body.indices].slice(0, 3).join(", "));
  }

  async deliver(items: readonly number[]): Promise<void> {
    for (let rejectedRounds = 0; items.length > 0;) {
      const { sent, again } = await this.#sendSome(items);
      rejectedRounds = again.length < sent ? 0 : rejectedRounds + 1;
      if (rejectedRounds === MAX_REJECTED_ROUNDS) throw itemRefusal(this.#subject, 429, {});
      if (again.length > 0) await sleep(backoff(rejectedRounds), this.#client.signal);
      items = again.concat(items.slice(sent));
    }
  }

  /** Sends the first items, as many as the window has room for, and gives those of them to send again. */
  async #sendSome(items: readonly number[]): Promise<{ sent: number; again: readonly number[] }> {
    let some = items;
    const release = await this.#client.bulkWindow.acquire((limit) => {
      const fitting = this.#body.firstWithin(items, limit);
      some = fitting.items;
      return fitting.bytes;
    });
    try {
      const again = await this.#send(some);
      release(again.length > 0 ? "rejected" : "accepted");
      return { sent: some.length, again };
    } catch (error) {
      const isOverloaded = isRefusal(error, 429) && error.reason === "TargetOverloaded";
      release(isOverloaded ? "rejected" : "failed");
      if (isOverloaded) return { sent: some.length, again: some };
      if (!isRefusal(error, 413)) throw error;
    }
    await this.#sendInHalves(some);
    return { sent: some.length, again: [] };
  }

  async #sendInHalves(items: readonly number[]): Promise<void> {
    if (items.length === 1) {
      const message = `${this.#subject} refuses a request of this one record as too large (http.max_content_length).`;
      this.result.rejected.push({
        tag: this.#body.tagOf(at(items, 0)),
        fault: new Fault("record", "RecordTooLarge", message),
      });
    } else {
      await this.deliver(items.slice(0, items.length >> 1));
      await this.deliver(items.slice(items.length >> 1));
    }
  }

  async #send(items: readonly number[]): Promise<number[]> {
    const { query, hasPipeline, beforeSend } = this.#options;
    await beforeSend?.();
    const filter_path = `errors,items.*.status,items.*.error,items.*.failure_store${hasPipeline ? ",items.*._id" : ""}`;
    const request = { index: this.#body.defaultIndex, ...query, filter_path };
    const reply = await this.#client.bulkBytes(request, this.#body.bytesOf(items));
    // Most replies have no error, and are not parsed.
    if (reply.toString("latin1", 0, NO_ERRORS.length) === NO_ERRORS && !reply.includes("failure_store")) {
      discard(reply);
      this.result.applied += items.length;
      return [];
    }
    const listed = (JSON.parse(reply.toString()) as estypes.BulkResponse).items.flatMap((item) => Object.values(item));
    const replies = hasPipeline ? inOrderOf(this.#body.idsOf(items), listed) : listed;
    // If the index accepts other documents, an error that we do not know is blamed on the record.
    const acceptsOthers = this.#body.indices.size === 1 && replies.some(({ status }) => status === 201);
    return items.filter((item, position) => this.#needsRetry(item, at(replies, position), acceptsOthers));
  }

  #needsRetry(
    item: number,
    { status, error, failure_store }: estypes.BulkResponseItem,
    acceptsOthers: boolean,
  ): boolean {
    const tag = this.#body.tagOf(item);
    if (failure_store === "used") {
      this.result.rejected.push({ tag, fault: divertedToFailureStore(this.#subject) });
    } else if (!error) {
      this.result.applied++;
    } else if (error.type === "version_conflict_engine_exception") {
      this.result.conflicts.push(tag);
    } else if (mayBeMappingRace(error) && !this.#retriedAfterRace.has(item)) {
      this.#retriedAfterRace.add(item);
      return true;
    } else {
      const fault = itemRefusal(this.#subject, status, error, {
        hasPipeline: this.#options.hasPipeline,
        acceptsOthers,
      });
      if (fault.reason === "TargetOverloaded") return true;
      if (fault.blame !== "record") throw fault;
      this.result.rejected.push({ tag, fault });
    }
    return false;
  }
}

/** Resolves once each item is applied, in conflict or rejected for its own content. */
export async function sendBulk(client: SearchClient, body: BulkBody, options: BulkOptions = {}): Promise<BulkResult> {
  const sender = new BulkSender(client, body, options);
  await sender.deliver(body.items);
  return sender.result;
}

/** Items are tagged with their positions. */
export function sendOperations(
  client: SearchClient,
  operations: Operation[],
  options?: BulkOptions,
): Promise<BulkResult> {
  const body = new BulkBody();
  for (const operation of operations) body.add(operation);
  return sendBulk(client, body, options);
}

/** For our own documents, whose rejection is no record's fault. It gives the positions of those that lost to another write. */
export async function applyOperations(client: SearchClient, operations: Operation[]): Promise<number[]> {
  const { rejected, conflicts } = await sendOperations(client, operations);
  const [rejection] = rejected;
  if (!rejection) return conflicts;
  const { tag, fault } = rejection;
  const problem = `refuses Tributary's own document (${fault.where ?? fault.reason}). Check its mapping.`;
  throw new Fault("environment", "ServerRefused", `${client.subjectOf(at(operations, tag).index)} ${problem}`);
}
