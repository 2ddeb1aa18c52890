// One pod of a migration. Each copies its share of the shards; then the first catches them all up and swaps the alias.
import { Fault } from "../../../core/fault.ts";
import { sleep } from "../../../core/time.ts";
import { SearchClient } from "../../../elasticsearch/client.ts";
import { refresh } from "../../../elasticsearch/documents.ts";
import { finishLeanLoad } from "../../../elasticsearch/lean-load.ts";
import { Throttle } from "../../../engine/throttle.ts";
import { ensureStateIndex } from "../../../state/store.ts";
import type { Task, WorkerContext } from "../../host.ts";
import { retry, WORKER_TIMEOUT_MS } from "../../sync/retry.ts";
import { readGenerations } from "../generations.ts";
import { cutOver } from "./cutover.ts";
import { removeSurplus, surplusOf } from "./deletions.ts";
import { endsOf } from "./lifecycle.ts";
import { setOnTarget } from "./mirror.ts";
import type { MigrationPlan } from "./plan.ts";
import { readProgress, type ShardProgress, START } from "./progress.ts";
import { Copier } from "./shard-copy.ts";
import { liftBlocks } from "./write-block.ts";

const TURN_MS = 5000;
const IDLE_MS = 1000;
/** After a failed cutover, the next one waits this many times as long as writes may be blocked. */
const RETRY_DELAY_FACTOR = 5;
/** Rounds of catching up go on for as long as each is this much shorter than the last. */
const SHRINKING = 0.7;

class MigrationPod implements Disposable {
  readonly #task: Task<MigrationPlan>;
  readonly #context: WorkerContext;
  readonly #client: SearchClient;
  readonly #copier: Copier;
  readonly #throttle: Throttle;
  #notBefore = 0;
  #mismatches = 0;

  constructor(task: Task<MigrationPlan>, context: WorkerContext) {
    this.#task = task;
    this.#context = context;
    this.#client = this.#connect(context.signal);
    const { migration, documentsPerSecond = Infinity, parallelism } = task.plan;
    this.#copier = new Copier(migration);
    this.#throttle = new Throttle(documentsPerSecond / parallelism, context.signal);
  }

  async attempt(onProgress: () => void): Promise<void> {
    const { plan, pod, once } = this.#task;
    if (!(await this.#isWanted())) return;
    await ensureStateIndex(this.#client, plan.identity);
    if (pod === 0) await this.#undoCutover();
    do {
      const shards = await readProgress(this.#client, plan.migration);
      let isBusy = false;
      if (shards.some(({ position }) => !position.isCopied)) {
        isBusy = await this.#copyShare(shards);
      } else if (pod === 0 && !(await finishLeanLoad(this.#client, plan.migration.target))) {
        // Keeps the snapshots alive, and the last catch-up short.
        await this.#copier.catchUp(this.#client, shards);
        await sleep(IDLE_MS / 10, this.#context.signal);
        isBusy = true;
      } else if (pod === 0) {
        isBusy = !(await this.#converge(shards));
        if (!isBusy && !plan.isApproved && once) return;
        if (!isBusy && plan.isApproved && Date.now() >= this.#notBefore) return this.#promote(shards);
      }
      if (Date.now() >= this.#notBefore && this.#mismatches === 0) onProgress();
      if (!isBusy) await sleep(IDLE_MS, this.#context.signal);
    } while (await this.#isWanted());
  }

  #connect(signal?: AbortSignal): SearchClient {
    return new SearchClient(this.#task.plan.search, this.#context.readSecret, { timeout: WORKER_TIMEOUT_MS, signal });
  }

  /** False once the migration has been completed or cancelled, or a restore has made it void. */
  async #isWanted(): Promise<boolean> {
    const { migration } = this.#task.plan;
    return endsOf(migration, await readGenerations(this.#client, migration.alias)) !== undefined;
  }

  /** Undoes a cutover that an earlier worker left half done. */
  async #undoCutover(): Promise<void> {
    const { migration } = this.#task.plan;
    await liftBlocks(this.#client, await readGenerations(this.#client, migration.alias));
    if (migration.finalPipeline) await setOnTarget(this.#client, migration, { "index.final_pipeline": "_none" });
  }

  /** Gives each of this pod's shards a turn, and says whether there is more to do at once. */
  async #copyShare(shards: ShardProgress[]): Promise<boolean> {
    const { plan, pod } = this.#task;
    const share = shards.filter(({ shard }) => shard % plan.parallelism === pod);
    const isBusy = share.some(({ position }) => !position.isCopied);
    for (const shard of share) {
      await this.#copier.advance(this.#client, shard, { until: Date.now() + TURN_MS, throttle: this.#throttle });
    }
    return isBusy;
  }

  /** Catches up, and says whether the counts agree. If not, it looks for missed deletes, and as a last resort copies again. */
  async #converge(shards: ShardProgress[]): Promise<boolean> {
    const { migration } = this.#task.plan;
    await this.#copier.catchUp(this.#client, shards);
    const surplus = await surplusOf(this.#client, migration, shards);
    this.#mismatches = surplus === 0 ? 0 : this.#mismatches + 1;
    if (surplus > 0) await removeSurplus(this.#client, migration, shards);
    if (this.#mismatches === 3) for (const shard of shards) await shard.save(this.#client, START);
    if (this.#mismatches > 5) {
      const problem = `"${migration.target}" holds ${surplus > 0 ? "more" : "fewer"} documents than "${migration.source}", even after a second copy.`;
      const remedy = "Look for another writer to it, or for one id stored under two routing values.";
      throw new Fault("spec", "CopyDiffers", `${problem} ${remedy}`);
    }
    return surplus === 0;
  }

  async #promote(shards: ShardProgress[]): Promise<void> {
    const [client, copier, { migration, maxWriteBlock: limit }] = [this.#client, this.#copier, this.#task.plan];
    await setOnTarget(client, migration, { "index.gc_deletes": migration.gcDeletes });
    // Elasticsearch flushes when it blocks, which is quick after this.
    await client.api.indices.flush({ index: migration.source });
    for (let [last, took] = [Infinity, Number.MAX_VALUE / 2]; took < SHRINKING * last;) {
      const began = performance.now();
      // Refreshing now shortens the refresh under the block.
      await Promise.all([copier.catchUp(client, shards), refresh(client, migration.target).catch(() => undefined)]);
      [last, took] = [took, performance.now() - began];
    }

    using unabortable = this.#connect();
    const clientUntil = (deadline: number): SearchClient =>
      this.#connect(AbortSignal.any([this.#context.signal, AbortSignal.timeout(Math.max(0, deadline - Date.now()))]));
    try {
      await cutOver({ copier, shards, limit, unabortable, clientUntil });
    } catch (error) {
      // The swap may have happened, and only its reply been lost.
      if (!(await this.#isWanted())) return;
      this.#notBefore = Date.now() + RETRY_DELAY_FACTOR * Math.max(limit, IDLE_MS);
      throw error;
    }
  }

  [Symbol.dispose](): void {
    this.#client[Symbol.dispose]();
  }
}

export async function runMigrationWorker(task: Task<MigrationPlan>, context: WorkerContext): Promise<void> {
  using pod = new MigrationPod(task, context);
  await retry((onProgress) => pod.attempt(onProgress), context.report, context.signal);
}
