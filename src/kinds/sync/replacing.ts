// What the syncs that have `mode: Replace` share.
import type { Resource } from "../../api/resource.ts";
import type { Counters } from "../../api/sync.ts";
import { digest } from "../../core/digest.ts";
import { invalidSpec } from "../../core/fault.ts";
import type { Replaced } from "../es-index/replacement.ts";
import { isSeries } from "../es-index/schema.ts";
import { type Namespace, resolveIndex, withVectorUse } from "./references.ts";

const MAX_REJECTED_PERCENT = 1;

interface Replaceable {
  mode?: string;
  indexRef?: string;
}

export function checkReplace({ mode, indexRef }: Replaceable): void {
  if (mode === "Replace" && !indexRef) {
    throw invalidSpec("spec.target.mode", "Replace needs indexRef, since it swaps an EsIndex's alias.");
  }
}

/** As much of any resource's spec as says whether it replaces an index. */
interface AnySpec {
  suspend?: boolean;
  target?: Replaceable;
}

/** Both are refused, since nothing says which of the two was meant. */
function refuseSecondReplacer(sync: Resource<unknown, unknown>, indexRef: string, namespace: Namespace): void {
  const other = namespace.all?.().find(({ kind, metadata, spec }) => {
    const { suspend, target } = Object(spec) as AnySpec;
    const isSelf = kind === sync.kind && metadata.name === sync.metadata.name;
    const isActive = !suspend && !metadata.deletionTimestamp;
    return !isSelf && isActive && target?.mode === "Replace" && target.indexRef === indexRef;
  });
  if (!other) return;
  const problem = `${other.kind} "${other.metadata.name}" also replaces EsIndex "${indexRef}", and each would drop the other's documents.`;
  throw invalidSpec("spec.target.mode", `${problem} Give each its own EsIndex, or suspend or delete one.`);
}

/** The target's EsIndex, under `mode: Replace`. */
export function replacedIndex(
  sync: Resource<{ target: Replaceable }, unknown>,
  namespace: Namespace,
): Replaced | undefined {
  const { mode, indexRef = "" } = sync.spec.target;
  if (mode !== "Replace") return undefined;
  if (!namespace.onlyReads) refuseSecondReplacer(sync, indexRef, namespace);
  const index = withVectorUse(resolveIndex(namespace, indexRef, "spec.target.indexRef"), namespace);
  if (isSeries(index)) throw invalidSpec("spec.target.mode", "Replace cannot swap dated indices or a data stream.");
  const { apiVersion, kind, metadata, spec, holdsVectors } = index;
  return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace }, spec, holdsVectors };
}

export const declarationOf = ({ spec }: Replaced): string => digest([spec.mappings, spec.settings]);

/** Whether a load has rejected so many records that it is swapped in only with approval. */
export const needsApproval = ({ read, filtered, deadLettered }: Counters): boolean =>
  100 * deadLettered > MAX_REJECTED_PERCENT * (read - filtered);
