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

/** A signal that aborts once the given one has, and the work that this starts is over. */
export function abortedAfter(signal: AbortSignal, work: () => unknown): AbortSignal {
  const later = new AbortController();
  const start = (): void => void Promise.try(work).finally(() => later.abort());
  if (signal.aborted) start();
  else signal.addEventListener("abort", start, { once: true });
  return later.signal;
}

/** A signal that aborts a while after the given one. */
export function delayed(signal: AbortSignal, milliseconds: number): AbortSignal {
  return abortedAfter(signal, () => setTimeout(milliseconds, undefined, { ref: false }));
}

/** Stops waiting for work that cannot itself be cancelled. */
export async function within<T>(
  { timeout, signal }: { timeout: number; signal?: AbortSignal },
  work: Promise<T>,
): Promise<T> {
  const givenUp = Promise.withResolvers<never>();
  const giveUp = (): void => givenUp.reject(signal?.reason);
  const timer = globalThis.setTimeout(
    () => givenUp.reject(new Error(`no reply within ${timeout / 1000} seconds`)),
    timeout,
  );
  if (signal?.aborted) giveUp();
  signal?.addEventListener("abort", giveUp);
  try {
    return await Promise.race([work, givenUp.promise]);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", giveUp);
  }
}
