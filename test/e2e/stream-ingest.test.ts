import { FluentClient } from "@fluent-org/logger";
import { readFileSync } from "node:fs";
import { Agent } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { send as request } from "../../src/core/http.ts";
import { asJson } from "../contract/records.ts";
import { root } from "../stack/processes.ts";
import { openClusterSync } from "../support/cluster-sync.ts";
import { api, openNamespace, podLogs, signalPod } from "../support/cluster.ts";
import { kafkaConnection, kafkaSourceWith, openTopic } from "../support/kafka-source.ts";
import { bareListener, postTo, TOKEN } from "../support/listener-source.ts";
import {
  byNumber,
  counters,
  jsonLines,
  numbered,
  resource,
  searchConnection,
  secret,
  secretKey,
} from "../support/manifests.ts";

const KIND = "StreamIngest";

test("scales from 1 to 3 to 1 under load, and through a kill, losing nothing and with its counters in balance", async () => {
  const sync = await openClusterSync(kafkaSourceWith({ numPartitions: 6 }), KIND);
  await sync.deploy();
  await sync.says("Flowing");
  let [produced, isLoading] = [0, true];
  const load = (async () => {
    for (; isLoading; produced += 60, await sleep(100)) await sync.produce(asJson(numbered(60, produced)));
  })();
  const members = async () => (await sync.admin.describeGroups([sync.name])).groups[0];
  async function scaleTo(count) {
    await sync.kubectl("scale", `ingest/${sync.name}`, `--replicas=${count}`);
    await expect.poll(members).toMatchObject({ state: "Stable", members: { length: count } });
    const before = produced;
    await expect.poll(async () => (await sync.status()).counters.read).toBeGreaterThan(before);
  }

  try {
    await scaleTo(3);
    const scale = async () =>
      JSON.parse(await sync.kubectl("get", `ingest/${sync.name}`, "--subresource=scale", "-o", "json")).status;
    await expect.poll(scale).toMatchObject({ replicas: 3 });
    const selected = await sync.kubectl("get", "pods", "-l", (await scale()).selector, "-o", "name");
    expect(selected.trim().split("\n")).toHaveLength(3);
    signalPod((await sync.pods())[0], "SIGKILL");
    await scaleTo(3);
    await scaleTo(1);
  } finally {
    isLoading = false;
    await load;
  }

  await expect
    .poll(sync.status)
    .toMatchObject({ lag: 0, partitions: 6, replicas: 1, counters: counters({ read: produced, written: produced }) });
  expect(byNumber(await sync.documents())).toEqual(numbered(produced));
  await sync.expectToFallSilent();

  await sync.edit({ replicas: 0 });
  await expect.poll(sync.pods).toEqual([]);
  await sync.produce(asJson(numbered(7)));
  await expect.poll(async () => (await sync.says("ScaledToZero")).lag).toBe(7);
});

test("puts an HTTP source behind a Service, and keeps its token out of the pod's spec and logs", async () => {
  const sync = await openClusterSync(bareListener("http"), KIND);
  await sync.deploy({ replicas: 2 });
  const { address } = await sync.says("Flowing");
  const { spec } = await api("GET", `/api/v1/namespaces/${sync.name}/services/${sync.name}-ingest`);
  const isServed = ({ metadata, status }) =>
    Object.entries(spec.selector).every(([label, value]) => metadata.labels[label] === value) &&
    status.containerStatuses?.[0].ready;
  await expect.poll(async () => (await sync.pods()).filter(isServed)).toHaveLength(2);

  for (const [position, pod] of (await sync.pods()).entries()) {
    const { containerPort } = pod.spec.containers[0].ports.find(({ name }) => name === spec.ports[0].targetPort);
    expect(
      (await postTo(`http://${pod.status.podIP}:${containerPort}`)(jsonLines(numbered(5, 5 * position)))).status,
    ).toBe(200);
  }

  expect(address).toBe(`${sync.name}-ingest.${sync.name}.svc:${spec.ports[0].port}`);
  expect(byNumber(await sync.documents())).toEqual(numbered(10));
  await expect.poll(async () => (await sync.status()).counters).toEqual(counters({ read: 10, written: 10 }));
  expect(JSON.stringify(await sync.pods()) + podLogs(sync.name)).not.toContain(TOKEN);
});

/**
 * Stands in for a Service whose routes are two seconds behind. It gives the pod for a new connection. If this process
 * has stalled, it waits for newer routes, since a pod that is stopping outlasts old ones by only a few seconds.
 */
function laggingService(sync) {
  const routes = [];
  let isWatching = true;
  const isServing = ({ metadata, status }) => !metadata.deletionTimestamp && status.containerStatuses?.[0].ready;
  const watching = (async () => {
    for (; isWatching; await sleep(200)) {
      const askedAt = Date.now();
      routes.push({ askedAt, address: (await sync.pods()).find(isServing)?.status.podIP });
    }
  })();
  onTestFinished(() => ((isWatching = false), watching));
  const oldest = () => routes.find(({ askedAt }) => Date.now() - askedAt < 2000);
  return async () => (await vi.waitUntil(oldest, { timeout: 60_000 })).address;
}

test("an edit of an HTTP source fails no request, on kept-alive connections or on new ones", async () => {
  const sync = await openClusterSync(bareListener("http"), KIND);
  await sync.deploy();
  await sync.says("Flowing");
  const [route, [old]] = [laggingService(sync), await sync.pods()];
  await expect.poll(route).toBeDefined();
  let [sent, isSending] = [0, true];
  async function send(keepAlive) {
    const agent = new Agent({ keepAlive });
    const lookup = (_, __, callback) => route().then((address) => callback(null, address, 4), callback);
    const headers = { authorization: `Bearer ${TOKEN}` };
    const options = { method: "POST", agent, lookup, autoSelectFamily: false, headers, timeout: 60_000 };
    const statuses = new Set();
    for (; isSending; await sleep(50)) {
      const body = jsonLines(numbered(1, sent++));
      const reply = request(new URL(`http://service:${sync.port}`), { ...options, body });
      statuses.add(await reply.then((response) => response.resume().statusCode, String));
    }
    agent.destroy();
    return [...statuses];
  }

  const senders = Promise.all([send(true), send(true), send(false)]);
  await sync.edit({ batch: { maxRecords: 500 } });
  await expect
    .poll(async () => (await sync.pods()).map(({ metadata }) => metadata.uid))
    .not.toContain(old.metadata.uid);
  isSending = false;

  expect(await senders).toEqual([[200], [200], [200]]);
  expect(byNumber(await sync.documents())).toEqual(numbered(sent));
});

test("examples/applogs, applied unchanged, takes over the group and takes Fluentd's events", async () => {
  const [apps, topic] = [await openNamespace(), await openTopic("test")];
  await apps.search.deleteIndices("apps");
  onTestFinished(async () => {
    await apps.kubectl("delete", "tributary", "--all");
    await apps.search.deleteIndices("apps");
  });
  const events = readFileSync(`${root}/examples/applogs/data/events.json`, "utf8").trim().split("\n");
  await topic.send(events.map((value) => ({ value })));
  await topic.admin.setOffsets({ groupId: "test", topic: "test", partitions: [{ partition: 0, offset: "2" }] });
  const senders = resource("Connection", "senders", { listener: { token: secretKey("senders", "key") } });
  await apps.apply([...searchConnection(apps.server), kafkaConnection(), secret("senders", { key: TOKEN }), senders]);

  await apps.kubectl("apply", "-f", `${root}/examples/applogs`);
  await apps.kubectl("wait", "--for=condition=Ready", "--timeout=120s", "tributary", "--all");

  const pod = (await apps.pods()).find(({ metadata }) => metadata.name.startsWith("apps-direct"));
  const security = { clientHostname: "sender", sharedKey: TOKEN };
  const fluentd = new FluentClient("app", {
    socket: { host: pod.status.podIP, port: 24_224 },
    ack: { ackTimeout: 60_000 },
    security,
  });
  await fluentd.emit("web", { message: "direct" }).finally(() => fluentd.shutdown());
  const messages = async () => (await apps.search.sources("apps")).map(({ message }) => message).sort();
  await expect.poll(messages).toEqual([...events.slice(2).map((event) => JSON.parse(event).message), "direct"].sort());
});
