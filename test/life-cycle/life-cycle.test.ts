// `make life-cycle` runs 2,000 scenarios, and `make test` a few. The variables below replay any others.
import { expect, test } from "vitest";
import { local, root } from "../stack/processes.ts";
import { SOURCES, STORES, TARGETS } from "./draw.ts";
import { EVENTS } from "./events.ts";
import { runScenarios } from "./run.ts";

// The seeds of the short run have every source, store, target and event among them.
const isDefaultRun = !process.env.LIFE_CYCLE_SEED && !process.env.LIFE_CYCLE_SCENARIOS;
const {
  LIFE_CYCLE_SEED: first = isDefaultRun ? "350" : "1",
  LIFE_CYCLE_SCENARIOS: count = "21",
  LIFE_CYCLE_CONCURRENCY: concurrency = "24",
  LIFE_CYCLE_BUILD: build = `${root}/dist`,
} = process.env;

test(
  `a Ready sync's index equals its source, or status says how not, in ${count} scenarios from seed ${first}`,
  { timeout: 900_000 + 10_000 * count },
  async () => {
    const results = await runScenarios({
      seeds: Array.from({ length: Number(count) }, (_, position) => Number(first) + position),
      concurrency: Number(concurrency),
      build,
      progressFile: local("life-cycle.log"),
    });

    const failures = results.flatMap(({ seed, failure }) => (failure ? `seed ${seed}: ${failure.kind}` : []));
    expect(failures).toEqual([]);

    // Refusals and stalls pass, so a product that did nothing else must not.
    const thorough = results.filter(({ comparisons, stalls }) => comparisons.length > Math.max(1, stalls.length));
    if (results.length >= 20) expect(thorough.length).toBeGreaterThan(0.6 * results.length);
    if (isDefaultRun) {
      expect(new Set(thorough.map(({ shape }) => shape.source))).toEqual(new Set(SOURCES));
      expect(new Set(thorough.map(({ shape }) => shape.target))).toEqual(new Set(TARGETS));
      expect(new Set(thorough.flatMap(({ shape }) => shape.store ?? []))).toEqual(new Set(STORES));
      const expected = [...Object.keys(EVENTS), "restore in place", "restore under the old name"];
      expect(new Set(thorough.flatMap(({ events }) => events))).toEqual(new Set(expected));
    }
  },
);
