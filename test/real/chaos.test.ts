import { test } from "vitest";
import { runChaos } from "../chaos/run.ts";
import { signalContainer } from "./node.ts";
import { throughServices } from "./services.ts";

const { CHAOS_SEED: seed = "1", CHAOS_FAULTS: faults = "40" } = process.env;

test(
  `real pods lose, double and bend no record under ${faults} faults from seed ${seed}`,
  { timeout: 600_000 + 10_000 * faults },
  () => runChaos({ seed, faults: Number(faults), pods: { signal: signalContainer, reachable: throughServices } }),
);
