import { copyFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { OPERATOR_NAMESPACE } from "../stack/chart.ts";
import { kubectl } from "../stack/kubernetes.ts";
import { output } from "../stack/output.ts";
import { local, startServer, stopServer, write } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { openNamespace, podsIn } from "../support/cluster.ts";
import { idlePod } from "./admission.ts";
import { useValues } from "./chart.ts";
import { startHttpSource } from "./http-source.ts";
import { NODE } from "./node.ts";
import { openTeam } from "./services.ts";

const QUEUE = "100";

/** kube-network-policies, the Kubernetes project's own implementation, gives its verdict on each new connection. */
async function enforcePolicies() {
  const { url, ca, token } = readStack().kubernetes;
  // It knows no other way to log in than a pod's.
  write("/run/secrets/kubernetes.io/serviceaccount/token", token);
  copyFileSync(ca, "/run/secrets/kubernetes.io/serviceaccount/ca.crt");
  const { hostname, port } = new URL(url);
  const options = [`--hostname-override=${NODE}`, `--nfqueue-id=${QUEUE}`, "--metrics-bind-address=127.0.0.1:0"];
  await startServer("network-policies", [local("network-policies/kube-network-policies"), ...options], {
    env: { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port },
    ready: () => output(["grep", "-w", QUEUE, "/proc/net/netfilter/nfnetlink_queue"]),
  });
  onTestFinished(() => stopServer("network-policies"));
  // Its own rule for this needs the queue of nftables, which some kernels lack.
  const rule = ["FORWARD", "-t", "mangle", "-m", "conntrack", "--ctstate=NEW", "-j", "NFQUEUE", `--queue-num=${QUEUE}`];
  await output(["iptables", "-A", ...rule]);
  onTestFinished(() => output(["iptables", "-D", ...rule]));
}

async function startClient(namespace) {
  await namespace.apply([idlePod("client")]);
  await namespace.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/client");
  return [namespace.name, "client"];
}

/** The names of those ports to which a pod can connect. */
async function openTo([namespace, pod], ports) {
  const tries = Object.entries(ports).map(
    ([name, address]) => `timeout 3 bash -c '</dev/tcp/${address}' && echo ${name} &`,
  );
  const names = await kubectl(["exec", "-n", namespace, pod, "--", "bash", "-c", `${tries.join(" ")} wait`]);
  return names.split("\n").filter(Boolean).sort();
}

test("the chart's policies close each port to all but the peers that need it, and syncs go on", async () => {
  const [team, outsiders, monitoring] = [await openTeam("senders"), await openNamespace(), await openNamespace()];
  await enforcePolicies();
  const source = await startHttpSource(team);
  const [[worker], [operator]] = [await team.pods(), await podsIn(OPERATOR_NAMESPACE)];
  const ports = {
    ingest: `${source.host}/${source.port}`,
    metrics: `${operator.status.podIP}/8080`,
    status: `${worker.status.podIP}/8080`,
  };
  const [neighbour, outsider, scraper] = await Promise.all([team, outsiders, monitoring].map(startClient));
  const access = async () => {
    const pods = Object.entries({
      neighbour,
      outsider,
      scraper,
      operator: [OPERATOR_NAMESPACE, operator.metadata.name],
    });
    return Object.fromEntries(await Promise.all(pods.map(async ([name, pod]) => [name, await openTo(pod, ports)])));
  };
  const all = Object.keys(ports);
  await expect.poll(access).toEqual({ neighbour: all, outsider: all, scraper: all, operator: all });

  await useValues({
    "networkPolicy.enabled": true,
    "networkPolicy.workerNamespaces": [team.name],
    "networkPolicy.scrapers": [
      { namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": monitoring.name } } },
    ],
  });

  // The operator's way to its own port does not leave its pod.
  await expect
    .poll(access)
    .toEqual({ neighbour: ["ingest"], outsider: [], scraper: ["metrics"], operator: ["metrics", "status"] });
  await team.patch("StreamIngest", { transforms: [{ set: { edited: "true" } }] });
  await team.reaches("StreamIngest", "Flowing");
  expect(await source.post({ n: 1 })).toBe(200);
  expect(await team.search.sources(team.name)).toMatchObject([{ n: 1 }]);
});
