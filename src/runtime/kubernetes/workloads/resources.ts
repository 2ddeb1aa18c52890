// The CPU and memory of a worker's container.
import type { WorkerSpec } from "../../../api/sync.ts";

type Resources = NonNullable<WorkerSpec["resources"]>;

const MIB = 2 ** 20;
const REQUESTS = { cpu: "100m", memory: "256Mi" };
const LIMIT_BYTES = 1024 * MIB;

/** A Kubernetes quantity, such as 1.5Gi, 500M or 2e9. NaN if it is none, which the API server then reports. */
function bytesIn(quantity: string | number): number {
  const [, amount, prefix = "", binary] = /^(.*?)(?:([kKMGTPE])(i)?)?$/s.exec(String(quantity)) ?? [];
  return Number(amount) * (binary ? 1024 : 1000) ** (prefix ? "KMGTPE".indexOf(prefix.toUpperCase()) + 1 : 0);
}

/** Every worker has a memory limit, so that no input can take a node's memory from its other pods. */
export function workerResources({ requests, limits }: Resources = { requests: REQUESTS }): Resources {
  if (limits?.memory !== undefined) return { requests, limits };
  // With a limit and no request, Kubernetes would reserve the whole limit.
  const memory = requests?.memory ?? REQUESTS.memory;
  const limit = Math.max(LIMIT_BYTES, 2 * bytesIn(memory) || 0);
  return { requests: { ...requests, memory }, limits: { ...limits, memory: `${Math.ceil(limit / MIB)}Mi` } };
}
