import { installChart, restartOperator, USUAL_VALUES } from "../stack/chart.ts";
import { loadCurrent } from "./images.ts";
import { requireSandbox } from "./node.ts";

export default async function setup() {
  requireSandbox();
  const swapBuild = Boolean(process.env.SWAP_BUILD);
  await loadCurrent({ swapBuild });
  await installChart(USUAL_VALUES);
  if (swapBuild) await restartOperator();
}
