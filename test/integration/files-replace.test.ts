import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { fileSource } from "../support/file-source.ts";
import { byNumber, counters, jsonLines, numbered, resource } from "../support/manifests.ts";
import { HANG_UP } from "../support/proxy.ts";
import { runWith } from "../support/requests.ts";
import { openSync } from "../support/sync.ts";

async function open() {
  const sync = await openSync(fileSource);
  sync.others.push(
    resource("EsIndex", sync.name, { connection: "search", mappings: { properties: { text: { type: "keyword" } } } }),
  );
  sync.spec = {
    target: { indexRef: sync.name, connection: undefined, index: undefined, mode: "Replace", idExpression: "doc.n" },
    batch: { maxRecords: 100 },
    parallelism: 2,
  };
  const generations = async () =>
    Object.keys(await sync.search.call("GET", `/${sync.name}-0*`))
      .map((name) => Number(name.slice(-6)))
      .sort();
  return Object.assign(sync, { generations, served: async () => byNumber(await sync.documents()) });
}

test("serves the old documents until the new are complete, through a kill, and loads nothing while the files are unchanged", async () => {
  const sync = await open();
  await sync.put("a.json", jsonLines(numbered(300)));
  await sync.run();
  await sync.run();
  expect([await sync.served(), await sync.generations()]).toEqual([numbered(300), [1, 2]]);

  await sync.hdfs.remove(`${sync.folder}/a.json`);
  await sync.put("b.json", jsonLines(numbered(600, 1000)));
  const doomed = sync.start();
  await sync.proxy.onNth(4, sync.isBulk, () => doomed.kill().then(() => HANG_UP));
  expect(await sync.served()).toEqual(numbered(300));

  const { counters: counted, load } = await sync.run();
  expect([counted, load.cause]).toEqual([counters({ read: 600, written: 600 }), "FilesChanged"]);
  expect(await sync.served()).toEqual(numbered(600, 1000));
  expect(await sync.generations()).toEqual([2, 3]);
  expect(
    (await sync.search.call("GET", `/${sync.name}/_mapping`))[`${sync.name}-000003`].mappings.properties.text.type,
  ).toBe("keyword");
});

test("refuses two syncs that would each drop the other's documents, unless one is suspended", async () => {
  const sync = await open();
  await sync.put("a.json", jsonLines(numbered(3)));
  const rival = resource("HdfsToEsSync", `${sync.name}-rival`, sync.manifests().at(-1).spec);
  sync.others.push(rival);

  const { ready } = await sync.runToFailure();
  expect(ready).toMatchObject({ reason: "InvalidSpec", message: expect.stringContaining(`"${sync.name}-rival"`) });
  expect(await sync.generations()).toEqual([1]);

  rival.spec.suspend = true;
  // The command fails for the suspended one.
  expect((await sync.runToFailure()).ready.reason).toBe("Completed");
  expect(await sync.served()).toEqual(numbered(3));
});

test("swaps in neither a load with an unreadable file nor an empty one", async () => {
  const sync = await open();
  await sync.put("a.json", jsonLines(numbered(10)));
  await sync.run();

  await sync.put("a.json", jsonLines(numbered(5, 100)));
  await sync.put("b.json.gz", gzipSync(jsonLines(numbered(5, 105))).subarray(0, 40));
  expect((await sync.runToFailure()).ready.reason).toBe("FileUnreadable");
  expect(await sync.served()).toEqual(numbered(10));

  await sync.hdfs.remove(sync.folder);
  expect((await sync.runToFailure()).ready.reason).toBe("NoFilesFound");
  expect(await sync.served()).toEqual(numbered(10));

  await sync.put("a.json", jsonLines(numbered(5, 100)));
  await sync.run();
  expect([await sync.served(), await sync.generations()]).toEqual([numbered(5, 100), [2, 4]]);
});

test("replays no dead letter of an earlier load, however shortly before this one it was made", async () => {
  const sync = await open();
  sync.spec.transforms = [{ convert: { size: "integer" } }];
  await sync.put("a.json", jsonLines([...numbered(200), { n: 999, size: "large" }]));
  await sync.run();
  // As if a worker whose clock is ahead had made it.
  const ahead = Date.now() + 60_000;
  const [{ _index, _id, _source }] = await sync.search.hits("tributary-dead-letters-default", {
    wildcard: { sync: `*/${sync.name}` },
  });
  const path = `/${_index}/_doc/${_id}?version_type=external&version=${1000 * ahead}`;
  await sync.search.call("PUT", path, { ..._source, time: new Date(ahead) });
  await sync.put("a.json", jsonLines(numbered(5)));
  sync.spec.transforms = [];
  await sync.run();

  expect((await runWith(sync, "replay")).result.message).toContain("0 written, 1 superseded");
  expect(await sync.served()).toEqual(numbered(5));
});
