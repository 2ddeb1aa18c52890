// `make chaos` runs a long schedule, and `make test` a short one. CHAOS_SEED and CHAOS_FAULTS replay any other.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { root } from "../stack/processes.ts";
import { GUARD, removeGuard } from "./guard.ts";
import { runChaos } from "./run.ts";

const { CHAOS_SEED: seed = "1", CHAOS_FAULTS: faults = "25", CHAOS_UNGUARDED: isUnguarded } = process.env;

test("the build has the guard that CHAOS_UNGUARDED removes", () => {
  expect(readFileSync(`${root}/${GUARD.file}`, "utf8")).toMatch(GUARD.call);
});

test(
  `no record is lost, doubled or bent by ${faults} faults from seed ${seed}`,
  { timeout: 600_000 + 6000 * faults },
  async () => {
    if (isUnguarded) removeGuard();
    await runChaos({ seed, faults: Number(faults), patienceMs: isUnguarded ? 45_000 : undefined });
  },
);
