import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { signalPod } from "../support/cluster.ts";
import { problemsIn, readSources } from "./checker.ts";
import { faultsOf } from "./faults.ts";
import { scheduleOf } from "./schedule.ts";
import { openWorld } from "./world.ts";

/** The stack's pods are local processes, which reach the servers at their loopback addresses. */
const LOCAL_PODS = { signal: signalPod, reachable: (_, manifests) => manifests };
/** Keeps the stream's load lean for about the first tenth of the faults. */
const BACKLOG_PER_FAULT = 80;

/** Injects a seed's faults, and then gives the syncs `patienceMs` to equal their sources. */
export async function runChaos({ seed, faults, patienceMs = 180_000, pods = LOCAL_PODS }) {
  const world = await openWorld(seed, pods.reachable, BACKLOG_PER_FAULT * faults);
  // The stream is not Flowing until its lean load is over, and the first faults should meet that load.
  await expect.poll(async () => (await world.get("StreamIngest", "events")).status?.counters?.read).toBeGreaterThan(0);
  const { strike, settle } = faultsOf(world, pods.signal);

  const struck = [];
  for (const [n, fault] of scheduleOf(seed, 3 * faults).entries()) {
    if (struck.length === faults) break;
    const began = Date.now();
    if (!(await strike(fault))) continue;
    struck.push(fault.kind);
    console.log(`${new Date(began).toISOString()} ${n}: ${fault.kind} ${fault.target}, ${Date.now() - began} ms`);
    await sleep(fault.pauseMs);
  }
  await Promise.all([settle(), world.stopTraffic()]);

  const models = await readSources(world);
  const migrations = (await world.events()).filter(({ reason }) => reason === "Migrated").length;
  const sizes = Object.entries(models).map(([sync, { documents }]) => `${documents.size} of ${sync}`);
  console.log(
    Object.entries(Object.groupBy(struck, String))
      .map(([kind, all]) => `${all.length} ${kind}`)
      .join(", "),
  );
  console.log(`${migrations} migrations ended. Documents expected: ${sizes.join(", ")}.`);
  expect(struck).toHaveLength(faults);
  expect(Object.values(models).map(({ documents }) => documents.size)).not.toContain(0);
  await expect
    .poll(async () => (await problemsIn(world, models)).slice(0, 20), { timeout: patienceMs, interval: 2000 })
    .toEqual([]);
}
