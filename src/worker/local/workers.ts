// A sync's pods, as tasks of this process.
import { range } from "../../core/collections.ts";
import { diagnose, type Diagnosis } from "../../core/fault.ts";
import { pause } from "../../core/time.ts";
import type { Report } from "../persist.ts";
import type { LocalRun } from "./local-run.ts";
import { Troubles } from "./troubles.ts";

const PROGRESS_INTERVAL_MS = 500;

export interface Workers {
  count: number;
  run: (pod: number, report: Report, signal: AbortSignal) => Promise<void>;
  /** Called twice a second meanwhile. */
  showProgress: (fault?: Diagnosis) => Promise<void>;
}

/** Runs every worker to its end, or gives the fault that none can get past. */
export async function runWorkers(
  { count, run, showProgress }: Workers,
  local: LocalRun,
): Promise<Diagnosis | undefined> {
  const troubles = new Troubles(range(count), local.giveUpAfter);
  const over = new AbortController();
  const signal = AbortSignal.any([local.patience.signal, over.signal]);
  const runOne = async (pod: number): Promise<void> => {
    try {
      await run(pod, (fault) => troubles.report(pod, fault), signal);
      troubles.finished(pod);
    } catch (error) {
      if (signal.aborted) return;
      troubles.report(pod, diagnose(error));
      over.abort();
    }
  };

  const running = Promise.all(range(count).map(runOne)).then(() => over.abort());
  for (await pause(PROGRESS_INTERVAL_MS, signal); !signal.aborted; await pause(PROGRESS_INTERVAL_MS, signal)) {
    if (troubles.isHopeless) over.abort();
    else await showProgress(troubles.fault);
  }
  await running;
  return troubles.fault;
}
