import type { ResourceEvent } from "../../api/conditions.ts";
import type { Counters, Load } from "../../api/sync.ts";
import { sum } from "../../core/collections.ts";
import { randomId } from "../../core/digest.ts";
import { timestamp } from "../../core/time.ts";
import { plural } from "../../core/units.ts";
import { type Discontinuity, discontinuity, type Lineage, TargetReplaced } from "../../elasticsearch/lineage.ts";

const WHY: Record<Load["cause"], string> = {
  FirstLoad: "",
  FilesChanged: "",
  SpecChanged: "an edit changed what the documents are",
  TargetReplaced: "the target index was deleted or replaced",
  TargetRestored: "the target index was restored from a snapshot",
  Reset: "it was reset",
  StateLost: "the state index lost this sync's position",
};

export const newLoad = (cause: Load["cause"], now: number, id = randomId()): Load => ({
  id,
  cause,
  startTime: timestamp(now),
});

/** What one worker has seen, across its attempts, that the stored state cannot show. */
export class LoadWatch {
  /** The worker sets it once it has read or written the sync's state. State that is missing after that was lost. */
  hasSeenState = false;
  #replaced?: { id: string; cause: Discontinuity };

  /** Takes the error that ended a delivery. It notes that the load's target was replaced, and throws any other error. */
  noteReplaced({ id }: Load, error: unknown): void {
    if (!(error instanceof TargetReplaced)) throw error;
    this.#replaced = { id, cause: error.discontinuity };
  }

  /** Why the stored load cannot go on, if this worker knows a reason. `load` is undefined if no state was found. */
  causeFor(load: Load | undefined): Load["cause"] | undefined {
    if (!load) return this.hasSeenState ? "StateLost" : undefined;
    return load.id === this.#replaced?.id ? this.#replaced.cause : undefined;
  }
}

interface StoredLoad {
  /** Whether an edit since the load began changed what the documents are. */
  isSpecChanged: boolean;
  /** The target that it was written to. Absent where there is no single index, or the caller compares it itself. */
  lineage?: Lineage;
}

/**
 * Why a sync must load again, or undefined if it can resume. `lineage` is the target's now. A cause that the worker
 * already knows, as from its LoadWatch, ranks below an edit and above what the two lineages show.
 */
export function causeOfNewLoad(
  stored: StoredLoad | undefined,
  lineage: Lineage,
  known?: Load["cause"],
): Load["cause"] | undefined {
  if (!stored) return known ?? "FirstLoad";
  if (stored.isSpecChanged) return "SpecChanged";
  return known ?? (stored.lineage && discontinuity(stored.lineage, lineage));
}

/** A worker that finds no state cannot always know that there was one, but the last status does. */
export function describeLoad(
  load: Load,
  previous: Load | undefined,
  consequenceOf?: (cause: Load["cause"]) => string | undefined,
): { load: Load; events: ResourceEvent[] } {
  if (previous?.id === load.id) return { load: previous, events: [] };
  const cause = previous && load.cause === "FirstLoad" ? "StateLost" : load.cause;
  // A reset has its own Event, which says from where.
  if (!WHY[cause] || cause === "Reset") return { load: { ...load, cause }, events: [] };
  const type = cause === "SpecChanged" ? "Normal" : "Warning";
  const message = `${consequenceOf?.(cause) ?? "Reading everything again"}, because ${WHY[cause]}.`;
  return { load: { ...load, cause }, events: [{ type, reason: "StartedOver", message, repeats: true }] };
}

export function startOverMessage({ cause }: Load): string {
  return WHY[cause] && ` The sync started over because ${WHY[cause]}.`;
}

export function deadLettersCounted({ deadLettered, outputs = {} }: Counters): number {
  return deadLettered + sum(Object.values(outputs), (output) => output.deadLettered);
}

/** The records that did not get everywhere. */
export function lossMessage(counters: Counters): string {
  const [stored, { outputs = {} }] = [deadLettersCounted(counters), counters];
  const drops = Object.entries(outputs)
    .filter(([, { dropped }]) => dropped > 0)
    .map(([name, { dropped, lastDrop = "" }]) => ` Output "${name}" dropped ${plural(dropped, "record")}. ${lastDrop}`);
  return (stored > 0 ? ` ${plural(stored, "record")} went to the dead letters.` : "") + drops.join("");
}
