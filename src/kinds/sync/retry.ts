import { diagnose } from "../../core/fault.ts";
import { backoff, sleep } from "../../core/time.ts";
import type { Report } from "../host.ts";

/** How long a worker lets a server stay silent. A large bulk on a busy cluster can take most of it. */
export const WORKER_TIMEOUT_MS = 120_000;

/** How long a worker that was told to stop may take to finish what it has begun. */
export const GRACE_MS = 10_000;

/** How long it then waits for a server while it cleans up. A pod is killed 30 seconds after it was told to stop. */
export const CLEAN_UP_MS = 15_000;

/** Reasons that the next attempt usually clears, so they are reported only if they persist. */
const ROUTINE = new Set(["ClaimLost", "Reassigning"]);

/**
 * Runs an attempt until it succeeds. Each starts from the stored checkpoint, so one loop recovers from any fault,
 * even the spec's: a mapping or a file can be put right with no edit.
 */
export async function retry(
  attempt: (onProgress: () => void) => Promise<void>,
  report: Report,
  signal: AbortSignal,
): Promise<void> {
  let failures = 0;
  const onProgress = (): void => {
    failures = 0;
    report(undefined);
  };
  for (;;) {
    try {
      await attempt(onProgress);
      return onProgress();
    } catch (error) {
      signal.throwIfAborted();
      const fault = diagnose(error);
      if (fault.reason === "Superseded") throw error;
      if (!ROUTINE.has(fault.reason) || failures > 2) report(fault);
      await sleep(backoff(++failures), signal);
    }
  }
}
