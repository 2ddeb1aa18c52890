import type { Counters } from "../../api/sync.ts";
import { indicesOf, type Target } from "../../api/target.ts";
import { diagnose } from "../../core/fault.ts";
import { backoff, delayed, sleep } from "../../core/time.ts";
import { amountOf } from "../../core/units.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { IndexSink } from "../../elasticsearch/index-sink.ts";
import { TargetIndices } from "../../elasticsearch/target-indices.ts";
import { NOTHING_COUNTED } from "../../engine/counters.ts";
import type { Delivery, Growth } from "../../engine/deliver.ts";
import { FailurePolicy, STALL_DEAD_LETTER } from "../../engine/failure-policy.ts";
import { Outputs } from "../../engine/outputs.ts";
import type { Claim, Sink } from "../../engine/ports.ts";
import { Throttle } from "../../engine/throttle.ts";
import type { UnitClaim } from "../../state/claim.ts";
import { DeadLetterStore } from "../../state/dead-letter-store.ts";
import { Tombstones } from "../../state/tombstones.ts";
import { forgetAnswers, servicesOf } from "../../transforms/inputs.ts";
import type { WorkerContext } from "../host.ts";
import { LeanLoader } from "./lean-loader.ts";
import { compileOutput, openOutput } from "./outputs.ts";
import type { SyncPlan } from "./plan.ts";
import { GRACE_MS } from "./retry.ts";

const OUTPUT_TIMEOUT_MS = 30_000;

type HeldClaim<Position> = Claim<Position> &
  Pick<UnitClaim<Position>, "targets" | "confirm"> & {
    /** How many pods are at work, where the plan does not say. */
    pods?: number;
  };

const NO_SINK: Sink = {
  sequential: false,
  write: (changes) => Promise.resolve({ written: [...changes].length, superseded: 0, rejections: [] }),
};

/** Where one pod's records go: the target, the outputs and the dead letters. */
export class Destinations implements AsyncDisposable {
  readonly leanLoad: LeanLoader;
  readonly #plan: SyncPlan & { parallelism?: number };
  readonly #search: SearchClient;
  readonly #throttle: Throttle;
  #outputs!: Outputs;
  #claim!: HeldClaim<never>;

  private constructor(plan: SyncPlan, search: SearchClient, worker: WorkerContext) {
    this.leanLoad = new LeanLoader(plan, search, worker);
    this.#throttle = new Throttle(plan.maxRecordsPerSecond, worker.signal);
    this.#plan = plan;
    this.#search = search;
  }

  static async open(plan: SyncPlan, search: SearchClient, worker: WorkerContext): Promise<Destinations> {
    const { readSecret, report, signal } = worker;
    const destinations = new Destinations(plan, search, worker);
    const timeouts = { timeout: OUTPUT_TIMEOUT_MS, signal: delayed(signal, GRACE_MS) };
    const context = { identity: plan.identity, readSecret, timeouts, claim: () => destinations.#claim };
    const outputs = await Array.fromAsync(plan.outputs, (output, position) =>
      openOutput(output, compileOutput(output, position, plan.idsRepeat), context),
    );
    destinations.#outputs = new Outputs(outputs, {
      policy: () => new FailurePolicy(plan, NOTHING_COUNTED),
      async waitOut(fault, failures) {
        signal.throwIfAborted();
        report(diagnose(fault));
        await sleep(backoff(failures), signal);
        await destinations.#claim.confirm();
      },
    });
    return destinations;
  }

  /** The engine's parts for one claim. `history` is what the whole load has counted so far. */
  deliveryFor<Position, Part>(
    claim: HeldClaim<Position>,
    options: { history: Counters; target?: Target; beforeSend?: () => Promise<unknown> } & Pick<
      Delivery<Position, Part>,
      "toChange" | "onCheckpoint"
    >,
  ): Delivery<Position, Part> {
    const { history, target = this.#plan.target, beforeSend, ...given } = options;
    const [plan, search] = [this.#plan, this.#search];
    const deadLetters = new DeadLetterStore(search, plan.identity, plan);
    const indices = new TargetIndices(search, target, { known: claim.targets, identity: plan.identity });
    async function mayBeSent(): Promise<void> {
      await beforeSend?.();
      await claim.confirm();
    }
    const sink = indicesOf(target)
      ? new IndexSink(search, target, indices, mayBeSent, amountOf(plan.batch.maxBytes))
      : NO_SINK;
    const { split, prepare } = given.toChange as Pick<Growth<Part>, "split" | "prepare">;
    const services = servicesOf(plan.transforms);
    // This may begin a new load, whose documents must be no older than its start.
    forgetAnswers(plan.transforms);
    let stallCleared: Promise<void> | undefined;
    this.#claim = claim;
    return {
      ...given,
      growth: (split ?? prepare) && { split, prepare, maxBytes: amountOf(plan.batch.maxBytes), signal: search.signal },
      sink: plan.notesDeletes ? new Tombstones(search, plan.identity).recording(sink) : sink,
      outputs: this.#outputs,
      storeDeadLetters: (rejected) => deadLetters.store(rejected),
      clearStall: () => (stallCleared ??= deadLetters.withdraw([STALL_DEAD_LETTER])),
      policy: new FailurePolicy(plan, history),
      concurrency: plan.batch.concurrency,
      admit: (records) => {
        const pods = claim.pods ?? plan.parallelism ?? 1;
        for (const service of services) service.pods = pods;
        return this.#throttle.admit(records, pods);
      },
      takeStepCounts: () => services.map((service) => ({ ...NOTHING_COUNTED, ...service.takeCounts?.() })),
      claim,
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([this.#outputs, this.leanLoad].map((each) => each[Symbol.asyncDispose]()));
  }
}
