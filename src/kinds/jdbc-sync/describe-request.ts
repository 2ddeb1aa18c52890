import type { Reset } from "../../api/requests.ts";
import { cursorName } from "../../connectors/jdbc/schema.ts";
import { refused } from "../../core/fault.ts";
import { describing } from "../sync/requests/describe.ts";
import type { JdbcSync } from "./schema.ts";

export const NO_CURSOR_IN_LOG = "Under capture: Log there is no cursor. Trigger a sweep, or reset to the start.";

function reset({ spec: { source } }: JdbcSync, { time, cursor, only }: Reset): string {
  const [names, from] = [source.changes.map(cursorName), time ?? cursor];
  if (from === undefined) {
    if (only) throw refused("A reset to the start reads the whole query. Give a time or a cursor value.");
    return "Reads every row again.";
  }
  if (source.capture === "Log") throw refused(NO_CURSOR_IN_LOG);
  if (names.length === 0) throw refused("With no spec.source.changes there is no cursor. Reset to the start.");
  const unknown = only?.find((name) => !names.includes(name));
  if (unknown !== undefined) throw refused(`There is no cursor "${unknown}" among ${names.join(", ")}.`);
  return `Reads again the documents with a row in ${(only ?? names).join(", ")} whose cursor is ${from} or later.`;
}

function trigger({ spec }: JdbcSync): string {
  if (spec.source.capture === "Log") return "Sweeps.";
  return spec.reconcile.enabled ? "Polls and sweeps." : "Polls.";
}

export const describeRequest = describing({ trigger, reset });
