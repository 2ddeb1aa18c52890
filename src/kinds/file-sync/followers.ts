// Tells a table's outputs of the documents that a clean-up deletes or writes again. An output that is an index is left out,
// since it is cleaned up like the target.
import type { Counters } from "../../api/sync.ts";
import { NO_TARGET } from "../../api/target.ts";
import { at, chunks } from "../../core/collections.ts";
import { digest } from "../../core/digest.ts";
import type { Document } from "../../core/json.ts";
import { addCounters, NOTHING_COUNTED } from "../../engine/counters.ts";
import type { Delivery } from "../../engine/deliver.ts";
import type { Passed } from "../../engine/outputs.ts";
import { type Address, addressOf } from "../../engine/ports.ts";
import { placeOf, type TrackedFile } from "../../files/split-state.ts";
import type { DeadLetterEntry } from "../../state/dead-letter-store.ts";
import { Destinations } from "../sync/delivery.ts";
import type { FileWork } from "./context.ts";
import type { Followers } from "./indices.ts";

interface CleanUpContext {
  /** Every version written so far is at or below this. */
  floor: number;
  /** Throws if another pod has planned since the clean-up began. */
  confirm: () => Promise<void>;
  /** The file with a key, among those that are being cleaned up. */
  fileOf: (key: string) => TrackedFile | undefined;
}

/** Set if the dead letter is of a delete that an output rejected. The row is gone, so its position names the document. */
export function deletedDocumentOf({ output, position }: DeadLetterEntry): Address | undefined {
  return output === undefined ? undefined : (position.document as Address | undefined);
}

export class MessageOutputs implements Followers, AsyncDisposable {
  /** What the outputs have been sent. Its other counts are zero. */
  counters: Counters = NOTHING_COUNTED;
  readonly #work: FileWork;
  readonly #context: CleanUpContext;
  #opened?: { destinations: Destinations; delivery: Delivery<never> };

  constructor(work: FileWork, context: CleanUpContext) {
    this.#work = work;
    this.#context = context;
  }

  async send(passed: Passed[]): Promise<void> {
    for (const some of chunks(passed, this.#work.plan.batch.maxRecords)) {
      await this.#context.confirm();
      // A rejection names its record by its version, so each needs one of its own.
      const first = this.#context.floor + 1;
      await this.#send(
        some.map((each, rank) => ({ ...each, change: { ...each.change, version: first + rank } })),
        false,
      );
    }
  }

  sendDeletes(documents: (Address & { place: string })[]): Promise<void> {
    // Not the row's own id, since a later clean-up of its file removes the dead letters under that.
    const id = (record: number): string => `${at(documents, record).place}.${digest(addressOf(at(documents, record)))}`;
    const meta = (record: number): Document => {
      const { place, index, id, routing } = at(documents, record);
      const { key, ordinal } = placeOf(place);
      const { path = "", modified = 0 } = this.#context.fileOf(key) ?? {};
      const document = { index, id, ...(routing !== undefined && { routing }) };
      return { path, offset: 0, row: ordinal, modified: new Date(modified).toJSON(), document };
    };
    const records = { count: documents.length, id, meta, raw: () => Buffer.alloc(0) };
    return this.send(
      documents.map(({ index, id, routing }, record) => ({
        change: { index, id, routing, version: 0 },
        records,
        record,
      })),
    );
  }

  /** Waits for the outputs that send in the background. */
  async flush(): Promise<void> {
    if (this.#opened) await this.#send([], true);
  }

  async #send(passed: Passed[], closing: boolean): Promise<void> {
    const { delivery } = (this.#opened ??= await this.#open());
    const { counters, deadLetters } = await delivery.outputs.send(passed, closing);
    await delivery.storeDeadLetters(deadLetters);
    this.counters = addCounters(this.counters, { ...NOTHING_COUNTED, outputs: counters });
  }

  async #open(): Promise<{ destinations: Destinations; delivery: Delivery<never> }> {
    const { plan, search, workerContext } = this.#work;
    const outputs = plan.outputs.filter(({ index }) => !index);
    const destinations = await Destinations.open({ ...plan, outputs }, search, workerContext);
    const { floor, confirm } = this.#context;
    // A clean-up has no checkpoint: it is repeated until the split states show that it is done.
    const claim = {
      counters: NOTHING_COUNTED,
      targets: new Map(),
      confirm,
      reserveVersions: () => Promise.resolve(floor + 1),
      save: confirm,
    };
    const options = {
      history: NOTHING_COUNTED,
      target: NO_TARGET,
      toChange: () => undefined,
      onCheckpoint: () => undefined,
    };
    return { destinations, delivery: destinations.deliveryFor(claim, options) };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#opened?.destinations[Symbol.asyncDispose]();
  }
}
