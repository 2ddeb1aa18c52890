// What the benchmarks of processes that follow a database share: starting them, and timing each change.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../src/core/collections.ts";
import { serverPid } from "../test/stack/processes.ts";
import { jdbcConnection } from "../test/support/database.ts";
import { syncManifests } from "./loads.ts";
import { builds, cpuOf } from "./measure.ts";

export const CHANGES_PER_SECOND = 500;

export const megabytesOf = (pid, field = "VmRSS") =>
  (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024) / 1e6;

/** A process that runs until it is disposed of. */
export function startFollower([program, ...args], { input = "", env } = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["pipe", "ignore", "pipe"] });
  const exited = once(child, "exit");
  let said = "";
  child.stdin.end(input);
  child.stderr.on("data", (text) => (said = (said + text).slice(-3000)));
  return {
    pid: child.pid,
    signal: (name) => child.kill(name),
    said: () => said,
    async until(isDone) {
      while (!(await isDone())) {
        if (child.exitCode !== null) throw new Error(`${program} exited with ${child.exitCode}:\n${said}`);
        await sleep(50);
      }
    },
    [Symbol.asyncDispose]: () => (child.kill("SIGKILL"), exited),
  };
}

export const startTributary = (manifests) =>
  startFollower([`${builds.current}/dist/cli/main.js`, "run", "-f", "-"], { input: JSON.stringify(manifests) });

/** With default settings, but for the slot, which is kept as it is under the operator. */
export function startLogSync({ dialect, server, name }, front, source) {
  const connections = jdbcConnection(dialect, server, name, dialect === "postgres" ? { username: "follower" } : {});
  const spec = { source: { connection: "db", capture: "Log", keepSlot: true, ...source } };
  return startTributary(syncManifests(front, "JdbcSync", connections, spec, name));
}

export const caughtUp = (sync) => sync.until(() => sync.said().includes("CaughtUp"));

/** When the server first acknowledged a bulk request that held each change, by its number. */
export function watchChanges(front) {
  const times = new Map();
  const listening = front.onBulk((body) => {
    for (const [, number] of body.toString().matchAll(/change-(\d+)/g)) {
      if (!times.has(Number(number))) times.set(Number(number), performance.now());
    }
  });
  return Object.assign(times, listening);
}

/** PostgreSQL has a process for each connection. */
export function databaseCpu({ dialect }) {
  const parent = serverPid(dialect);
  const children = dialect === "postgres" ? String(execFileSync("pgrep", ["-P", parent])).match(/\d+/g) : [];
  const ownOf = (pid) => {
    try {
      return cpuOf(pid).own;
    } catch {
      // It has just exited, and counts among the parent's children.
      return 0;
    }
  };
  return sum(children, ownOf) + cpuOf(parent).own + cpuOf(parent).children;
}

/**
 * Commits changes at a steady rate, each alone. After the first third, which warms the processes up, it measures each
 * one's delay in milliseconds, and the share of a core that the database and each of `pids` use.
 */
export async function steadyChanges(database, front, count, statementOf, pids) {
  using acknowledged = watchChanges(front);
  const [committed, began, first] = [[], performance.now(), Math.floor(count / 3)];
  const clocks = () => [performance.now() / 1000, databaseCpu(database), ...pids.map((pid) => cpuOf(pid).own)];
  let before;
  for (let number = 0; number < count; number++) {
    if (number === first) before = clocks();
    const wait = began + (1000 * number) / CHANGES_PER_SECOND - performance.now();
    if (wait > 0) await sleep(wait);
    await database.sql(statementOf(number, database.products));
    committed.push(performance.now());
  }
  const [seconds, ...cpu] = clocks().map((now, place) => now - before[place]);
  for (let waited = 0; pids.length > 0 && waited < 300 && acknowledged.size < count; waited++) await sleep(100);
  const delays = committed
    .map((time, number) => (acknowledged.get(number) ?? Infinity) - time)
    .slice(first)
    .sort((one, other) => one - other);
  const [databaseCores, ...cores] = cpu.map((each) => each / seconds);
  return {
    rate: (count - first) / seconds,
    median: delays[delays.length >> 1],
    p99: delays[Math.floor(delays.length * 0.99)],
    databaseCores,
    cores,
    megabytes: pids.map((pid) => megabytesOf(pid)),
  };
}
