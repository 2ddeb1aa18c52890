import { expect, onTestFinished, test } from "vitest";
import { degraded, resource } from "../support/manifests.ts";
import { HANG_UP } from "../support/proxy.ts";
import { openLake } from "../support/rewritten-files.ts";

const isWrite = ({ method, url }) => url.includes("/_bulk") || (method === "PUT" && url.includes("/_doc/"));

test.for(["Index", "Create", "Upsert"])(
  "under %s, a rewrite ends right when killed after any write",
  async (action) => {
    const sync = await openLake({ target: { idExpression: "doc.id", action } });
    await sync.write({ "a/part-0": "both:1", "b/part-0": "both:2 kept:1 cancelled:1" });
    await sync.run();
    await sync.remove("b");
    await sync.write({ "b/part-1": "kept:2" });

    // Each run gets one write further than the last, counted from where that one left off.
    let kills = 0;
    for (let hasEnded = false; !hasEnded; kills++) {
      const doomed = sync.start();
      let writes = 0;
      const stop = sync.proxy.on(isWrite, async (_, pass) => {
        const reply = await pass();
        return ++writes > kills ? doomed.kill().then(() => HANG_UP) : reply;
      });
      hasEnded = (await doomed.ended).exitCode === 0;
      stop();
    }

    expect(kills).toBeGreaterThan(4);
    expect(await sync.rows()).toBe("both:1 kept:2");
  },
);

test.for(["elasticsearch", "opensearch"])(
  "on %s, a row that moves to another index or routing leaves no copy",
  async (server) => {
    const sync = await openLake({ parallelism: 2 }, server);
    const indices = `${sync.name}-*`;
    sync.spec.target = {
      idExpression: "doc.id",
      indexExpression: `"${sync.name}-" + string(doc.value % 2)`,
      allowedIndices: [indices],
      routingExpression: "doc.value",
    };
    await sync.search.call("PUT", `/${sync.name}-0`, { settings: { number_of_shards: 3 } });
    await sync.write({ "a.json": "a:1 b:2 c:2 d:2", "b.json": "e:1" });
    await sync.run();
    await sync.write({ "a.json": "a:2 b:4 c:6" });
    expect((await sync.command("verify")).stdout).toMatch(/^extra +d$/m);
    await sync.run();

    expect(await sync.rows(indices)).toBe("a:2 b:4 c:6 e:1");
    expect((await sync.command("verify")).exitCode).toBe(0);
  },
);

test.for(["Index", "Create"])(
  "under %s, edits of the ids and the filter leave only what the spec now gives",
  async (action) => {
    const sync = await openLake();
    await sync.write({ "a.json": "a b c d" });
    for (const [idExpression, filter, expected] of [
      [undefined, "true", "a b c d"],
      [undefined, 'doc.id != "a"', "b c d"],
      ["doc.id", 'doc.id != "a"', "b c d"],
      ["doc.id", 'doc.id != "b"', "a c d"],
      ['"x" + doc.id', 'doc.id != "b"', "a c d"],
      [undefined, 'doc.id != "c"', "a b d"],
    ]) {
      sync.spec = { target: { action, idExpression }, transforms: [{ filter }] };
      await sync.run();
      expect(await sync.rows(), `${idExpression}, ${filter}`).toBe(expected);
    }
  },
);

test("an edit that stops matching a file or changes the target deletes nothing", async () => {
  const sync = await openLake({ target: { idExpression: "doc.id" } });
  await sync.write({ "part-0": "a", "part-1": "b" });
  for (const file of ["part-0", "part-1"]) {
    sync.spec.source = { path: `${sync.folder}/${file}` };
    await sync.run();
  }
  sync.spec.target.index = `${sync.name}-next`;
  await sync.run();

  expect([await sync.rows(), await sync.rows(`${sync.name}-next`)]).toEqual(["a b", "b"]);
});

test("a file that goes to the trash is replaced by the one that takes its name", async () => {
  const sync = await openLake();
  const trash = `/user/hdfs/.Trash/Current${sync.folder}`;
  onTestFinished(async () => void (await sync.hdfs.remove(trash)));
  await sync.write({ "a.json": "a b" });
  await sync.run();
  await sync.hdfs.mkdir(trash);
  await sync.hdfs.rename(`${sync.folder}/a.json`, `${trash}/a.json`);
  await sync.write({ "a.json": "b:1" });
  await sync.run();

  expect(await sync.rows()).toBe("b:1");
});

test("a replayed record goes with its file, and stays gone after a later delete", async () => {
  const target = { idExpression: "doc.id", deleteWhen: "doc.value == 7" };
  const sync = await openLake({ target, maxFailedPercent: 100 });
  const settings = { "index.gc_deletes": "0s" };
  await sync.search.call("PUT", `/${sync.name}`, { settings, mappings: { properties: { value: { type: "long" } } } });
  await sync.write({ "a/part-0": "a:text b:text c", "b/part-0": "b:7" });
  await sync.run();
  await sync.search.call("PUT", `/${sync.name}/_mapping`, {
    properties: { value: { type: "long", ignore_malformed: true } },
  });
  sync.spec.requests = { replay: { token: "1" } };
  await sync.run();
  expect(await sync.rows()).toBe("a:text c");

  await sync.remove("a");
  await sync.write({ "a/part-1": "c" });
  await sync.run();
  expect(await sync.rows()).toBe("c");
});

test.for([undefined, "doc.id"])(
  "mode: Replace holds nothing of a file that goes during the load, with ids of %s",
  async (idExpression) => {
    const sync = await openLake();
    sync.others.push(resource("EsIndex", sync.name, { connection: "search" }));
    sync.spec.target = { indexRef: sync.name, connection: undefined, index: undefined, mode: "Replace", idExpression };
    await sync.write({ "a.json": "a", "b.json": "b c", "d.json": "d" });

    const running = sync.start();
    await sync.proxy.onNth(1, sync.isBulk, async (_, pass) => {
      await sync.remove("a.json");
      await sync.write({ "b.json": "c:1" });
      return pass();
    });
    await running.succeeds();

    expect(await sync.rows()).toBe("c:1 d");
  },
);

test("state with no document index is not read again, and says what a rewrite may have left", async () => {
  const sync = await openLake({ target: { idExpression: "doc.id" } });
  await sync.write({ "part-0": "a b" });
  await sync.run();
  const own = (await sync.search.hits("tributary-state-default")).filter(({ _source }) =>
    _source.identity?.endsWith(sync.name),
  );
  for (const { _index, _id, _source } of own) {
    const url = `/${_index}/_doc/${encodeURIComponent(_id)}`;
    if (_source.type === "written") await sync.search.call("DELETE", url);
    if (_source.type === "split") {
      await sync.search.call("PUT", url, { ..._source, data: _source.data.replace(',"isTracked":true', "") });
    }
  }
  const unchanged = await sync.run();
  expect([unchanged.run.counters.read, degraded(unchanged)]).toEqual([0, undefined]);

  await sync.remove("part-0");
  await sync.write({ "part-1": "a:1" });
  expect(degraded(await sync.run())).toMatchObject({ reason: "UntrackedDocuments" });
  expect(degraded(await sync.run()).message).toContain(`${sync.folder}/part-0`);

  await sync.search.call("DELETE", `/${sync.name}`);
  expect([degraded(await sync.run()), await sync.rows()]).toEqual([undefined, "a:1"]);
});

test.for([undefined, "doc.id"])(
  "under mode: Replace, an index output loses what the files did, with ids of %s",
  async (idExpression) => {
    const sync = await openLake();
    const copy = `${sync.name}-copy`;
    sync.others.push(resource("EsIndex", sync.name, { connection: "search" }));
    sync.spec.target = { indexRef: sync.name, connection: undefined, index: undefined, mode: "Replace", idExpression };
    sync.spec.outputs = [{ name: "copy", index: { connection: "search", index: copy } }];
    await sync.write({ "a.json": "a", "b.json": "b c", "d.json": "d" });
    await sync.run();
    await sync.remove("a.json");
    await sync.write({ "b.json": "c:1" });
    await sync.run();

    expect([await sync.rows(), await sync.rows(copy)]).toEqual(["c:1 d", "c:1 d"]);
  },
);

test.for([
  [100, "ReplacementNeedsApproval"],
  [1, "TooManyFailures"],
])(
  "mode: Replace loads afresh once the mapping is fixed, with maxFailedPercent %i",
  async ([maxFailedPercent, reason]) => {
    const sync = await openLake({ maxFailedPercent });
    const mappedAs = (value) => [
      resource("EsIndex", sync.name, { connection: "search", mappings: { properties: { value } } }),
    ];
    sync.spec.target = { indexRef: sync.name, connection: undefined, index: undefined, mode: "Replace" };
    sync.others = mappedAs({ type: "long" });
    await sync.write({ "a.json": "a b:text" });
    expect((await sync.runToFailure()).ready.reason).toBe(reason);

    sync.others = mappedAs({ type: "long", ignore_malformed: true });
    await sync.run();

    expect(await sync.rows()).toBe("a b:text");
  },
);
