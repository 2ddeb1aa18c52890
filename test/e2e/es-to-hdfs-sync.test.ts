import { expect, onTestFinished, test } from "vitest";
import { readStack } from "../stack/stack.ts";
import { openNamespace } from "../support/cluster.ts";
import { exportedFolder, indexAll } from "../support/export.ts";
import { hdfsAdmin } from "../support/hdfs.ts";
import { byNumber, counters, lakeConnection, numbered, resource, searchConnection } from "../support/manifests.ts";
import { startProxy } from "../support/proxy.ts";

const KIND = "EsToHdfsSync";

test("two pods export one snapshot across a suspension, and a schedule then renews it", async () => {
  const namespace = await openNamespace();
  const { name, server } = namespace;
  const { hdfs } = readStack();
  const folder = exportedFolder(hdfs, `/tests/${name}/out`);
  const proxy = await startProxy(server.url);
  onTestFinished(async () => {
    await namespace.kubectl("delete", "tributary", "--all");
    proxy[Symbol.dispose]();
    await hdfsAdmin(hdfs).remove(`/tests/${name}`);
  });
  const status = async () => (await namespace.get(KIND)).status;
  await indexAll(server, name, numbered(2000));
  let pages = 0;
  const release = proxy.on(
    ({ body }) => body.includes("search_after") && ++pages > 8,
    () => new Promise(() => undefined),
  );

  await namespace.apply([
    ...searchConnection({ ...server, url: proxy.url }),
    lakeConnection(hdfs.url),
    resource(KIND, name, {
      source: { connection: "search", index: name, pageSize: 100 },
      target: { connection: "lake", path: folder.path, maxFileSize: "8Ki" },
      parallelism: 2,
    }),
  ]);
  await expect.poll(async () => (await status()).counters?.written).toBeGreaterThan(0);
  const { progress } = await namespace.reaches(KIND, "Running");
  expect(progress.hitsTotal).toBe(2000);
  expect(progress.percent).toBeLessThan(100);
  expect((await namespace.jobs()).map(({ spec }) => spec)).toMatchObject([
    { completionMode: "Indexed", completions: 2 },
  ]);

  await namespace.patch(KIND, { suspend: true });
  await namespace.reaches(KIND, "Suspended");
  await expect.poll(namespace.pods).toEqual([]);
  expect(await folder.names()).toBeUndefined();
  release();
  await indexAll(server, name, numbered(500, 2000), 2000);
  await namespace.patch(KIND, { suspend: false });

  expect(await namespace.reaches(KIND, "Completed")).toMatchObject({
    counters: counters({ read: 2000, written: 2000 }),
    run: { number: 1 },
    published: { path: folder.path, records: 2000 },
  });
  expect(byNumber(await folder.documents())).toEqual(numbered(2000));
  await expect.poll(() => namespace.kubectl("get", "es2h")).toMatch(/True +Completed +100 +2000 +2000 /);

  // Due once, a second after the first run began.
  const tick = new Date(Date.parse((await status()).run.startTime) + 1000);
  const cron = `${tick.getUTCSeconds()} ${tick.getUTCMinutes()} ${tick.getUTCHours()} * * *`;
  await namespace.patch(KIND, { schedule: { cron } });
  expect(await namespace.reaches(KIND, "WaitingForSchedule")).toMatchObject({
    run: { number: 2 },
    nextRunTime: expect.any(String),
  });
  expect(byNumber(await folder.documents())).toEqual(numbered(2500));
  expect(await folder.neighbours()).toEqual(["out"]);
});
