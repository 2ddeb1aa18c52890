import { test } from "vitest";
import { runChaos } from "../chaos/run.ts";
import { signalContainer } from "./node.ts";
import { throughServices } from "./services.ts";

// This schedule has every kind of fault. The seventieth is a restart of PostgreSQL.
const { CHAOS_SEED: seed = "21", CHAOS_FAULTS: faults = "70" } = process.env;

test(
  `real pods lose, double and bend no record under ${faults} faults from seed ${seed}`,
  { timeout: 600_000 + 10_000 * faults },
  () => runChaos({ seed, faults: Number(faults), pods: { signal: signalContainer, reachable: throughServices } }),
);
