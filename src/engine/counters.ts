import type { OutputCounters } from "../api/outputs.ts";
import type { Counters } from "../api/sync.ts";
import { sum } from "../core/collections.ts";

function totalsOf<Key extends string>(all: Record<NoInfer<Key>, number>[], keys: Key[]): Record<Key, number> {
  return Object.fromEntries(keys.map((key) => [key, sum(all, (counters) => counters[key])])) as Record<Key, number>;
}

function addOutputs(all: Counters[]): Pick<Counters, "outputs"> {
  const byName = Map.groupBy(
    all.flatMap(({ outputs = {} }) => Object.entries(outputs)),
    ([name]) => name,
  );
  const totals = [...byName].map(([name, entries]): [string, OutputCounters] => {
    const own = entries.map(([, counters]) => counters);
    const lastDrop = own.findLast((counters) => counters.lastDrop)?.lastDrop;
    return [name, { ...totalsOf(own, ["matched", "sent", "deadLettered", "dropped"]), lastDrop }];
  });
  return totals.length > 0 ? { outputs: Object.fromEntries(totals) } : {};
}

function addEmbeddings(all: Counters[]): Pick<Counters, "embeddings"> {
  const counted = all.flatMap(({ embeddings }) => embeddings ?? []);
  return counted.length > 0 ? { embeddings: totalsOf(counted, ["embedded", "reused"]) } : {};
}

export function addCounters(...all: Counters[]): Counters {
  const records = totalsOf(all, ["read", "written", "superseded", "filtered", "deadLettered"]);
  return { ...records, ...addOutputs(all), ...addEmbeddings(all) };
}

export const NOTHING_COUNTED = addCounters();

/** Each stage counts on its own, so a record that is lost between two stages is caught here, before its checkpoint. */
export function assertBalanced(counters: Counters): void {
  const { read, written, superseded, filtered, deadLettered } = counters;
  if (read !== written + superseded + filtered + deadLettered) {
    throw new Error(`A batch's counters do not balance: ${JSON.stringify(counters)}.`);
  }
}
