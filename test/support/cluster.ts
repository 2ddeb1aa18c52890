// A namespace of a test's own, under the chart's operator.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { KINDS } from "../../src/kinds/registry.ts";
import { apply, restrictedNamespace } from "../stack/chart.ts";
import { kubeApi } from "../stack/kube-api.ts";
import { kubectl } from "../stack/kubernetes.ts";
import { runFolder } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { ready, uniqueName } from "./manifests.ts";
import { searchAdmin } from "./search.ts";

const PLURALS = Object.fromEntries(KINDS.map(({ kind, plural }) => [kind, plural]));

export const api = (...request) => kubeApi(readStack().kubernetes)(...request);
export const podsIn = async (namespace) => (await api("GET", `/api/v1/namespaces/${namespace}/pods`)).items;
export const signalPod = ({ metadata }, signal) =>
  process.kill(Number(readFileSync(runFolder("pods", metadata.namespace, metadata.name, "pid"))), signal);

/** Everything that the namespace's pods, past and present, have printed. */
export function podLogs(namespace) {
  const logs = existsSync(runFolder("pods", namespace)) ? readdirSync(runFolder("pods", namespace)) : [];
  return logs
    .map((pod) => runFolder("pods", namespace, pod, "log"))
    .filter(existsSync)
    .map((log) => readFileSync(log, "utf8"))
    .join("");
}

export async function openNamespace(serverName = "elasticsearch") {
  const name = uniqueName();
  const server = readStack()[serverName];
  const search = searchAdmin(server);
  const pathOf = (kind, resource = "") =>
    `/apis/tributary.dev/v1alpha1/namespaces/${name}/${PLURALS[kind]}/${resource}`;
  const get = (kind, resource = name) => api("GET", pathOf(kind, resource));
  await apply([restrictedNamespace(name)]);
  onTestFinished(async () => {
    await kubectl(["delete", "tributary", "--all", "-n", name]);
    await api("DELETE", `/api/v1/namespaces/${name}`);
    await search.deleteIndices(name);
  });

  return {
    name,
    server,
    search,
    get,
    apply: (objects) => apply(objects, name),
    kubectl: (...args) => kubectl([...args, "-n", name]),
    patch: (kind, spec, resource = name) => api("PATCH", pathOf(kind, resource), { spec }),
    pods: () => podsIn(name),
    jobs: async () => (await api("GET", `/apis/batch/v1/namespaces/${name}/jobs`)).items,
    events: async () => (await api("GET", `/api/v1/namespaces/${name}/events`)).items,
    /**
     * Waits for the Ready condition of the resource's latest generation to have a reason, and gives its status.
     * It also waits for `more`, which may hold the condition's `message`, and fields of the `status`.
     */
    async reaches(kind, reason, resource = name, more = {}) {
      let object;
      const current = async () => {
        object = await get(kind, resource);
        const { status, metadata } = object;
        return { ...ready(object), status, isCurrent: status.observedGeneration === metadata.generation };
      };
      await expect.poll(current).toMatchObject({ reason, isCurrent: true, message: expect.any(String), ...more });
      return { ...object.status, ready: ready(object) };
    },
    /** What the operator has written in this namespace, from the API server's audit log. */
    operatorWrites() {
      // What follows the last newline may be half written.
      const lines = readFileSync(readStack().kubernetes.auditLog, "utf8").split("\n").slice(0, -1);
      return lines
        .filter((line) => line.includes(name))
        .map((line) => JSON.parse(line))
        .filter(({ objectRef }) => objectRef?.namespace === name)
        .map(({ verb, requestURI }) => `${verb} ${requestURI}`);
    },
  };
}

/** Signals each pod that runs. */
export async function signalAll(namespace, signal) {
  const running = (await podsIn(namespace)).filter(({ status }) => status.containerStatuses?.[0].state.running);
  for (const pod of running) {
    try {
      signalPod(pod, signal);
    } catch (error) {
      // A pod's status says that it runs for a moment after its process has ended.
      if (error.code !== "ESRCH") throw error;
    }
  }
}
