import { setTimeout } from "node:timers/promises";

export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return setTimeout(Math.max(0, milliseconds), undefined, { signal });
}

/** Like `sleep`, but an abort only ends it early. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return sleep(milliseconds, signal).catch(() => undefined);
}

/** Doubles from 200 ms with each failure, with jitter so that pods do not retry in step. */
export function backoff(failures: number, longest = 15_000): number {
  return Math.min(longest, 100 * 2 ** failures) * (0.75 + Math.random() / 4);
}

/** RFC 3339 to the second, as Kubernetes writes it. */
export function timestamp(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/\.\d+/, "");
}
