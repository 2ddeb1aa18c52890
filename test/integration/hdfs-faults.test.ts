import { expect, test } from "vitest";
import { freePort } from "../stack/processes.ts";
import { fileSource } from "../support/file-source.ts";
import { counters, jsonLines, numbered } from "../support/manifests.ts";
import { jsonReply, startProxy } from "../support/proxy.ts";
import { openSync } from "../support/sync.ts";

async function withOneFile(count = 100) {
  const sync = await openSync(fileSource);
  await sync.put("a.json", jsonLines(numbered(count)));
  return sync;
}

const remoteException = (status, exception) =>
  jsonReply(status, { RemoteException: { exception, message: "Operation is not supported in this state" } });

test("fails over past a NameNode that is down and one that is standby", async () => {
  const sync = await withOneFile();
  using standby = await startProxy(sync.namenodes[0]);
  standby.on(
    () => true,
    () => remoteException(403, "StandbyException"),
  );
  sync.namenodes.unshift(`http://127.0.0.1:${await freePort()}`, standby.url);

  await sync.run();

  expect(await sync.documents()).toEqual(numbered(100));
});

test("waits for a NameNode that does not yet know where its blocks are", async () => {
  const sync = await withOneFile();
  using namenode = await startProxy(sync.namenodes[0]);
  const recover = namenode.on(
    ({ url }) => url.includes("op=OPEN"),
    () => remoteException(403, "SafeModeException"),
  );
  sync.namenodes[0] = namenode.url;

  const running = sync.start();
  await running.says("safe mode");
  recover();

  expect((await running.succeeds()).counters).toEqual(counters({ read: 100, written: 100 }));
});

test("never takes a body that was cut short for the whole file", async () => {
  const sync = await withOneFile(20_000);
  using namenode = await startProxy(sync.namenodes[0]);
  let cuts = 0;
  namenode.on(
    ({ url }) =>
      url.includes("op=OPEN") && Number(/length=(\d+)/.exec(url)[1]) > 10_000 && cuts++ % 2 === 0 && cuts < 6,
    async (_, pass) => {
      const body = Buffer.from(await (await fetch((await pass()).headers.location)).arrayBuffer());
      return { status: 200, body: body.subarray(0, body.indexOf("\n", body.length / 2) + 1) };
    },
  );
  sync.namenodes[0] = namenode.url;

  const result = await sync.run();

  expect(cuts).toBeGreaterThan(5);
  expect(await sync.documents()).toEqual(numbered(20_000));
  expect(result.counters).toEqual(counters({ read: 20_000, written: 20_000 }));
});

test("reads by path through a router that knows no inode paths", async () => {
  const sync = await withOneFile();
  using router = await startProxy(sync.namenodes[0]);
  router.on(
    ({ url }) => url.includes("/.reserved/"),
    () => remoteException(404, "FileNotFoundException"),
  );
  sync.namenodes[0] = router.url;

  await sync.run();

  expect(await sync.documents()).toEqual(numbered(100));
});

test("waits at a file that it may not read, naming it", async () => {
  const sync = await withOneFile();
  await sync.hdfs.chmod(`${sync.folder}/a.json`, "600");

  const running = sync.start();
  await running.says(/AccessDenied.*a\.json/);
  await sync.hdfs.chmod(`${sync.folder}/a.json`, "644");

  expect((await running.succeeds()).counters).toEqual(counters({ read: 100, written: 100 }));
});
