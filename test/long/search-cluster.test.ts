// OpenSearch on two nodes, where a replica can lag and zones constrain an index.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { countDocuments, getDocuments, refresh, scroll, search } from "../../src/elasticsearch/documents.ts";
import { startSearchCluster } from "../stack/search.ts";
import { uniqueName } from "../support/manifests.ts";
import { AFTER, BEFORE, openIndex } from "../support/migration.ts";
import { openClient } from "../support/search-client.ts";
import { searchAdmin } from "../support/search.ts";

let cluster, server, admin;

beforeAll(async () => {
  const node = (zone) => ({ "node.attr.zone": zone, "cluster.indices.replication.strategy": "SEGMENT" });
  cluster = await startSearchCluster("opensearch", [node("a"), node("b")]);
  [server] = cluster.nodes;
  admin = searchAdmin(server);
  await admin.call("GET", "/_cluster/health?wait_for_nodes=2&timeout=2m");
});
afterAll(() => cluster?.stop());

async function configure(settings) {
  await admin.call("PUT", "/_cluster/settings", { persistent: settings });
  const persistent = Object.fromEntries(Object.keys(settings).map((name) => [name, null]));
  onTestFinished(async () => void (await admin.call("PUT", "/_cluster/settings", { persistent })));
}

const slowReplication = () =>
  configure({ "indices.recovery.max_bytes_per_sec": "100b", "indices.replication.max_bytes_per_sec": "100b" });
const untilGreen = (index) => admin.call("GET", `/_cluster/health/${index}?wait_for_status=green&timeout=2m`);

test("reads see every acknowledged write while a replica lags", async () => {
  const [name, client] = [uniqueName(), openClient(server)];
  await admin.call("PUT", `/${name}`, { settings: { number_of_replicas: 1 } });
  await untilGreen(name);
  await slowReplication();
  const lines = Array.from({ length: 500 }, (_, n) => `{"index":{"_id":"${n}"}}\n{"text":"${uniqueName()}"}\n`);
  await admin.call("POST", `/${name}/_bulk`, lines.join(""));
  await refresh(client, name);

  for (let round = 0; round < 6; round++) {
    expect(await countDocuments(client, name)).toBe(500);
    expect(await search(client, name, { size: 500 })).toHaveLength(500);
    expect((await Array.fromAsync(scroll(client, name, {}))).flat()).toHaveLength(500);
    expect(await getDocuments(client, [{ index: name, id: "7" }])).toMatchObject([{ _id: "7" }]);
  }
  expect((await admin.call("GET", `/${name}/_count?preference=_replica`)).count).toBe(0);
});

test("an index migrates while the replicas of its copy lag", async () => {
  const index = await openIndex("opensearch", server);
  const replicated = (spec) => ({ ...spec, settings: { ...spec.settings, number_of_replicas: 1 } });
  await index.run(replicated(BEFORE));
  const documents = await index.seed(500);

  const outcome = index.run(replicated(AFTER));
  await index.proxy.onNth(1, index.isCopy, async (_, pass) => {
    await untilGreen(`${index.name}-000002`);
    await slowReplication();
    return pass();
  });

  expect(await outcome).toMatchObject({ reason: "InSync", index: `${index.name}-000002` });
  const { hits } = await admin.call("GET", `/${index.name}/_search?size=1000&preference=_primary`);
  expect(Object.fromEntries(hits.hits.map(({ _id, _source }) => [_id, _source]))).toEqual(documents);
});

test("the state index is created where every index must have a copy in each of three zones", async () => {
  await configure({
    "cluster.routing.allocation.awareness.attributes": "zone",
    "cluster.routing.allocation.awareness.force.zone.values": "a,b,c",
    "cluster.routing.allocation.awareness.balance": true,
  });
  const [index, namespace] = [await openIndex("opensearch", server), uniqueName()];
  const inThreeZones = (spec) => ({ ...spec, settings: { ...spec.settings, number_of_replicas: 2 } });
  await index.run(inThreeZones(BEFORE), "-n", namespace);
  await index.seed(5);

  expect(await index.run(inThreeZones(AFTER), "-n", namespace, "--give-up-after=10s")).toMatchObject({
    reason: "InSync",
    documents: 5,
  });
});
