// On one node, which can never place a replica. test/long/lean-node-loss has the cluster.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { setUser } from "../stack/search.ts";
import { fileSource } from "../support/file-source.ts";
import { inProcess, startInProcess } from "../support/in-process.ts";
import { kafkaSourceWith } from "../support/kafka-source.ts";
import { AS_DECLARED, DECLARED, holdNth, LEAN, leanInspector, openLeanSync, ROWS, STEPS } from "../support/lean.ts";
import { httpSource } from "../support/listener-source.ts";
import { byNumber, jsonLines, numbered, searchConnection } from "../support/manifests.ts";
import { AFTER, BEFORE, openIndex } from "../support/migration.ts";
import { HANG_UP, jsonReply } from "../support/proxy.ts";
import { recordSource } from "../support/sql-source.ts";
import { inFullSuite } from "../support/suite.ts";
import { openSync } from "../support/sync.ts";

const kafka = kafkaSourceWith({ numPartitions: 2 });
const wasLean = ({ proxy }) => proxy.requests.some(STEPS.droppingReplicas);
const indexAlone = (sync) => [...searchConnection(sync.login), ...sync.others];

/** Starts a load, and holds it after its first batch. */
async function midLoad(sync, start = () => sync.run()) {
  const [held, running] = [holdNth(sync.proxy, 2, STEPS.writing), start()];
  return { release: await held, running };
}

test.each([
  ["files", "elasticsearch", fileSource],
  ["Kafka", "opensearch", kafka],
  ["SQL", "elasticsearch", recordSource("postgres")],
  ...inFullSuite(["a database's log", "opensearch", recordSource("mysql", "Log")]),
])(
  "a first load from %s into %s is lean, and is searchable as declared once it is Ready",
  async (_, serverName, source) => {
    const sync = await openLeanSync(source, { serverName });
    const { release, running } = await midLoad(sync);
    expect(await sync.leanState()).toEqual(LEAN);
    release();

    expect((await running).ready.status).toBe("True");
    expect(await sync.leanState()).toEqual(AS_DECLARED);
    await sync.expectSearchable();
    expect(byNumber(await sync.documents())).toEqual(ROWS);
  },
);

test.for(inFullSuite(3))("%i pods share one lean load, and the last ends it", async (parallelism) => {
  const sync = await openLeanSync(fileSource);
  sync.spec.parallelism = parallelism;
  for (const part of [1, 2]) await sync.put(`more-${part}.json`, jsonLines(numbered(ROWS.length, part * ROWS.length)));

  await sync.run();

  expect([wasLean(sync), await sync.leanState()]).toEqual([true, AS_DECLARED]);
  await sync.expectSearchable(3 * ROWS.length);
});

test.for(inFullSuite("manage"))("a sync whose user may not %s the index writes beside a lean load", async () => {
  const sync = await openLeanSync(fileSource);
  const { release, running } = await midLoad(sync);
  const other = await openSync(fileSource);
  setUser(other.name, "least-password", ["tributary_state", "tributary_write"]);
  Object.assign(other.login, { username: other.name, password: "least-password" });
  other.spec.target = { index: sync.name };
  await other.produce(['{"n":-1}']);

  await other.run();

  expect(await sync.leanState()).toEqual(LEAN);
  release();
  await running;
  await sync.expectSearchable(ROWS.length + 1);
});

test("by default a large load is lean, and what was not declared goes back to what it was", async () => {
  const settings = { auto_expand_replicas: "0-2" };
  const sync = await openLeanSync(kafka, { settings, leanLoads: undefined, rows: numbered(10_000) });
  const { release, running } = await midLoad(sync);
  expect(await sync.leanState()).toEqual({ ...LEAN, autoExpand: "false" });
  release();
  await running;
  expect(await sync.leanState()).toEqual({ replicas: "0", autoExpand: "0-2" });
});

test.each([
  ["is small", { leanLoads: undefined }],
  ["is told not to be", { leanLoads: { when: "Never" } }],
  ["must reach every copy", { settings: { number_of_replicas: 0, "write.wait_for_active_shards": "all" } }],
  [
    "goes into an index that has been written to",
    {},
    async (sync) => {
      await inProcess(["run", "--once"], indexAlone(sync));
      await sync.search.call("PUT", `/${sync.name}/_doc/other`, {});
    },
  ],
  [
    "has a user who may not monitor the cluster",
    {},
    ({ proxy }) =>
      proxy.on(
        ({ url }) => url.startsWith("/_cluster/state"),
        () => jsonReply(403, { error: { type: "security_exception" } }),
      ),
  ],
])("a load that %s keeps its replicas", async (_, spec, prepare) => {
  const sync = await openLeanSync(fileSource, spec);
  await prepare?.(sync);
  expect((await sync.run()).counters.written).toBe(ROWS.length);
  expect(wasLean(sync)).toBe(false);
});

test("a stream is not Ready until its backlog is loaded, although more keeps coming, and then goes on", async () => {
  const sync = await openLeanSync(kafka);
  const { release, running } = await midLoad(sync, () => startInProcess(["run"], sync.manifests()));
  await running.says(/Loading.*has no replicas/);
  await sync.produce(numbered(300, ROWS.length).map((row) => JSON.stringify(row)));
  release();
  await running.says(/Flowing/);
  expect(await sync.leanState()).toEqual(AS_DECLARED);
  await expect.poll(async () => (await sync.documents()).length).toBe(900);
});

test.for(inFullSuite(8000))(
  "a load of %i records that is killed while bulks have run ahead of a late one counts each record once",
  async (count) => {
    const rows = numbered(count);
    const sync = await openLeanSync(fileSource, { rows });
    sync.spec.batch = { maxRecords: 1000, concurrency: 3 };
    const held = holdNth(sync.proxy, 1, STEPS.writing);
    const doomed = sync.start();
    await held;
    await expect.poll(() => sync.proxy.requests.filter(STEPS.writing).length).toBeGreaterThanOrEqual(6);
    await doomed.kill();

    expect((await sync.run()).counters).toMatchObject({ read: count, written: count });
    expect(byNumber(await sync.documents())).toEqual(rows);
  },
);

describe("the replicas come back", () => {
  const steps = Object.keys(STEPS).filter((step) => step !== "writing");
  test.each(["writing", ...inFullSuite(...steps)])(
    "after a kill just after %s, even if the sync never runs again",
    async (step) => {
      const sync = await openLeanSync(fileSource);
      const doomed = sync.start();
      await sync.proxy.onNth(1, STEPS[step], async (_, pass) => (await pass(), await doomed.kill(), HANG_UP));

      expect(await inProcess(["run", "--once"], indexAlone(sync))).toMatchObject({ exitCode: 0 });
      expect(await sync.leanState()).toEqual(AS_DECLARED);
      await sync.run();
      expect(byNumber(await sync.documents())).toEqual(ROWS);
    },
  );

  test.for([0, ...inFullSuite(5000)])("when the run is told to stop, and the cluster takes %i ms", async (delay) => {
    const sync = await openLeanSync(fileSource);
    sync.proxy.on(STEPS.ending, (_, pass) => sleep(delay).then(() => pass()));
    const { running } = await midLoad(sync, () => startInProcess(["run", "--once"], sync.manifests()));
    running.terminate();
    await running.ended;
    expect(await sync.leanState()).toMatchObject({ replicas: "1", refresh: "2s" });
  });

  test("when the sync stalls", async () => {
    const sync = await openLeanSync(kafka, { mappings: { properties: { text: { type: "long" } } } });
    sync.spec.onError = "Stall";
    await sync.runToFailure();
    expect([wasLean(sync), await sync.leanState()]).toMatchObject([true, { replicas: "1", refresh: "2s" }]);
  });

  test("when the load stops writing, and not while it goes on", async () => {
    const sync = await openLeanSync(fileSource);
    const [{ release, running }, later] = [await midLoad(sync), holdNth(sync.proxy, 1, STEPS.writing)];
    await sync.moveLease(30_000);
    release();
    const releaseLater = await later;
    expect(await sync.moveLease(-1)).toBeGreaterThan(30_000);
    await expect.poll(() => sync.leanState()).toEqual(AS_DECLARED);
    releaseLater();
    expect((await running).counters.written).toBe(ROWS.length);
  });

  test("before a sender's records to the same index are acknowledged", async () => {
    const sync = await openLeanSync(fileSource);
    const { release, running } = await midLoad(sync);
    const pushed = await openSync(httpSource);
    pushed.spec.target = { index: sync.name };
    pushed.produce(['{"n":-1}']);
    await pushed.run();
    expect(await sync.leanState()).toEqual(AS_DECLARED);
    release();
    await running;
    expect(await sync.documents()).toHaveLength(ROWS.length + 1);
  });

  test("although a frozen worker wakes up to drop them", async () => {
    const sync = await openLeanSync(fileSource);
    const [held, running] = [holdNth(sync.proxy, 1, STEPS.droppingReplicas), sync.run()];
    const release = await held;
    await sync.moveLease(-1);
    await expect.poll(() => sync.leanState()).toEqual(AS_DECLARED);
    const writing = holdNth(sync.proxy, 1, STEPS.writing);
    release();
    const goOn = await writing;
    expect(await sync.leanState()).toEqual(AS_DECLARED);
    goOn();
    await running;
  });
});

test("lean settings are no difference, and one that is changed by hand meanwhile stays", async () => {
  const sync = await openLeanSync(fileSource, { settings: { refresh_interval: "2s" } });
  const { release, running } = await midLoad(sync);
  expect((await sync.command("diff")).stdout).toMatch(/unchanged/);
  await sync.search.setSettings(sync.name, { number_of_replicas: 2 });
  release();
  await running;
  expect(await sync.leanState()).toEqual({ ...AS_DECLARED, replicas: "2" });
});

test("an index that is seldom refreshed anyway keeps its interval", async () => {
  const sync = await openLeanSync(fileSource, { settings: { ...DECLARED, refresh_interval: "5m" } });
  const { release, running } = await midLoad(sync);
  expect(await sync.leanState()).toEqual({ ...LEAN, refresh: "5m" });
  release();
  await running;
  await sync.expectSearchable();
});

test("an edit to no replicas ends the wait for them", async () => {
  const sync = await openLeanSync(fileSource);
  const doomed = sync.start();
  await sync.proxy.onNth(1, STEPS.writing, async (_, pass) => (await pass(), await doomed.kill(), HANG_UP));
  // As on a cluster whose replicas take long to recover.
  sync.proxy.on(
    ({ url }) => url.startsWith("/_cluster/allocation/explain"),
    () => jsonReply(200, { can_allocate: "throttled" }),
  );
  sync.index.settings = { ...DECLARED, number_of_replicas: 0 };

  const running = startInProcess(["run", "--once"], indexAlone(sync));
  await expect.poll(() => sync.leanState()).toEqual({ ...AS_DECLARED, replicas: "0" });
  expect(await running.ended).toMatchObject({ exitCode: 0 });
});

test("a lookup in an index waits for its load, and so misses nothing", async () => {
  const sync = await openLeanSync(fileSource);
  const { release, running } = await midLoad(sync);
  const reader = await openSync(fileSource);
  const lookup = { connection: "search", index: sync.name, key: { n: "doc.n" }, target: "row" };
  reader.spec.transforms = [{ lookup }];
  await reader.produce(['{"n":599}']);

  const reading = startInProcess(["run"], reader.manifests());
  await reading.says(/ReferenceNotReady.*is being loaded/);
  release();
  await running;
  await expect.poll(() => reader.documents()).toEqual([{ n: 599, row: ROWS[599] }]);
});

test.each([
  ["files", fileSource],
  ["SQL", recordSource("postgres")],
  ...inFullSuite(["a database's log", recordSource("postgres", "Log")]),
])("a Replace from %s fills its generation lean, and swaps it in as declared", async (_, source) => {
  const sync = await openLeanSync(source, { target: { mode: "Replace" } });
  const swapping = holdNth(sync.proxy, 1, ({ url, body }) => url === "/_aliases" && body.includes("is_write_index"));
  const { release, running } = await midLoad(sync);
  const next = `${sync.name}-000002`;
  expect([await sync.leanState(), await sync.leanState(next)]).toEqual([AS_DECLARED, { ...LEAN, refresh: "-1" }]);
  release();
  const swap = await swapping;
  expect(await sync.leanState(next)).toEqual(AS_DECLARED);
  swap();
  await running;
  await sync.expectSearchable();
});

test("a migration copies lean, and has its inherited replicas before it asks for approval", async () => {
  const index = await openIndex("opensearch");
  const [{ leanState }, next] = [leanInspector(index.search, index.name), `${index.name}-000002`];
  await index.run({ ...BEFORE, settings: undefined });
  await index.search.setSettings(index.name, { number_of_replicas: 1, refresh_interval: DECLARED.refresh_interval });
  const model = await index.seed(500);
  await index.search.call("POST", `/${index.name}/_refresh`);
  const spec = { mappings: AFTER.mappings, leanLoads: { when: "Always" } };

  const [held, running] = [
    holdNth(index.proxy, 1, index.isCopy),
    index.run({ ...spec, migration: { promote: "Manual" } }),
  ];
  const release = await held;
  expect(await leanState(next)).toEqual({ ...LEAN, refresh: "-1" });
  release();
  expect(await running).toMatchObject({ reason: "AwaitingApproval" });
  expect(await leanState(next)).toEqual(AS_DECLARED);

  expect(await index.run({ ...spec, migration: AFTER.migration })).toMatchObject({ reason: "InSync", index: next });
  expect(await index.search.byId(index.name)).toEqual(model);
});
