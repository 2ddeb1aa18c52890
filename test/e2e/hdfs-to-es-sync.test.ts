import { expect, test } from "vitest";
import { OPERATOR_NAMESPACE } from "../stack/chart.ts";
import { setUser } from "../stack/search.ts";
import { openClusterSync } from "../support/cluster-sync.ts";
import { api, podLogs, signalPod } from "../support/cluster.ts";
import { fileSource } from "../support/file-source.ts";
import { byNumber, counters, jsonLines, numbered, searchConnection, secret } from "../support/manifests.ts";

async function open(count = 1000) {
  const sync = await openClusterSync(fileSource, "HdfsToEsSync");
  await sync.put("a.json", jsonLines(numbered(count)));
  async function expectComplete() {
    const status = await sync.says("Completed");
    expect(byNumber(await sync.documents())).toEqual(numbered(count));
    return status;
  }
  const hasRead = (least) =>
    expect.poll(async () => (await sync.status()).counters?.read ?? 0).toBeGreaterThanOrEqual(least);
  return { ...sync, expectComplete, hasRead };
}

test("splits a file over the pods of an Indexed Job, shows progress, and survives their deaths", async () => {
  const sync = await open(3000);
  const release = sync.holdBulksAfter(8);
  await sync.deploy({ parallelism: 3, source: { splitSize: "4Ki" } });
  await sync.hasRead(100);
  await expect.poll(async () => (await sync.pods()).filter(({ status }) => status.phase === "Running")).toHaveLength(3);

  const { progress, run, ready } = await sync.says("Running");
  expect(ready.status).toBe("False");
  expect(progress).toMatchObject({ filesDone: 0, filesTotal: 1, bytesTotal: jsonLines(numbered(3000)).length });
  expect(progress.percent).toBeGreaterThan(0);
  expect(progress.recordsPerSecond).toBeGreaterThan(0);
  expect(progress.estimatedFinishTime > run.startTime).toBe(true);
  expect(await sync.jobs()).toMatchObject([
    { spec: { completionMode: "Indexed", completions: 3 }, metadata: { ownerReferences: [{ kind: "HdfsToEsSync" }] } },
  ]);

  const [first, second] = await sync.pods();
  signalPod(first, "SIGKILL");
  await api("DELETE", `/api/v1/namespaces/${sync.name}/pods/${second.metadata.name}`);
  release();

  const status = await sync.expectComplete();
  expect(status.counters).toEqual(counters({ read: 3000, written: 3000 }));
  expect(status.run.finishTime).toBeDefined();
});

test("writes nothing once all is settled, and reloads nothing when it is re-created", async () => {
  const sync = await open();
  await sync.deploy();
  const first = await sync.expectComplete();
  await sync.expectToFallSilent();

  await sync.kubectl("delete", "tributary", "--all");
  await expect.poll(sync.jobs).toEqual([]);
  await sync.deploy();
  expect(await sync.expectComplete()).toMatchObject({ run: first.run, load: first.load });
  expect(await sync.jobs()).toEqual([]);
});

test("follows its schedule, reading only what is new", async () => {
  const sync = await open();
  await sync.deploy({ schedule: { cron: "*/5 * * * * *" } });
  await sync.hasRead(1000);

  await sync.put("b.json", jsonLines(numbered(10, 1000)));
  await sync.hasRead(1010);
  const { number } = (await sync.status()).run;
  await expect.poll(async () => (await sync.status()).run.number).toBeGreaterThan(number);
  await sync.edit({ schedule: { cron: "0 2 1 1 *", timeZone: "America/Sao_Paulo" } });

  await expect.poll(async () => (await sync.status()).nextRunTime).toMatch(/-01-01T05:00:00Z$/);
  expect((await sync.says("WaitingForSchedule")).counters).toEqual(counters({ read: 1010, written: 1010 }));
  expect((await sync.jobs()).length).toBeLessThanOrEqual(1);
});

test("stops its pods when suspended, and goes on from the checkpoint", async () => {
  const sync = await open();
  const release = sync.holdBulksAfter(4);
  await sync.deploy();
  await sync.hasRead(100);

  await sync.edit({ suspend: true });
  await sync.says("Suspended");
  await expect.poll(sync.pods).toEqual([]);
  release();
  await sync.edit({ suspend: false });

  expect(await sync.expectComplete()).toMatchObject({
    run: { number: 1 },
    counters: counters({ read: 1000, written: 1000 }),
  });
});

test("starts over on an edit in mid-run, with no overlap and no leftovers", async () => {
  const sync = await open();
  const release = sync.holdBulksAfter(4);
  await sync.deploy();
  await sync.hasRead(100);

  await sync.edit({ transforms: [{ filter: "doc.n >= 900" }] });
  await expect
    .poll(async () => (await sync.jobs()).map(({ metadata }) => metadata.name))
    .toEqual([`${sync.name}-run-2`]);
  release();

  expect((await sync.says("Completed")).load.cause).toBe("SpecChanged");
  expect(byNumber(await sync.documents())).toEqual(numbered(100, 900));
});

test("starts over and says so when its index, and later its state, is deleted", async () => {
  const sync = await open();
  await sync.deploy({ parallelism: 2 });
  await sync.expectComplete();

  for (const [index, cause] of [
    [`${sync.name}-000001`, "TargetReplaced"],
    [`tributary-state-${sync.name}`, "StateLost"],
  ]) {
    await sync.search.call("DELETE", `/${index}`);
    await expect.poll(async () => (await sync.status()).load.cause).toBe(cause);
    await sync.expectComplete();
  }
  const isWarning = ({ type, reason }) => type === "Warning" && reason === "StartedOver";
  await expect.poll(async () => (await sync.events()).filter(isWarning)).toHaveLength(2);
});

test("never lets a bulk re-create the alias of an index that is deleted in mid-run", async () => {
  const sync = await open();
  const release = sync.holdBulksAfter(4);
  await sync.deploy();
  await sync.hasRead(100);

  await sync.search.call("DELETE", `/${sync.name}-000001`);
  release();

  expect((await sync.expectComplete()).load.cause).toBe("TargetReplaced");
  expect(Object.keys(await sync.search.call("GET", `/${sync.name}`))).toEqual([`${sync.name}-000001`]);
});

test("names an outage that only the workers meet, and one that the operator meets too", async () => {
  const sync = await open();
  await sync.deploy({}, { settings: { "blocks.write": true } });
  await sync.says("TargetBlocked");

  const reconnect = sync.proxy.cutOff();
  await sync.reaches("Connection", "Unreachable", "search");
  await expect
    .poll(async () => (await sync.status()).conditions[0].message)
    .toContain('Connection "search": cannot reach');
  reconnect();
  await sync.patch("EsIndex", { settings: { "blocks.write": false } });

  expect((await sync.expectComplete()).counters).toEqual(counters({ read: 1000, written: 1000 }));
});

test("picks up a rotated password in the same pod, and shows it nowhere", async () => {
  const sync = await open();
  const passwords = ["planted-before", "planted-after"];
  setUser(sync.name, passwords[0]);
  const release = sync.holdBulksAfter(4);
  await sync.deploy({ suspend: true });
  await sync.apply(
    searchConnection({ ...sync.server, url: sync.proxy.url, username: sync.name, password: passwords[0] }),
  );
  await sync.edit({ suspend: false });
  await sync.hasRead(100);
  const [pod] = await sync.pods();

  setUser(sync.name, passwords[1]);
  await sync.reaches("Connection", "AuthenticationFailed", "search");
  release();
  await expect.poll(() => podLogs(sync.name)).toContain("AuthenticationFailed");
  await sync.apply([secret("search-user", { password: passwords[1] })]);
  await sync.expectComplete();

  expect(await sync.pods()).toMatchObject([
    { metadata: { uid: pod.metadata.uid }, spec: { automountServiceAccountToken: false } },
  ]);
  const shown =
    (await sync.kubectl("get", "tributary,jobs,pods,events", "-o", "json")) +
    podLogs(sync.name) +
    podLogs(OPERATOR_NAMESPACE);
  for (const password of passwords) {
    expect(shown).not.toMatch(new RegExp(`${password}|${btoa(`${sync.name}:${password}`)}`));
  }
});

test("stalls with the path of a wrong field, and on a mapping that every record fails", async () => {
  const sync = await open();
  await sync.deploy(
    { transforms: [{ filter: "true" }, { set: { a: "doc.n +" } }] },
    { mappings: { properties: { text: { type: "date" } } } },
  );
  const stalled = await sync.says("InvalidSpec");
  expect(stalled.conditions).toMatchObject([
    { type: "Ready", status: "False" },
    { type: "Stalled", status: "True" },
  ]);
  expect(stalled.ready.message).toMatch(/^spec.transforms\[1\].set.a: /);

  await sync.edit({ transforms: [], worker: { resources: { limits: { memory: "plenty" } } } });
  expect((await sync.says("InvalidSpec")).ready.message).toMatch(/^spec.worker: /);

  await sync.edit({ worker: null });
  expect((await sync.says("TooManyFailures")).ready.message).toMatch(/field "text" of type date.*offset 0/);
});

test("says why a pod cannot be scheduled", async () => {
  const sync = await open(10);
  await sync.deploy({ worker: { nodeSelector: { pool: "absent" } } });
  await sync.says("WorkerUnschedulable");

  await sync.edit({ worker: null });
  await sync.expectComplete();
});
