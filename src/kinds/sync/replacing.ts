// What the syncs that have `mode: Replace` share.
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

/** The target's EsIndex, under `mode: Replace`. */
export function replacedIndex({ mode, indexRef = "" }: Replaceable, namespace: Namespace): Replaced | undefined {
  if (mode !== "Replace") return undefined;
  const index = withVectorUse(resolveIndex(namespace, indexRef, "spec.target.indexRef"), namespace);
  if (isSeries(index)) throw invalidSpec("spec.target.mode", "Replace cannot swap dated indices or a data stream.");
  const { apiVersion, kind, metadata, spec, holdsVectors } = index;
  return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace }, spec, holdsVectors };
}

export const declarationOf = ({ spec }: Replaced): string => digest([spec.mappings, spec.settings]);

/** Whether a load has rejected so many records that it is swapped in only with approval. */
export const needsApproval = ({ read, filtered, deadLettered }: Counters): boolean =>
  100 * deadLettered > MAX_REJECTED_PERCENT * (read - filtered);
