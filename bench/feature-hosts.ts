// The two ways to run manifests, each timed until its work is done: `tributary run`, and the chart's operator.
import { globSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../src/core/collections.ts";
import { KINDS } from "../src/kinds/registry.ts";
import { apply, OPERATOR_NAMESPACE, restrictedNamespace } from "../test/stack/chart.ts";
import { kubectl } from "../test/stack/kubernetes.ts";
import { runFolder } from "../test/stack/processes.ts";
import { api, podsIn } from "../test/support/cluster.ts";
import { ready } from "../test/support/manifests.ts";
import { builds, cpuOf, measureProcess, peakMegabytesOf, timed } from "./measure.ts";

const LONGEST_RUN_MS = 120_000;

/** In a namespace of their own, as under the operator, they leave no state behind. */
export function cliHost(namespace) {
  const command = (args, manifests, exitCodes) =>
    measureProcess([`${builds.current}/dist/cli/main.js`, ...args, "-n", namespace, "-f", "-"], {
      input: JSON.stringify(manifests),
      exitCodes,
    });
  return { command, run: (manifests) => command(["run", "--once"], manifests, [0, 3]), [Symbol.dispose]() {} };
}

/** By process id. The pods are not our children, so what one spends after the last look at it is missed. */
function noteUsage(pidFiles, usage) {
  for (const file of pidFiles) {
    try {
      const pid = readFileSync(file, "utf8");
      const { own, children } = cpuOf(pid);
      usage.set(pid, { cpu: own + children, megabytes: peakMegabytesOf(pid) ?? usage.get(pid)?.megabytes ?? 0 });
    } catch (error) {
      if (!["ENOENT", "ESRCH"].includes(error.code)) throw error;
    }
  }
  return usage;
}

export async function operatorHost(namespace) {
  await api("POST", "/api/v1/namespaces", restrictedNamespace(namespace));
  const operator = (await podsIn(OPERATOR_NAMESPACE)).map(({ metadata: { name } }) =>
    runFolder("pods", OPERATOR_NAMESPACE, name, "pid"),
  );
  const workers = () => globSync(runFolder("pods", namespace, "*", "pid"));
  const cpuIn = (usage) => sum(usage.values(), ({ cpu }) => cpu);
  const pathOf = ({ kind, metadata }) =>
    `/apis/tributary.dev/v1alpha1/namespaces/${namespace}/${KINDS.find((each) => each.kind === kind).plural}/${metadata.name}`;

  /** It ends once the last manifest is Ready, and `isDone` with its status. The CPU is the workers' and the operator's. */
  async function run(manifests, isDone = () => true) {
    const [before, usage] = [noteUsage([...operator, ...workers()], new Map()), new Map()];
    const sampling = setInterval(() => noteUsage(workers(), usage), 25);
    const times = await timed(async () => {
      await apply(manifests, namespace);
      for (const deadline = Date.now() + LONGEST_RUN_MS; ; await sleep(100)) {
        const object = await api("GET", pathOf(manifests.at(-1)));
        const isCurrent = object.status?.observedGeneration === object.metadata.generation;
        if (isCurrent && ready(object)?.status === "True" && isDone(object.status)) return;
        if (Date.now() > deadline) throw new Error(`${object.kind} still says ${JSON.stringify(object.status)}`);
      }
    }).finally(() => clearInterval(sampling));
    const megabytes = Math.max(...usage.values().map((each) => each.megabytes));
    return { ...times, megabytes, cpu: cpuIn(noteUsage(operator, new Map([...before, ...usage]))) - cpuIn(before) };
  }

  return {
    run,
    /** The resources go first, since a finalizer needs the namespace's Secrets. */
    async [Symbol.asyncDispose]() {
      await kubectl(["delete", "tributary", "--all", "--cascade=foreground", "-n", namespace]);
      await api("DELETE", `/api/v1/namespaces/${namespace}`);
    },
  };
}
