import { installChart, restartOperator } from "../stack/chart.ts";
import withStack from "./with-stack.ts";

export default async function withOperator() {
  const stop = await withStack();
  await installChart({ resync: "3s", replicas: 1 });
  await restartOperator();
  return stop;
}
