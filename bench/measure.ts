import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";

const TICKS_PER_SECOND = 100;

/** The CPU time of all the children that this process has waited for. */
function childrenCpu() {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[13]) + Number(fields[14])) / TICKS_PER_SECOND;
}

export async function timed(work) {
  const began = performance.now();
  await work();
  return { wall: (performance.now() - began) / 1000 };
}

/** Wall and CPU seconds and peak resident megabytes of a whole process, its start-up included. */
export async function measureProcess([program, ...args], input = "") {
  const cpuBefore = childrenCpu();
  let peak = 0;
  const { wall } = await timed(async () => {
    const child = spawn(program, args, { stdio: ["pipe", "ignore", "pipe"] });
    child.stdin.end(input);
    const complaints = child.stderr.toArray();
    const sampling = setInterval(() => {
      peak = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1] ?? peak);
    }, 50);
    const [exitCode] = await once(child, "exit").finally(() => clearInterval(sampling));
    if (exitCode !== 0) {
      throw new Error(`${program} exited with ${exitCode}:\n${(await complaints).join("").slice(-3000)}`);
    }
  });
  return { wall, cpu: childrenCpu() - cpuBefore, megabytes: (peak * 1024) / 1e6 };
}

export const median = (values) => values.toSorted((first, second) => first - second)[values.length >> 1];

/** Runs the contenders in turn, round after round, so that a drifting machine treats them alike. The first round only warms up. */
export async function interleave(contenders, rounds, around) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) {
      const result = await around(contender);
      console.log(`  ${round === 0 ? "warm-up" : `round ${round}`}, ${name}: ${result.wall.toFixed(1)} s`);
      if (round > 0) results[name].push(result);
    }
  }
  return results;
}

export function printResults(results) {
  const cell = (runs, key, digits) => {
    const values = runs.map((run) => run[key]);
    const [middle, least, most] = [median(values), Math.min(...values), Math.max(...values)].map((value) =>
      value?.toFixed(digits),
    );
    return middle === undefined ? "" : `${middle} (${least} to ${most})`;
  };
  console.log("\n| Contender | Wall s | Client CPU s | Peak MB |\n|---|---|---|---|");
  for (const [name, runs] of Object.entries(results)) {
    console.log(`| ${name} | ${cell(runs, "wall", 1)} | ${cell(runs, "cpu", 1)} | ${cell(runs, "megabytes", 0)} |`);
  }
  console.log();
}

export const medianOf = (runs, key) => median(runs.map((run) => run[key]));

export function printTarget(what, value, most) {
  console.log(
    `${what}: ${value.toFixed(value < 100 ? 2 : 0)} (target: at most ${Number(most.toFixed(2))}; ${value <= most ? "met" : "MISSED"})`,
  );
}
