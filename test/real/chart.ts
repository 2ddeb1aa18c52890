import { onTestFinished } from "vitest";
import { installChart, USUAL_VALUES } from "../stack/chart.ts";

/** Changes the chart's values for the length of a test. */
export function useValues(values) {
  onTestFinished(() => installChart(USUAL_VALUES));
  return installChart({ ...USUAL_VALUES, ...values });
}
