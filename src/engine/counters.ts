import type { Counters } from "../api/sync.ts";
import { sum } from "../core/collections.ts";

export function addCounters(...all: Counters[]): Counters {
  return {
    read: sum(all, ({ read }) => read),
    written: sum(all, ({ written }) => written),
    superseded: sum(all, ({ superseded }) => superseded),
    filtered: sum(all, ({ filtered }) => filtered),
    deadLettered: sum(all, ({ deadLettered }) => deadLettered),
  };
}

export const NOTHING_COUNTED = addCounters();

/** Each number is counted on its own, so a record that fell between two stages shows here, before any checkpoint. */
export function assertBalanced(counters: Counters): void {
  const { read, written, superseded, filtered, deadLettered } = counters;
  if (read !== written + superseded + filtered + deadLettered) {
    throw new Error(`A batch's counters do not balance: ${JSON.stringify(counters)}.`);
  }
}
