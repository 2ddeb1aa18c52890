// `make random-tables` runs a long series. TABLES_SEED and TABLES_STEPS choose another.
import { afterAll, beforeAll, test } from "vitest";
import { startPythonWriter, startSparkWriter } from "../stack/table-writers.ts";
import { scratchFolder } from "../support/scratch.ts";
import { pythonSubject, runSeries, sparkSubject, VARIANTS } from "../support/table-series.ts";

const { TABLES_SEED: seed = "1", TABLES_STEPS } = process.env;
const FORMATS = ["iceberg", "delta"];
const limits = TABLES_STEPS ? { timeout: 0 } : {};

let python;
beforeAll(() => void (python = startPythonWriter()));
afterAll(() => python[Symbol.asyncDispose]());

test.for(FORMATS)("the index equals a table of %s after each of Spark's operations", limits, async (format) => {
  const warehouse = scratchFolder();
  await using spark = startSparkWriter({ warehouse });
  const variants = TABLES_STEPS ? Object.keys(VARIANTS) : ["default ids", "own ids, two pods"];
  const series = { seed, steps: Number(TABLES_STEPS ?? 12), variants, interrupts: TABLES_STEPS !== undefined };
  await runSeries(sparkSubject(spark, warehouse, format, "orders"), series);
});

test.for(FORMATS)("every kind of sync mirrors a table of %s, though it is cut off", limits, async (format) => {
  const series = { seed, steps: Number(TABLES_STEPS ?? 8), variants: Object.keys(VARIANTS), interrupts: true };
  await runSeries(pythonSubject(python, format), series);
});
