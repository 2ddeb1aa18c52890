import type { Notice } from "../api/conditions.ts";
import type { Load } from "../api/sync.ts";

const WHY: Record<Load["cause"], string> = {
  FirstLoad: "",
  SpecChanged: "an edit changed what the documents are",
  TargetReplaced: "the target index was deleted or replaced",
  StateLost: "the state index lost this sync's position",
};

/** A worker that finds no state cannot always know that there was one, but the last status does. */
export function describeLoad(load: Load, shown: Load | undefined): { load: Load; notices: Notice[] } {
  if (shown?.id === load.id) return { load: shown, notices: [] };
  const cause = shown && load.cause === "FirstLoad" ? "StateLost" : load.cause;
  const type = cause === "SpecChanged" ? "Normal" : "Warning";
  const notices: Notice[] = WHY[cause]
    ? [{ type, reason: "StartedOver", message: `Reading everything again, because ${WHY[cause]}.` }]
    : [];
  return { load: { ...load, cause }, notices };
}

export function startOverRemark({ cause }: Load): string {
  return WHY[cause] && ` The sync started over because ${WHY[cause]}.`;
}
