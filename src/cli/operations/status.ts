import type { Lag } from "../../api/lag.ts";
import { at } from "../../core/collections.ts";
import { formatBytes } from "../../core/units.ts";
import type { Sync } from "../../kinds/sync/schema.ts";
import { type ClusterOptions, Cluster } from "./cluster.ts";
import { parseSyncName } from "./naming.ts";
import { type Summary, summaryOf } from "./summary.ts";
import { tableLines } from "./terminal.ts";

const REDRAW_INTERVAL_MS = 500;
const HEADINGS = ["NAMESPACE", "SYNC", "STATE", "REASON", "READ", "RATE", "LAG", "DEAD", "IN-SYNC-AS-OF", "CAUSE"];

interface Options extends ClusterOptions {
  sync?: string;
  output?: "json";
  watch: boolean;
}

function lagText({ value, unit }: Lag): string {
  if (value === 0) return "0";
  return unit === "bytes" ? formatBytes(value) : unit === "seconds" ? `${value}s` : `${value} ${unit}`;
}

function cellsOf({
  namespace,
  kind,
  name,
  state,
  reason,
  read,
  recordsPerSecond: rate,
  lag,
  deadLetters,
  inSyncAsOf,
  cause = "",
}: Summary): string[] {
  const cells = [
    namespace,
    `${kind}/${name}`,
    state,
    reason,
    read,
    rate === undefined ? rate : `${rate}/s`,
    lag && lagText(lag),
    deadLetters,
    inSyncAsOf,
    cause,
  ];
  return cells.map((cell) => String(cell ?? "-"));
}

function summariesOf(syncs: Sync[]): Summary[] {
  const order = ({ namespace, name, kind }: Summary): string => `${namespace} ${name} ${kind}`;
  return syncs.map(summaryOf).sort((first, second) => (order(first) < order(second) ? -1 : 1));
}

/** The headings, then a line for each. */
function linesOf(summaries: Summary[], { allNamespaces }: Options): string[] {
  return tableLines([HEADINGS, ...summaries.map(cellsOf)].map((row) => row.slice(allNamespaces ? 0 : 1)));
}

/** A terminal gets the whole table again. Anything else gets the rows that have changed. */
function changePrinter(options: Options): (summaries: Summary[]) => void {
  let shown: Set<string> | undefined;
  return (summaries) => {
    const [before, texts] = [shown, summaries.map((summary) => JSON.stringify(summary))];
    shown = new Set(texts);
    if (before?.symmetricDifference(shown).size === 0) return;
    const isNew = (_: string, place: number): boolean => !before?.has(at(texts, place));
    const [headings = "", ...rows] = linesOf(summaries, options);
    const redraws = process.stdout.isTTY && !options.output;
    if (redraws) console.clear();
    const lines = options.output ? texts.filter(isNew) : redraws || !before ? [headings, ...rows] : rows.filter(isNew);
    for (const line of lines) console.log(line);
  };
}

async function watch(cluster: Cluster, options: Options, stopping: AbortSignal): Promise<void> {
  const { kinds, name } = parseSyncName(options.sync);
  const byKind = new Map<string, Sync[]>();
  const over = new AbortController();
  const signal = AbortSignal.any([stopping, over.signal]);
  const print = changePrinter(options);
  const printing = setInterval(() => {
    if (byKind.size === kinds.length) print(summariesOf([...byKind.values()].flat()));
  }, REDRAW_INTERVAL_MS);
  try {
    await Promise.all(kinds.map((kind) => cluster.follow(kind, name, (syncs) => byKind.set(kind.kind, syncs), signal)));
  } catch (error) {
    if (!stopping.aborted) throw error;
  } finally {
    clearInterval(printing);
    over.abort();
  }
}

export default async function status(options: Options, signal: AbortSignal): Promise<number> {
  const cluster = new Cluster(options);
  if (options.watch) return watch(cluster, options, signal).then(() => 0);

  const summaries = summariesOf(await cluster.syncs(parseSyncName(options.sync)));
  if (options.output) console.log(JSON.stringify(summaries, null, 2));
  else if (summaries.length > 0) console.log(linesOf(summaries, options).join("\n"));
  if (summaries.length === 0) {
    console.error(`There is no sync ${options.sync ? `${options.sync} ` : ""}in ${cluster.place}.`);
  }
  return summaries.length === 0 && options.sync ? 1 : 0;
}
