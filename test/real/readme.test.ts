// The commands come from the pages themselves, so that a page cannot drift from what works.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { installChart, OPERATOR_NAMESPACE, USUAL_VALUES } from "../stack/chart.ts";
import { hadoop } from "../stack/hdfs.ts";
import { kubectl } from "../stack/kubernetes.ts";
import { output } from "../stack/output.ts";
import { root } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { podsIn } from "../support/cluster.ts";
import { exportedFolder } from "../support/export.ts";
import { hdfsAdmin } from "../support/hdfs.ts";
import { searchAdmin } from "../support/search.ts";
import { IMAGE } from "./images.ts";
import { exposeOpenSearch, exposeStack } from "./services.ts";

const REGISTRY = "registry.test";

/** Stand-ins for the two programs that the node lacks. The image has been built from the same folder, by buildah. */
const STAND_INS = `
  docker() {
    case "$*" in
      "build -t $3 .") built=$3 ;;
      "push $built") ctr --namespace=k8s.io images tag --force ${IMAGE} "$built" ;;
      *) echo "No stand-in for: docker $*" >&2; exit 1 ;;
    esac
  }
  hdfs() { [ "$1" = dfs ] && HADOOP_USER_NAME=etl '${hadoop("fs.FsShell").join("' '")}' "\${@:2}"; }
`;

function commandsIn(page, mark) {
  const blocks = [...readFileSync(`${root}/${page}`, "utf8").matchAll(/^```sh\n(.*?)^```/gms)].map(([, text]) => text);
  const found = blocks.filter((block) => block.includes(mark));
  expect(found, `the commands in ${page} with "${mark}"`).toHaveLength(1);
  return ["bash", "-e", "-c", STAND_INS + found[0].replaceAll("REGISTRY", REGISTRY)];
}

/** Runs commands of which the last is a watch, until they have printed `last`. */
async function watchUntil([program, ...args], last) {
  const shell = spawn(program, args, { cwd: root, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void (shell.exitCode ?? process.kill(-shell.pid, "SIGKILL")));
  let printed = "";
  shell.stdout.on("data", (text) => (printed += text));
  await expect
    .poll(() => (shell.exitCode === null ? printed : `Ended after ${printed}`))
    .toMatch(new RegExp(`^Ended|${last.source}`));
  expect(printed).toMatch(last);
}

test("the README's commands take an empty cluster to a searchable examples/news, and the manual's uninstall it", async () => {
  const stack = readStack();
  const [search, hdfs] = [searchAdmin(stack.opensearch), hdfsAdmin(stack.hdfs)];
  const uninstall = () => output(commandsIn("docs/getting-started/install.md", "helm uninstall"), { cwd: root });
  onTestFinished(() => installChart(USUAL_VALUES));
  // Helm has left kubectl a cached list of kinds from before the CRDs. This renews it.
  await output(["kubectl", "api-resources"]);
  await uninstall();
  await kubectl(["delete", "namespace", OPERATOR_NAMESPACE]);
  await Promise.all([
    hdfs.remove("/news"),
    hdfs.remove("/exports"),
    search.deleteIndices("santos"),
    search.deleteIndices("default"),
  ]);
  await exposeStack("default");
  await exposeOpenSearch("default");

  await watchUntil(commandsIn("README.md", "helm install"), /santos +True +Completed +100 +12 +6 /);

  const pods = [...(await podsIn(OPERATOR_NAMESPACE)), ...(await podsIn("default"))];
  expect(new Set(pods.map(({ spec }) => spec.containers[0].image.split("/")[0]))).toEqual(new Set([REGISTRY]));
  const hits = await search.hits("santos", { match: { description: "navio" } });
  expect(hits.map(({ _id }) => _id.split("/").at(-1))).toEqual(["porto-recorde", "regata-baia"]);
  // The first export raced the load. An edit starts another, as the next tick would.
  await kubectl(["patch", "estohdfssync", "navios", "--type=merge", '--patch={"spec":{"parallelism":2}}']);
  await expect.poll(() => exportedFolder(stack.hdfs, "/exports/navios").lines()).toHaveLength(2);

  await uninstall();

  expect(await kubectl(["get", "crds", "-o=name"])).not.toContain("tributary");
  await expect.poll(async () => [...(await podsIn(OPERATOR_NAMESPACE)), ...(await podsIn("default"))]).toEqual([]);
  expect(await search.sources("santos")).toHaveLength(6);
});
