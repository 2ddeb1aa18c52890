// Resolves the Connections that transforms name, loads what the steps need from them, and keeps that up to date.
import { createSecretKey } from "node:crypto";
import { addAbortListener } from "node:events";
import { identityOf, type Resource } from "../../api/resource.ts";
import type { StepInputStatus } from "../../api/sync.ts";
import type { TargetSpec } from "../../api/target.ts";
import type { Operation, TransformSpec } from "../../api/transforms.ts";
import { readHashKey } from "../../connectors/hash-key/connector.ts";
import type { HashKeyEndpoint } from "../../connectors/hash-key/schema.ts";
import { checkUrlPath } from "../../connectors/web/schema.ts";
import { at } from "../../core/collections.ts";
import { diagnose, Fault, messageOf } from "../../core/fault.ts";
import { log } from "../../core/log.ts";
import { delayed, pause } from "../../core/time.ts";
import { amountOf } from "../../core/units.ts";
import type { SearchEndpoint } from "../../elasticsearch/endpoint.ts";
import { resuming } from "../../transforms/hiding.ts";
import { inputOf, inputsOf, type Loaded, type StepInput } from "../../transforms/inputs.ts";
import { operationOf } from "../../transforms/transforms.ts";
import { connectionKind } from "../connection/schema.ts";
import type { Plan, Report, WorkerContext } from "../host.ts";
import type { FileVersion } from "./data-files.ts";
import { type IndexedPlan, withVectorSizes } from "./embedding/vector-sizes.ts";
import { resolveStore, type StoreEndpoint } from "./endpoints.ts";
import { type Namespace, resolveEndpoint, resolveTarget } from "./references.ts";
import { GRACE_MS, retry, WORKER_TIMEOUT_MS } from "./retry.ts";
import type { ServiceType, StepContext } from "./services.ts";

const KEY_REFRESH_MS = 10_000;

/** The steps that wait. Their code is loaded only for a sync that has one. */
const SERVICE_TYPES: Partial<Record<Operation, () => Promise<ServiceType>>> = {
  lookup: async () => (await import("./lookup.ts")).lookupService,
  embed: async () => (await import("./embedding/service.ts")).embedding,
};

function serviceTypeOf(step: TransformSpec): Promise<ServiceType> {
  const load = SERVICE_TYPES[operationOf(step) as Operation];
  if (!load) throw new Error(`The step ${operationOf(step)} has no service.`);
  return load();
}

/** The part of a plan that says how to make documents. */
export interface StepsPlan {
  transforms: TransformSpec[];
  /** The Connection of each step that names one, in the steps' order. Absent if none does. */
  stepEndpoints?: StoreEndpoint[];
}

export const connectionsOfSteps = (transforms: TransformSpec[] = []): string[] =>
  inputsOf(transforms).map(({ connection }) => connection);

async function resolveInput(input: StepInput, namespace: Namespace): Promise<StoreEndpoint> {
  const { connection, path } = input;
  if (input.kind === "service") return (await serviceTypeOf(input.spec)).resolve(input.spec, input.step, namespace);
  if (input.kind === "file") {
    const spec = Object(namespace.find(connectionKind, connection)?.spec) as object;
    if (!("http" in spec)) return resolveStore(namespace, connection, path);
    checkUrlPath(input.file.path, path.replace(/connection$/, "path"));
  }
  const type = input.kind === "file" ? "http" : input.kind;
  return { type, endpoint: await resolveEndpoint(namespace, type, connection, path) };
}

export async function resolveSteps(transforms: TransformSpec[], namespace: Namespace): Promise<StepsPlan> {
  const stepEndpoints = await Promise.all(inputsOf(transforms).map((input) => resolveInput(input, namespace)));
  return stepEndpoints.length > 0 ? { transforms, stepEndpoints } : { transforms };
}

/** One step's input. */
interface Loader extends Loaded {
  input: StepInput;
  intervalMs: number;
  version?: FileVersion;
  /** Why the last refresh failed, if it did. */
  problem?: string;
  /** Loads the content, if it is new. It throws, and keeps the old content, if it cannot. */
  refresh(): Promise<void>;
}

function loaderOf(
  input: StepInput,
  endpoint: StoreEndpoint,
  context: StepContext,
  opened: AsyncDisposableStack,
): Loader {
  const { readSecret, timeouts } = context;
  const loader: Loader = {
    input,
    content: undefined,
    intervalMs: input.kind === "file" ? amountOf(input.file.refreshInterval) : KEY_REFRESH_MS,
    async refresh() {
      if (input.kind === "service") {
        const type = await serviceTypeOf(input.spec);
        loader.content ??= opened.use(await type.open(input.spec, input.step, endpoint, context));
        return;
      }
      if (input.kind === "hashKey") {
        loader.content = createSecretKey(await readHashKey(endpoint.endpoint as HashKeyEndpoint, readSecret), "utf8");
        return;
      }
      const { fetchDataFile, unusableFile } = await import("./data-files.ts");
      const source = { ...endpoint, file: input.file, readSecret, timeouts };
      const fetched = await fetchDataFile(source, loader.version);
      if (!fetched) return;
      loader.content = await input.parse(fetched.bytes).catch((error: unknown) => {
        throw error instanceof Fault ? error : unusableFile(source, messageOf(error));
      });
      if (loader.version) log.info({ step: input.step }, "Using a new version of a data file");
      loader.version = fetched.version;
    },
  };
  return loader;
}

/** Copies of the steps that carry their inputs, which are still to be loaded. */
function withLoaders(
  { transforms, stepEndpoints = [] }: StepsPlan,
  context: StepContext,
  opened: AsyncDisposableStack,
) {
  const loaders: Loader[] = [];
  const steps = transforms.map((step, index) => {
    const input = inputOf(step, index);
    if (!input) return step;
    const loader = loaderOf(input, at(stepEndpoints, loaders.length), context, opened);
    loaders.push(loader);
    return input.carrying(loader);
  });
  return { steps, loaders };
}

async function refreshAll(loaders: Loader[]): Promise<void> {
  for (const loader of loaders) await loader.refresh();
}

/** The parts of a sync's spec that say where its state is. An export's may be with its source. */
interface Homes {
  state?: { connection: string };
  target?: TargetSpec;
  source?: { connection?: string };
}

async function stateClusterOf({ state, target, source }: Homes, namespace: Namespace): Promise<SearchEndpoint> {
  const isIndex = target !== undefined && !("path" in target);
  if (isIndex) return (await resolveTarget(target, namespace, "spec.target")).search;
  return resolveEndpoint(namespace, "elasticsearch", (state ?? source)?.connection ?? "", "spec.state.connection");
}

/**
 * For a command: the same resource, with steps that carry their inputs as they are now. Every plan made from it then
 * carries them too. The steps' connections close with `opened`.
 */
export async function withLoadedSteps<Sync extends Resource<unknown, unknown>>(
  resource: Sync,
  namespace: Namespace,
  { mode, signal }: { mode: "verify" | "preview"; signal: AbortSignal },
  opened: AsyncDisposableStack,
): Promise<Sync> {
  const spec = resource.spec as Partial<StepsPlan> & Homes;
  if (!spec.transforms) return resource;
  const reading = { ...namespace, onlyReads: true };
  const context: StepContext = {
    mode,
    identity: identityOf(namespace.installation, resource),
    stateCluster: () => stateClusterOf(spec, reading),
    pods: 1,
    readSecret: namespace.readSecret,
    timeouts: { timeout: WORKER_TIMEOUT_MS, signal },
    report: (fault) => fault && log.warn(fault, "Waiting"),
  };
  const { steps, loaders } = withLoaders(await resolveSteps(spec.transforms, reading), context, opened);
  await refreshAll(loaders);
  return { ...resource, spec: { ...spec, transforms: steps } };
}

const statusOf = ({ input, version, problem }: Loader): StepInputStatus => ({
  step: input.step,
  sha256: version?.sha256,
  problem,
});

async function keepFresh(loader: Loader, onRefresh: () => void, signal: AbortSignal): Promise<void> {
  for (await pause(loader.intervalMs, signal); !signal.aborted; await pause(loader.intervalMs, signal)) {
    const failure = await loader.refresh().then(() => undefined, diagnose);
    // eslint-disable-next-line @typescript-eslint/no-unnecessary-condition -- It can abort during the refresh.
    if (signal.aborted) return;
    if (failure && failure.message !== loader.problem) {
      const { reason, message } = failure;
      log.error({ step: loader.input.step, reason }, `Going on with the version that was loaded last. ${message}`);
    }
    loader.problem = failure?.message;
    onRefresh();
  }
}

/** For a worker: waits until the inputs are loaded, and keeps them up to date for as long as `work` runs. */
export async function withStepInputs(
  plan: Plan & Partial<StepsPlan> & IndexedPlan,
  { readSecret, report, reportInputs, signal }: WorkerContext,
  isReplay: boolean,
  work: (plan: Plan) => Promise<void> | undefined,
): Promise<void> {
  if (!plan.transforms) return work(plan);
  await using opened = new AsyncDisposableStack();
  const finished = new AbortController();
  const running = AbortSignal.any([signal, finished.signal]);
  // Only the work itself may say that all is well, since that makes its pod ready.
  const reportFault: Report = (fault) => fault && report(fault);
  const { search, parallelism = 1 } = plan as { search?: SearchEndpoint; parallelism?: number };
  const context: StepContext = {
    mode: "write",
    identity: plan.identity,
    stateCluster: () => Promise.resolve(search as SearchEndpoint),
    pods: parallelism,
    readSecret,
    // A stream that is told to stop still writes what it has received.
    timeouts: { timeout: WORKER_TIMEOUT_MS, signal: AbortSignal.any([delayed(signal, GRACE_MS), finished.signal]) },
    report: reportFault,
  };
  const { steps, loaders } = withLoaders({ ...plan, transforms: plan.transforms }, context, opened);
  // Until the work has begun, there is nothing to finish.
  using loading = new DisposableStack();
  loading.use(addAbortListener(signal, () => finished.abort(signal.reason)));
  await retry(() => refreshAll(loaders), reportFault, signal);
  loading.dispose();
  const refreshed = loaders.filter(({ input }) => input.kind !== "service");
  const onRefresh = (): void => reportInputs?.(refreshed.map(statusOf));
  if (refreshed.length > 0) onRefresh();
  const refreshing = refreshed.map((loader) => keepFresh(loader, onRefresh, running));
  const sized = steps.some(({ embed }) => embed) ? withVectorSizes(plan, steps) : {};
  const loaded: typeof plan = { ...plan, ...sized, transforms: isReplay ? resuming(steps) : steps };
  try {
    await work(loaded);
  } finally {
    finished.abort();
    await Promise.all(refreshing);
  }
}
