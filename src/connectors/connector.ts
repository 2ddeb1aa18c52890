// What the kinds know of a connector. Every process loads every `connector.ts` and its schemas, so those import no
// library but zod; each method loads the code behind it with `import()`.
import type { z } from "zod";
import type { ReadSecret } from "../api/connection.ts";
import type { Reset } from "../api/requests.ts";
import type { Target } from "../api/target.ts";
import type { Timeouts } from "../core/servers.ts";
import type { Lineage } from "../elasticsearch/lineage.ts";
import type { OutputWriter } from "../engine/output-writer.ts";
import type { Render } from "../engine/outputs.ts";
import type { FileStore } from "../files/store.ts";
import type {
  ClientContext,
  MessageReader,
  SavedCursors,
  ScanContext,
  StreamContext,
  StreamSource,
} from "./streams/ports.ts";
import type { SourcePreview } from "./streams/preview.ts";

/** All that Tributary can do with one outside system. `registry.ts` lists the connectors. */
/* eslint-disable @typescript-eslint/no-explicit-any -- The name of a variant, not the compiler, pairs it with its spec. */
export interface Connector {
  connection?: ConnectionType<string, any>;
  source?: SourceType;
  output?: OutputType<string, any>;
}
/* eslint-enable @typescript-eslint/no-explicit-any */

/** One of the alternatives in a manifest, of which a user sets exactly one. */
export interface Variant<Name extends string = string, Spec = unknown> {
  /** The field that selects it, such as `kafka`. */
  name: Name;
  /** What that field holds. It becomes part of the CRD, and its descriptions become the field reference. */
  schema: z.ZodType<Spec>;
}

/** A field of a Connection's `spec`. */
export interface ConnectionType<Name extends string = string, Endpoint = { name: string }> extends Variant<
  Name,
  Omit<Endpoint, "name">
> {
  /**
   * Set if only `tributary run` may use it, because it reaches into the machine that it runs on. Under the operator such
   * a Connection is never probed, and both it and any sync that names it stall as InvalidSpec.
   */
  isLocalOnly?: boolean;
  /** Gives a function that throws InvalidSpec for what the schema cannot express. That function asks no server. */
  loadCheck?(): Promise<(endpoint: Endpoint) => unknown>;
  /**
   * Called on each pass over the Connection. It uses the client and credentials that a worker would, and throws a Fault
   * if they do not work. A probe that cannot try the credentials returns a sentence that says what it did find.
   */
  probe(endpoint: Endpoint, readSecret: ReadSecret, timeouts: Timeouts): Promise<string | undefined> | Promise<void>;
  /** Set if it holds files. It is called by each worker or pass that lists, reads or writes them, which disposes of it. */
  store?(endpoint: Endpoint, readSecret: ReadSecret, timeouts: Timeouts): Promise<FileStore>;
}

/** The name of the Connection that a spec refers to, for each type of Connection that it needs. */
type ConnectionNames<Endpoints> = Record<keyof Endpoints, string | undefined>;

/**
 * A field of a StreamIngest's `spec.source`. `Endpoints` are the Connections that it uses, by their types. `Plan` is its
 * spec as the planner's `resolve` completes it.
 */
export interface SourceType<
  Name extends string = string,
  Spec = object,
  Endpoints = object,
  Plan = Spec,
> extends Variant<Name, Spec> {
  /** Set if only so many pods can share the stream, whatever `spec.replicas` says. */
  maxReplicas?: number;
  /** Set if its MessageReader has `scan`, so that `tributary verify` can compare it with the index. */
  canScan?: boolean;
  /** Set if senders push to it. The pods then get a Service on this port, batches wait less, and bad records never stall it. */
  portOf?(spec: Spec): number;
  /** Called on each pass over the sync, which watches and resolves these Connections. */
  connections(spec: Spec): ConnectionNames<Endpoints>;
  /** Called once by each process that checks or runs a StreamIngest, whatever its source, so it must load no client library. */
  loadPlanner?(): Promise<SourcePlanner<Spec, Endpoints, Plan>>;
  /** Called once when a worker starts. The source connects when it is first read. */
  open(plan: Plan, endpoints: Endpoints, context: StreamContext): Promise<StreamSource>;
  /** Called once by the job that replays dead letters, and by `tributary verify`. It connects on first use. */
  openReader(plan: Plan, endpoints: Endpoints, context: ScanContext): Promise<MessageReader>;

  /** Called by `tributary preview`. Without it, only a sample of JSON lines can be previewed. */
  loadPreview?(): Promise<SourcePreview<Spec, Endpoints, Plan>>;

  /** Called on each pass once there is a checkpoint, and also while no pod runs. If it throws, the lag is unknown. */
  lag?(plan: Plan, endpoints: Endpoints, context: ClientContext, saved: SavedCursors): Promise<SourceProgress>;
  /** Called on each pass while no pod runs. Pods that run report the same number as their checkpoints' `backlog`. */
  backlog?(plan: Plan, endpoints: Endpoints, context: ClientContext): Promise<number>;
  /** Called on each pass, for a source that has a cursor to show but no lag. */
  shownCursors?(saved: SavedCursors): SourceProgress["cursors"];

  /** Says what a reset would do, or throws a refusal. A source has it if, and only if, its StreamSource has `rewind`. */
  describeReset?(spec: Spec, reset: Reset): string;
  /** What a trigger does. A source has it if, and only if, its StreamSource has `pollNow`. */
  triggerDescription?: string;
  /** What happens when the checkpoint is lost, for the Event, if the source does not then read everything again. */
  stateLossDescription?: string;
}

/** The part of a source that needs no server. */
export interface SourcePlanner<Spec = object, Endpoints = object, Plan = Spec> {
  /** Throws InvalidSpec for a field below `path`. It is called with the spec's target, and again once that is resolved. */
  check?(spec: Spec, target: Target, path: string): void;
  /** Called after `check`. Without it, each message is a new document unless the target has an `idExpression`. */
  keysOf?(spec: Spec, target: Target): SourceKeys;
  /** Called on each pass. It gives what the workers get, as JSON, or throws if the Connections do not suit the spec. */
  resolve?(
    spec: Spec,
    endpoints: Endpoints,
    sync: { installation: string; namespace: string; name: string; target: Target },
  ): Plan;
}

/** How a source's messages relate to documents. */
export interface SourceKeys {
  /** Whether the source takes documents' ids from the messages' content. */
  givesIds?: boolean;
  /** Whether a later message may replace or delete an earlier one's document. */
  hasUpdates?: boolean;
  /** Whether the messages are a database's change events, each with whole columns. */
  isChangeLog?: boolean;
  /** What to suggest in place of an index or routing that could change for one key. The default is `meta.key`. */
  stableFields?: string;
}

export interface SourceProgress {
  lag?: number;
  partitions?: number;
  cursors?: { name: string; value?: string; lag?: number }[];
}

/** A field of an entry of `spec.outputs`. `Endpoints` are the Connections that it uses, by their types. */
export interface OutputType<Name extends string = string, Spec = unknown, Endpoints = object> extends Variant<
  Name,
  Spec
> {
  /** What holds where the user sets neither `required` nor `includeLoads`. Both are otherwise true. */
  defaults?: { required?: boolean; includeLoads?: boolean };
  /** Set if it keeps the latest value for each id. It then gets every delete that `when` cannot judge. */
  isKeyed?: boolean;
  /** Called on each pass over the sync, which watches and resolves these Connections. */
  connections(spec: Spec): ConnectionNames<Endpoints>;
  /** Set if it writes to a file store. It gives the name of that Connection, which may be of any type that has one. */
  storeOf?(spec: Spec): string;
  /** Called once by each process that checks or runs a sync, whatever its outputs, so it must load no client library. */
  loadCompiler(): Promise<Compiler<Spec>>;
  /** Called once when a worker starts. The writer connects on first use, so that an outage does not stop the start. */
  open(spec: Spec, endpoints: Endpoints, context: OutputContext): Promise<OutputWriter>;
}

/**
 * Gives the function that turns a document into what an output's writer sends. It is called to check the spec, and again
 * when a worker starts. It asks no server, and throws InvalidSpec for a field below `path`.
 */
type Compiler<Spec> = (spec: Spec, path: string) => Render;

export interface OutputContext extends ClientContext {
  /** The output's own name, and whether the sync waits for it. */
  name: string;
  required: boolean;
  /** Opens the store that the output's `storeOf` names. */
  openStore?: () => Promise<FileStore>;
  /** The claim that records are being delivered under. It is another object in each attempt. */
  claim: () => { targets: Map<string, Lineage>; confirm(): Promise<void> };
}
