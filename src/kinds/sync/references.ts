// Resolves the Connections, EsIndexes and targets that a spec refers to.
import { z } from "zod";
import { readyCondition } from "../../api/conditions.ts";
import { type ReadSecret, secretsIn } from "../../api/connection.ts";
import type { Kind, Resource } from "../../api/resource.ts";
import type { Target, TargetSpec } from "../../api/target.ts";
import { validated } from "../../api/validate.ts";
import type { Endpoints } from "../../connectors/registry.ts";
import { Fault, invalidSpec, isBlamedOn } from "../../core/fault.ts";
import type { Document } from "../../core/json.ts";
import { isReservedIndex } from "../../core/reserved.ts";
import type { SearchEndpoint } from "../../elasticsearch/endpoint.ts";
import { Field } from "../../transforms/field.ts";
import { connectionKind } from "../connection/schema.ts";
import { aliasOf, datedPatterns, type EsIndex, esIndexKind } from "../es-index/schema.ts";

/** One namespace's resources, from a cluster or from files. */
export interface Namespace {
  installation: string;
  find(kind: Kind, name: string): Resource<unknown, unknown> | undefined;
  /** Every resource, valid or not. Absent where no index will be created. */
  all?(): Resource<unknown, unknown>[];
  readSecret: ReadSecret;
  /** Set where nothing will be written, so that an EsIndex need not be ready. */
  onlyReads?: boolean;
  /** Set for an output's Connection, whose outage need not stop the sync from starting. */
  mayBeDown?: boolean;
  /** Set for manifests on disk, whose work is done by one process on the user's own machine. */
  isLocal?: boolean;
}

export function secretNotFound(name: string, key: string): Fault {
  const message = `Secret "${name}" with the key "${key}" is not in this namespace. Create it.`;
  return new Fault("environment", "SecretNotFound", message);
}

function referenced<Spec, Status>(
  namespace: Namespace,
  kind: Kind<Spec, Status>,
  name: string,
  path: string,
): Resource<Spec, Status> {
  const resource = namespace.find(kind, name);
  const subject = `${path}: ${kind.kind} "${name}"`;
  if (!resource) throw new Fault("environment", "ReferenceNotFound", `${subject} is not in this namespace. Create it.`);
  try {
    return validated(kind, resource);
  } catch (error) {
    if (!isBlamedOn("spec", error)) throw error;
    throw new Fault("environment", "ReferenceNotReady", `${subject} is invalid. ${error.message}`);
  }
}

/** Also checks the Connection's Secrets, without which a pod would hang with no word of why. */
export async function resolveEndpoint<Type extends keyof Endpoints>(
  namespace: Namespace,
  type: Type,
  name: string,
  path: string,
): Promise<Endpoints[Type]> {
  // Under `tributary run`, a Connection that has failed its probe has used up the wait, so its users fail at once.
  const probed = namespace.isLocal && !namespace.mayBeDown ? namespace.find(connectionKind, name) : undefined;
  const ready = probed && readyCondition(probed);
  if (ready?.status === "False") throw new Fault("environment", "ReferenceNotReady", ready.message);
  const settings = referenced(namespace, connectionKind, name, path).spec[type];
  if (!settings) throw invalidSpec(path, `Connection "${name}" is not of the type ${type}.`);
  await Promise.all(secretsIn(settings).map(namespace.readSecret));
  return { ...settings, name } as Endpoints[Type];
}

export function isWritable(index: EsIndex): boolean {
  const [ready, { index: serving, migration, leanLoad }] = [readyCondition(index), index.status ?? {}];
  if (!serving) return false;
  // Syncs write only through an alias, which an adopted index may not have yet.
  if (migration) return serving !== migration.alias;
  // It is not Ready during a lean load, which its sync must go on with.
  const isLoading = leanLoad !== undefined && (ready?.reason === "Loading" || ready?.reason === "IndexRed");
  const isServing = ready?.reason === "BreakingChange" || ready?.reason === "HiveTableNotReady";
  return ready?.status === "True" || isServing || isLoading;
}

/** Waits until the EsIndex owns its index and has applied its latest mappings, or needs a migration to. */
export function resolveIndex(namespace: Namespace, name: string, path: string): EsIndex {
  const index = referenced(namespace, esIndexKind, name, path);
  if (namespace.onlyReads) return index;
  const ready = readyCondition(index);
  const isCurrent = ready !== undefined && ready.observedGeneration === index.metadata.generation;
  if (isCurrent && isWritable(index)) return index;
  const cause = isCurrent ? ` ${ready.message}` : "";
  throw new Fault("environment", "ReferenceNotReady", `${path}: EsIndex "${name}" is not ready.${cause}`);
}

/** As much of any resource's spec as says whether it writes vectors, and where. */
const embeddingSync = z.object({
  transforms: z.array(z.object({ embed: z.unknown().optional() })),
  target: z.object({ indexRef: z.string().optional() }).optional(),
  outputs: z.array(z.object({ index: z.object({ indexRef: z.string().optional() }).optional() })).default([]),
});

/** The same EsIndex, with `holdsVectors` set if a sync of the namespace embeds into it. */
export function withVectorUse(index: EsIndex, namespace: Namespace): EsIndex {
  const holdsVectors = namespace.all?.().some(({ spec }) => {
    if (!Object.hasOwn(Object(spec) as object, "transforms")) return false;
    const { transforms = [], target, outputs = [] } = embeddingSync.safeParse(spec).data ?? {};
    const targets = [target, ...outputs.map((output) => output.index)];
    return transforms.some(({ embed }) => embed) && targets.some((each) => each?.indexRef === index.metadata.name);
  });
  return holdsVectors ? { ...index, holdsVectors } : index;
}

export function checkTarget({ index, deleteWhen, action }: TargetSpec, path: string): void {
  if (index && isReservedIndex(index)) throw invalidSpec(`${path}.index`, `"${index}" is Tributary's own.`);
  if (deleteWhen && action === "Create") throw invalidSpec(`${path}.deleteWhen`, "cannot be used with action: Create.");
}

/** The server reads a number as milliseconds, unless the mapping says otherwise. */
function timeFormats({ spec: { mappings } }: EsIndex, field: string): string[] {
  const path = `properties.${field.replaceAll(".", ".properties.")}.format`;
  const format = new Field(path).get((mappings ?? {}) as Document);
  return ["ISO8601", typeof format === "string" && format.includes("epoch_second") ? "UNIX" : "UNIX_MS"];
}

function intoEsIndex(target: TargetSpec, index: EsIndex, path: string): Target {
  const { dated, dataStream } = index.spec;
  const name = aliasOf(index);
  if (dated) {
    return {
      ...target,
      indexRef: undefined,
      allowedIndices: datedPatterns(name),
      dated: { ...dated, name, formats: timeFormats(index, dated.field) },
    };
  }
  const { when } = index.spec.leanLoads;
  if (!dataStream) return { ...target, index: name, createIndex: false, ...(when !== "Large" && { leanLoads: when }) };
  if (target.deleteWhen ?? target.action === "Upsert") {
    throw invalidSpec(path, `"${name}" is a data stream, whose documents cannot be merged or deleted.`);
  }
  return { ...target, indexRef: undefined, index: name, createIndex: false, action: "Create" };
}

export async function resolveTarget(
  target: TargetSpec,
  namespace: Namespace,
  path: string,
): Promise<{ target: Target; search: SearchEndpoint }> {
  const index = target.indexRef ? resolveIndex(namespace, target.indexRef, `${path}.indexRef`) : undefined;
  const connection = index?.spec.connection ?? target.connection ?? "";
  return {
    search: await resolveEndpoint(namespace, "elasticsearch", connection, `${path}.connection`),
    target: index ? intoEsIndex(target, index, path) : target,
  };
}
