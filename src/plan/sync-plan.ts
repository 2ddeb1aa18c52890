import type { Endpoint } from "../api/connection.ts";
import { aliasOf } from "../api/es-index.ts";
import { identityOf, type Resource } from "../api/resource.ts";
import type { SyncSpec } from "../api/sync.ts";
import { invalidSpec } from "../core/fault.ts";
import { isReservedIndex } from "../core/reserved.ts";
import { compileChanges } from "../engine/addressing.ts";
import { type Namespace, resolveEndpoint, resolveIndex } from "./references.ts";

/** A sync with its references resolved: all that a worker needs, as JSON. It names Secrets and holds none. */
export interface SyncPlan extends Pick<SyncSpec, "transforms" | "target" | "onError" | "maxFailedPercent" | "batch"> {
  identity: string;
  search: Endpoint<"elasticsearch">;
}

export function checkSync({ transforms, target }: SyncSpec): void {
  compileChanges(transforms, target);
  if (target.index && isReservedIndex(target.index)) {
    throw invalidSpec("spec.target.index", `"${target.index}" is Tributary's own.`);
  }
  if (target.deleteWhen && target.action === "Create") {
    throw invalidSpec("spec.target.deleteWhen", "cannot be used with action: Create.");
  }
}

export async function resolveSyncPlan(sync: Resource<SyncSpec, unknown>, namespace: Namespace): Promise<SyncPlan> {
  const { transforms, target, onError, maxFailedPercent, batch } = sync.spec;
  const index = target.indexRef ? resolveIndex(namespace, target.indexRef, "spec.target.indexRef") : undefined;
  const search = await resolveEndpoint(
    namespace,
    "elasticsearch",
    index?.spec.connection ?? target.connection ?? "",
    "spec.target.connection",
  );
  return {
    identity: identityOf(namespace.installation, sync),
    search,
    target: index ? { ...target, index: aliasOf(index), createIndex: false } : target,
    transforms,
    onError,
    maxFailedPercent,
    batch,
  };
}
