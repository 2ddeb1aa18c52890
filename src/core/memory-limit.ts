// The memory limit of the container that this process runs in.
import { Fault } from "./fault.ts";
import { formatBytes } from "./units.ts";

/** What Node, the code and V8's young generation take, whatever the input. */
const BASE_BYTES = 128 * 2 ** 20;

/** What the limit leaves for records. Outside a container, it is all but endless. */
export function usableMemory(limit = process.constrainedMemory() || Infinity): number {
  return Math.max(0, limit - BASE_BYTES);
}

/** Called before an allocation that cannot be made smaller, since the kernel would kill the worker with no word of why. */
export function requireMemory(what: string, bytes: number): void {
  if (bytes <= usableMemory()) return;
  const problem = `${what} of ${formatBytes(bytes)} does not fit the memory limit of ${formatBytes(process.constrainedMemory())}.`;
  throw new Fault("environment", "WorkerOutOfMemory", `${problem} Raise it to ${formatBytes(bytes + 3 * BASE_BYTES)}.`);
}
