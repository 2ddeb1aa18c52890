// What a step that waits needs of the process that runs it, and offers it.
import type { ReadSecret } from "../../api/connection.ts";
import type { TransformSpec } from "../../api/transforms.ts";
import type { Timeouts } from "../../core/servers.ts";
import type { SearchEndpoint } from "../../elasticsearch/endpoint.ts";
import type { Service } from "../../transforms/waiting.ts";
import type { Report } from "../host.ts";
import type { StoreEndpoint } from "./endpoints.ts";
import type { Namespace } from "./references.ts";

/** What a process that runs steps has to offer them. */
export interface StepContext {
  /** A worker's and a replay's mode is `write`. Under the others nothing may be stored. */
  mode: "write" | "verify" | "preview";
  identity: string;
  /** Resolves the cluster that holds the sync's state. */
  stateCluster(): Promise<SearchEndpoint>;
  /** How many pods share the work, as far as the plan says. */
  pods: number;
  readSecret: ReadSecret;
  /** Its signal aborts once the work is over, and at the latest GRACE_MS after the process is told to stop. */
  timeouts: Timeouts & { signal: AbortSignal };
  /** For a fault that a service waits out. The next checkpoint clears it. */
  report: Report;
}

export interface ServiceType {
  /** Resolves the step's Connection, for the plan. `path` is the operation's. */
  resolve(step: TransformSpec, path: string, namespace: Namespace): Promise<StoreEndpoint>;
  /** Called before any record is read. A worker calls it again until it succeeds. */
  open(step: TransformSpec, path: string, endpoint: StoreEndpoint, context: StepContext): Promise<Service>;
}
