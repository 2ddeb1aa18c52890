// Each family of features at one size and at ten times that, by `tributary run` and through the operator, into a real
// index. BENCH_CASES is a pattern that picks cases by name, and BENCH_OPERATOR=no leaves the operator out.
import { installChart, restartOperator } from "../test/stack/chart.ts";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { featureCases } from "./feature-cases.ts";
import { cliHost, operatorHost } from "./feature-hosts.ts";
import { RECORDS } from "./measure.ts";

const WANTED = new RegExp(process.env.BENCH_CASES ?? "");
const HOSTS = { CLI: cliHost, ...(process.env.BENCH_OPERATOR !== "no" && { Operator: operatorHost }) };
const DIGITS = { wall: 1, cpu: 1, megabytes: 0 };

/** `inCli` is absent from the CLI's own row. */
function rowOf([small, large], inCli) {
  const figures = Object.entries(DIGITS).map(([key, digits]) => {
    const [first, second] = [small, large].map((run) => run[key].toFixed(digits));
    return `${first}; ${second} (${(large[key] / small[key]).toFixed(1)})`;
  });
  const overCli = (key) => inCli?.map((run, size) => ([small, large][size][key] / run[key]).toFixed(1)).join("; ");
  return [...figures, overCli("wall"), overCli("cpu")];
}

export async function features(stack, front) {
  const [search, hdfs, root] = [searchAdmin(stack.elasticsearch), hdfsAdmin(stack.hdfs), `/bench/${uniqueName()}`];
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(() => hdfs.remove(root));
  if (HOSTS.Operator) await installChart({ replicas: 1 }).then(restartOperator);

  async function measure(job, openHost) {
    const name = uniqueName();
    await using opened = new AsyncDisposableStack();
    opened.defer(() => search.deleteIndices(name));
    return await job(opened.use(await openHost(name)), name);
  }

  console.log("Each cell has the small input, the large one and, in brackets, their ratio. Start-up is included.\n");
  console.log("| Case | Records | Host | Wall s | CPU s | Peak MB | Wall, over the CLI's | CPU, over the CLI's |");
  console.log("|---|---|---|---|---|---|---|---|");
  for (const [title, feature] of Object.entries(featureCases({ stack, front, search, hdfs, root, cleanUp }))) {
    if (!WANTED.test(title)) continue;
    const sizes = [10, 100].map((unit) => unit * Math.ceil((feature.share * RECORDS) / 100));
    const jobs = await Array.fromAsync(sizes, (count) => feature.prepare(count));
    let inCli;
    for (const [host, openHost] of Object.entries(feature.isCommand ? { CLI: cliHost } : HOSTS)) {
      const runs = await Array.fromAsync(jobs, (job) => measure(job, openHost));
      console.log(`| ${[title, sizes.join("; "), host, ...rowOf(runs, inCli)].join(" | ")} |`);
      inCli ??= runs;
    }
  }
  console.log();
}
