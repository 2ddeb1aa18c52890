import { faultOutcome, type Outcome } from "../../api/conditions.ts";
import type { Load } from "../../api/sync.ts";
import type { SourceProgress, SourceType } from "../../connectors/connector.ts";
import { sourceTypes } from "../../connectors/registry.ts";
import type { ClientContext } from "../../connectors/streams/ports.ts";
import type { Diagnosis } from "../../core/fault.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import type { ReconcilerOf } from "../descriptor.ts";
import type { Host } from "../host.ts";
import { deletedAmong } from "../sync/differences.ts";
import { connectionsOf } from "../sync/endpoints.ts";
import { describeLoad, lossMessage } from "../sync/loads.ts";
import { destinationsOf, endpointsOf, resolveStateCluster } from "../sync/plan.ts";
import { reconcileSync, type SyncSteps } from "../sync/reconcile.ts";
import { withThroughput } from "../sync/throughput.ts";
import { describeRequest } from "./describe-request.ts";
import { resolveStreamPlan, type StreamPlan } from "./plan.ts";
import type { StreamIngest, streamIngestKind, StreamIngestStatus } from "./schema.ts";
import { type StreamState, StreamStore } from "./state.ts";

const PROGRESS_INTERVAL_MS = 3000;
const LAG_UNKNOWN = { lag: undefined, partitions: undefined, cursors: undefined, throughput: undefined };
const STARTING = { state: "working", reason: "Starting", message: "Connecting to the source." } as const;
const NO_REPLICAS = {
  state: "ready",
  reason: "ScaledToZero",
  message: "spec.replicas is 0. The position is kept.",
} as const;

/** The lag grows while no pod runs, and an autoscaler may be watching it. */
function idleInterval({ spec }: StreamIngest): number | undefined {
  const type = sourceTypes.findIn(spec.source)?.type;
  return type?.lag || type?.backlog ? 15_000 : undefined;
}

const contextOf = ({ identity }: StreamPlan, { namespace, timeouts }: Host): ClientContext => ({
  identity,
  readSecret: namespace.readSecret,
  timeouts,
});

interface StreamObservation extends SourceProgress {
  state?: StreamState;
}

async function observeStream(
  plan: StreamPlan,
  search: SearchClient,
  context: ClientContext,
): Promise<StreamObservation> {
  const state = (await new StreamStore(search, plan.identity).get())?.value;
  if (!state) return {};
  const { type, spec } = sourceTypes.chosenIn(plan.source);
  // The workers report what is wrong with the source's servers.
  const lag = await type.lag?.(spec, plan.endpoints, context, state.cursors).catch(() => undefined);
  return { state, cursors: type.shownCursors?.(state.cursors), ...lag };
}

/** What waits in the source of a sync that has no pods. */
async function idleProgress(plan: StreamPlan, context: ClientContext): Promise<SourceProgress> {
  const { type, spec } = sourceTypes.chosenIn(plan.source);
  if (type.backlog) return { lag: await type.backlog(spec, plan.endpoints, context) };
  using search = new SearchClient(plan.search, context.readSecret, context.timeouts);
  const { lag, partitions, cursors } = await observeStream(plan, search, context);
  return { lag, partitions, cursors };
}

/** What a new load means for this source, where that is not reading everything again. */
function consequenceOf(type: SourceType, cause: Load["cause"]): string | undefined {
  if (type.describeReset) return cause === "StateLost" ? type.stateLossDescription : undefined;
  return cause === "TargetReplaced" || cause === "TargetRestored"
    ? "What was received before cannot be read again"
    : "Counting afresh";
}

interface StreamStatusInput {
  fault: Diagnosis | undefined;
  /** Whether a worker with this plan has made a checkpoint. */
  isRunning: boolean;
  previous: Partial<StreamIngestStatus> | undefined;
}

function streamOutcome(
  plan: StreamPlan,
  { state, ...progress }: StreamObservation,
  { fault, isRunning, previous }: StreamStatusInput,
): Outcome<StreamIngestStatus> {
  if (!state) return fault ? faultOutcome(fault) : STARTING;

  const [{ type }, { counters, note, backlog }] = [sourceTypes.chosenIn(plan.source), state];
  const { load, events } = describeLoad(state.load, previous?.load, (cause) => consequenceOf(type, cause));
  if (note && note !== previous?.note) {
    events.push({ type: "Warning", reason: "SourceChanged", message: note, repeats: true });
  }
  // A queue's length is as old as the last checkpoint.
  const lag = progress.lag ?? (type.backlog && isRunning && !fault ? backlog : undefined);
  const deletedIndices = deletedAmong(Object.entries(state.targets).map(([name, [lineage]]) => [name, lineage]));
  const status = { ...LAG_UNKNOWN, ...progress, lag, counters, load, deletedIndices, note };

  const flowing = {
    state: "ready",
    reason: "Flowing",
    message: `Following the stream.${lossMessage(counters)}`,
  } as const;
  return { ...(fault ? faultOutcome(fault) : isRunning ? flowing : STARTING), status, events };
}

const steps: SyncSteps<StreamIngest, StreamPlan, StreamIngestStatus> = {
  async whileSuspended(ingest, host) {
    // A sync may be suspended because its servers are down, so a fault only leaves the lag unknown.
    const lag = await host
      .check()
      .then(() => resolveStreamPlan(ingest, host.namespace))
      .then((plan) => idleProgress(plan, contextOf(plan, host)))
      .catch(() => ({}));
    return { status: { ...LAG_UNKNOWN, ...lag, ...host.workers.scale }, requeueAfter: idleInterval(ingest) };
  },
  resolveStateCluster,
  resolve: resolveStreamPlan,
  targetOf: ({ target }) => target,
  endpointsOf: (plan) => [plan.endpoints, ...endpointsOf(plan)],
  describeRequest,
  readProgress: async ({ identity }, search) => (await new StreamStore(search, identity).get()) && {},

  async observe({ sync: ingest, plan, host, search, pending, workload }) {
    const { type, spec } = sourceTypes.chosenIn(ingest.spec.source);
    const [{ workers }, context, previous] = [host, contextOf(plan, host), ingest.status];
    const { isRunning, fault, replicas, address } = await workers.runDeployment({
      ...workload,
      replicas: Math.min(ingest.spec.replicas, type.maxReplicas ?? Infinity),
      port: type.portOf?.(spec),
      waitsForProgress: true,
    });
    const observed = await observeStream(plan, search, context);
    const outcome = withThroughput(streamOutcome(plan, observed, { fault, isRunning, previous }), previous);
    const queued = replicas === 0 && type.backlog && (await idleProgress(plan, context).catch(() => ({})));
    return {
      ...outcome,
      ...(replicas === 0 && NO_REPLICAS),
      status: { ...outcome.status, ...queued, ...workers.scale, address },
      requeueAfter: replicas === 0 && !pending.replay && !pending.purge ? idleInterval(ingest) : PROGRESS_INTERVAL_MS,
    };
  },
};

export const reconciler: ReconcilerOf<typeof streamIngestKind> = {
  references: (spec) => [...Object.values(connectionsOf(sourceTypes.findIn(spec.source))), ...destinationsOf(spec)],
  reconcile: (ingest, host) => reconcileSync(steps, ingest, host),
  unobserved: () => LAG_UNKNOWN,
};
