import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { cpus } from "node:os";
import { text } from "node:stream/consumers";
import { sum } from "../src/core/collections.ts";
import { root, serverPid } from "../test/stack/processes.ts";

const TICKS_PER_SECOND = 100;
export const RECORDS = Number(process.env.BENCH_RECORDS ?? 1_000_000);

/** A process's own CPU seconds, and those of the children that it has waited for. */
export function cpuOf(pid) {
  const ticks = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").slice(11, 15).map(Number);
  return { own: (ticks[0] + ticks[1]) / TICKS_PER_SECOND, children: (ticks[2] + ticks[3]) / TICKS_PER_SECOND };
}

/** The most resident memory that a process has had. Undefined while it is ending. */
export function peakMegabytesOf(pid) {
  const kilobytes = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  return kilobytes && kilobytes * 0.001024;
}

const childrenCpu = () => cpuOf("self").children;

let searchPids;

/** Says which servers' CPU time is the search server's, until the result is disposed of. */
export function watchServers(names) {
  // Elasticsearch runs as its launcher's child.
  searchPids = String(execFileSync("pgrep", ["-g", names.map(serverPid).join()])).match(/\d+/g);
  return { [Symbol.dispose]: () => (searchPids = undefined) };
}

function clocks() {
  if (!searchPids) watchServers(["elasticsearch", "opensearch"]);
  return {
    wall: performance.now() / 1000,
    server: sum(searchPids, (pid) => cpuOf(pid).own),
    idle: sum(cpus(), ({ times }) => times.idle) / 1000,
  };
}

/** Wall seconds, and how many seconds of the cores went meanwhile to the search servers, and to nothing. */
export async function timed(work) {
  const before = clocks();
  await work();
  return Object.fromEntries(Object.entries(clocks()).map(([name, now]) => [name, now - before[name]]));
}

/** Wall and CPU seconds and peak resident megabytes of a whole process, its start-up included. One that never exits is killed once `until` resolves. */
export async function measureProcess([program, ...args], { input = "", env, until, exitCodes = [0] } = {}) {
  const [cpuBefore, ended] = [childrenCpu(), new AbortController()];
  let [peak, output] = [0, ""];
  const times = await timed(async () => {
    const child = spawn(program, args, { env: { ...process.env, ...env } });
    child.stdin.end(input);
    const [printed, complaints] = [text(child.stdout), text(child.stderr)];
    const sampling = setInterval(() => (peak = peakMegabytesOf(child.pid) ?? peak), 50);

    until?.(ended.signal).then(
      () => child.kill("SIGKILL"),
      () => undefined,
    );
    const [exitCode] = await once(child, "exit").finally(() => (clearInterval(sampling), ended.abort()));
    if (!exitCodes.includes(exitCode) && !child.killed) {
      throw new Error(`${program} exited with ${exitCode}:\n${(await complaints).slice(-3000)}`);
    }
    output = await printed;
  });
  return { ...times, cpu: childrenCpu() - cpuBefore, megabytes: peak, output };
}

export const median = (values) => values.toSorted((first, second) => first - second)[values.length >> 1];

/** The build that Tributary's contenders run, and the commit that `--against` compares it with. */
export const builds = { current: root, other: undefined };
export const settings = { hasPeers: true };

/** Under `--against`, each of Tributary's contenders also runs the other commit's build. */
function entriesOf(contenders) {
  const { other } = builds;
  return Object.entries(contenders).flatMap(([name, contender]) => {
    const entry = { label: name, name, contender, build: root };
    if (!name.startsWith("Tributary")) return settings.hasPeers ? entry : [];
    return other ? [entry, { ...entry, label: `${name}, at ${other.commit}`, build: other.build }] : entry;
  });
}

/** Runs the contenders in turn, round after round, so that a drifting machine treats them alike. The first few warm the servers up. */
export async function interleave(contenders, rounds, around, warmUps = 2) {
  const entries = entriesOf(contenders);
  function run({ name, contender, build }) {
    builds.current = build;
    return around(contender, name).finally(() => (builds.current = root));
  }
  for (const entry of entries.slice(0, warmUps)) await run(entry);
  const results = Object.fromEntries(entries.map(({ label }) => [label, []]));
  for (let round = 1; round <= rounds; round++) {
    for (const entry of entries) {
      results[entry.label].push(await run(entry));
      console.log(`  round ${round}, ${entry.label}: ${results[entry.label].at(-1).wall.toFixed(1)} s`);
    }
  }
  for (const { name, label } of entries.filter(({ build }) => build !== root)) {
    const [wall, cpu] = ["wall", "cpu"].map((key) => ratioOf(results[name], results[label], key).toFixed(2));
    console.log(
      `${name}: ${wall} of the wall time and ${cpu} of the client CPU that it took at ${builds.other.commit}`,
    );
  }
  return results;
}

/** The median of the rounds' own ratios, which a machine that drifts between rounds does not move. */
const ratioOf = (ours, others, key) => median(ours.map((run, round) => run[key] / others[round][key]));

export function printResults(results, digits = 1) {
  const cell = (runs, key, digits) => {
    const values = runs.map((run) => run[key]);
    const [middle, least, most] = [median(values), Math.min(...values), Math.max(...values)].map((value) =>
      value?.toFixed(digits),
    );
    return middle === undefined ? "" : `${middle} (${least} to ${most})`;
  };
  console.log(
    "\n| Contender | Wall s | Client CPU s | Peak MB | Search server CPU s | Idle core s |\n|---|---|---|---|---|---|",
  );
  for (const [name, runs] of Object.entries(results)) {
    const spread = [cell(runs, "wall", digits), cell(runs, "cpu", digits), cell(runs, "megabytes", 0)];
    console.log(
      `| ${[name, ...spread, ...["server", "idle"].map((key) => medianOf(runs, key).toFixed(1))].join(" | ")} |`,
    );
  }
  console.log();
}

export const medianOf = (runs, key) => median(runs.map((run) => run[key]));

export function printTarget(what, value, most) {
  console.log(
    `${what}: ${value.toFixed(value < 100 ? 2 : 0)} (target: at most ${Number(most.toFixed(2))}; ${value <= most ? "met" : "MISSED"})`,
  );
}

export function printRatio(results, key, other, most, ours = "Tributary") {
  if (!settings.hasPeers) return;
  const what = `${key === "wall" ? "Wall time" : "Client CPU"}, ${ours} over ${other}`;
  printTarget(what, ratioOf(results[ours], results[other], key), most);
}

export function printPeak(results, most, ours = "Tributary") {
  printTarget(`Peak MB, ${ours}`, Math.max(...results[ours].map(({ megabytes }) => megabytes)), most);
}
