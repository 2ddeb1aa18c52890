// A worker's part in a lean load of its EsIndex: it begins one, and puts the settings back once all is loaded or it is
// told to stop. Its writes renew the lease, and reconcilers see to the rest.
import { messageOf } from "../../core/fault.ts";
import { log } from "../../core/log.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { beginLeanLoad, endLeanLoad, type LeanRequest } from "../../elasticsearch/lean-load.ts";
import type { Replaced } from "../es-index/replacement.ts";
import { aliasOf } from "../es-index/schema.ts";
import type { WorkerContext } from "../host.ts";
import type { SyncPlan } from "./plan.ts";
import { CLEAN_UP_MS } from "./retry.ts";

export class LeanLoader implements AsyncDisposable {
  readonly #plan: SyncPlan & { replaces?: Replaced };
  readonly #search: SearchClient;
  readonly #worker: WorkerContext;
  /** The name that the sync writes to. Undefined unless that is an EsIndex of one index. */
  readonly #name?: string;
  /** Set once the load is whole. It gives whether the settings are back. */
  #ending?: Promise<boolean>;
  #isLoaded = false;

  constructor(plan: SyncPlan, search: SearchClient, worker: WorkerContext) {
    this.#plan = plan;
    this.#search = search;
    this.#worker = worker;
    this.#name = plan.target.indexRef && plan.target.index;
  }

  /** Called before a source that can be read again is first written. `index` is a generation that does not serve yet. */
  async begin(size: LeanRequest["size"], index?: string): Promise<void> {
    const { identity: loader, target, replaces } = this.#plan;
    if (!this.#name) return;
    const alias = replaces ? aliasOf(replaces) : this.#name;
    await this.#ending;
    [this.#ending, this.#isLoaded] = [undefined, false];
    await beginLeanLoad(this.#search, { alias, index, loader, when: target.leanLoads, size, hasLease: true });
  }

  async end(index = this.#name, client = this.#search): Promise<void> {
    if (index) await endLeanLoad(client, index, this.#plan.identity);
  }

  /** Called after each checkpoint. The load is ended beside the writes that follow it, and again if that fails. */
  noteCheckpoint(isLoaded: boolean): void {
    this.#isLoaded = isLoaded;
    if (!isLoaded) this.#ending = undefined;
    else {
      this.#ending ??= this.end().then(
        () => true,
        () => ((this.#ending = undefined), false),
      );
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // A pod whose share of the files is done leaves the load to the others.
    if (!this.#name || (await this.#ending) || !(this.#isLoaded || this.#worker.signal.aborted)) return;
    using client = new SearchClient(this.#plan.search, this.#worker.readSecret, { timeout: CLEAN_UP_MS });
    await this.end(this.#name, client).catch((error: unknown) => {
      log.warn({ error: messageOf(error) }, "Cannot end a lean load, which is left to its EsIndex");
    });
  }
}
