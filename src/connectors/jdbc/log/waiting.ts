import { Fault } from "../../../core/fault.ts";
import { sleep } from "../../../core/time.ts";
import type { LogRequest } from "./change-log.ts";

const REPORT_AFTER_MS = 10_000;

/** For a step that cannot end before other sessions' transactions do. If it lasts, status says so. */
export async function reportingWait<Result>({ onWait }: LogRequest, step: Promise<Result>): Promise<Result> {
  const problem = "Reading the log can begin only once the transactions that were open have ended.";
  const fault = new Fault("environment", "WaitingForTransactions", `${problem} Look for a long one in the database.`);
  const timer = setTimeout(() => onWait(fault), REPORT_AFTER_MS);
  return step.finally(() => clearTimeout(timer));
}

/** Resolves once each transaction that `list` gives at first has been missing from a later list. */
export async function untilEnded(list: () => Promise<Set<string>>, signal: AbortSignal): Promise<void> {
  for (let open = await list(), pause = 1; open.size > 0; pause = Math.min(100, 2 * pause)) {
    await sleep(pause, signal);
    open = open.intersection(await list());
  }
}
