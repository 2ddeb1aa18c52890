import { messageOf } from "../core/fault.ts";
import { log } from "../core/log.ts";

/** A pod's last words are JSON too. */
export async function exitStatusOf(work: Promise<void>, signal: AbortSignal): Promise<number> {
  try {
    await work;
    return 0;
  } catch (error) {
    if (signal.aborted) log.info("Stopped before the end");
    else log.error(messageOf(error));
    return 1;
  }
}
