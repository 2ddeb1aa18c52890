import { z } from "zod";

export const GROUP = "tributary.dev";
export const VERSION = "v1alpha1";
export const API_VERSION = `${GROUP}/${VERSION}`;

export interface Metadata {
  name: string;
  namespace: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  annotations?: Record<string, string>;
}

export interface Resource<Spec, Status> {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  spec: Spec;
  status?: Partial<Status> & CommonStatus;
}

const condition = z.object({
  type: z.string().describe("Ready, Reconciling, Stalled or Degraded."),
  status: z.enum(["True", "False"]).describe("Whether the condition holds."),
  reason: z.string().describe("The cause, as one stable word."),
  message: z.string().describe("The cause and the remedy."),
  observedGeneration: z.int().optional().describe("The generation that this condition is about."),
  lastTransitionTime: z.string().describe("When `status` last changed."),
});

export const commonStatus = z.object({
  observedGeneration: z.int().optional().describe("The generation that this status is about."),
  conditions: z
    .array(condition)
    .optional()
    .describe("Ready, and Reconciling, Stalled or Degraded while they hold (kstatus)."),
  stateIndex: z
    .string()
    .optional()
    .describe("The index that holds its state, once none is left in an earlier release's."),
});

export type Condition = z.output<typeof condition>;
export type CommonStatus = z.output<typeof commonStatus>;

export interface Column {
  name: string;
  type: "string" | "integer";
  jsonPath: string;
  /** 1 shows it only with `-o wide`. */
  priority?: 1;
}

/** Everything that the CRD, the operator and the CLI know about a kind. */
export interface Kind<Spec = unknown, Status = unknown> {
  kind: string;
  plural: string;
  shortNames: string[];
  description: string;
  spec: z.ZodType<Spec>;
  status: z.ZodType<Status>;
  columns: Column[];
  /** Whether it has `/scale`, over `spec.replicas`. */
  scalable?: boolean;
  /** Set if other projects have a kind of this name, so that one in another group is no typing mistake. */
  hasCommonName?: boolean;
}

export type ResourceOf<K> = K extends Kind<infer Spec, infer Status> ? Resource<Spec, Status> : never;

/** Names a resource in stored data. Unlike a uid, it survives a re-created resource or a rebuilt cluster. */
export function identityOf(installation: string, { kind, metadata }: Resource<unknown, unknown>): string {
  return `${installation}/${metadata.namespace}/${kind}/${metadata.name}`;
}
