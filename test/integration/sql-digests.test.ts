// Sweeps and `verify` go by what each key last wrote, where `_source` is not what was sent.
import { expect, onTestFinished, test } from "vitest";
import { addWebhook } from "../support/requests.ts";
import { sqlSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

const SCHEMA = `CREATE TABLE t (id int PRIMARY KEY, title text, note text);
  INSERT INTO t SELECT n, 'title ' || n, 'note' FROM generate_series(1, 8) AS n`;
const NO_REPAIRS = { compared: 8, missing: 0, differing: 0, deleted: 0 };

/** The index upper-cases titles, or leaves them out of `_source`. */
async function openAltered(how, action = "Index") {
  const sync = await openSync(sqlSource("postgres", SCHEMA, { query: "SELECT * FROM t", key: ["id"] }), "opensearch");
  const { search, name } = sync;
  await search.call("PUT", `/_ingest/pipeline/${name}`, { processors: [{ uppercase: { field: "title" } }] });
  onTestFinished(async () => {
    await search.deleteIndices(name);
    await search.call("DELETE", `/_ingest/pipeline/${name}`);
  });
  await search.call("PUT", `/${name}`, {
    settings: how === "default_pipeline" ? { default_pipeline: name } : {},
    mappings: how === "excludes" ? { _source: { excludes: ["title"] } } : {},
  });
  sync.spec.target = { action, ...(how === "target.pipeline" && { pipeline: name }) };
  const idsTitled = async (title) => (await search.hits(name, { match: { title } })).map(({ _id }) => _id);
  return Object.assign(sync, { idsTitled });
}

test.for([
  ["target.pipeline", "Index"],
  ["default_pipeline", "Index"],
  ["excludes", "Index"],
  ["default_pipeline", "Upsert"],
])("with %s, under %s, repairs what has changed on either side and nothing else", async ([how, action]) => {
  const sync = await openAltered(how, action);
  const hook = await addWebhook(sync);
  await sync.run();
  await sync.sql("UPDATE t SET title = 'edited' WHERE id = 1");
  await sync.search.call("DELETE", `/${sync.name}/_doc/2`);
  await sync.search.call("PUT", `/${sync.name}/_doc/3`, { id: 3, title: "tampered", note: "note" });

  expect((await sync.command("verify")).stdout).toBe("differing 1 (in title)\nmissing 2\ndiffering 3 (in title)\n");
  expect((await sync.run()).lastSweep).toMatchObject({ missing: 1, differing: 2 });

  expect([await sync.idsTitled("edited"), await sync.idsTitled("tampered")]).toEqual([["1"], []]);
  expect((await sync.run()).lastSweep).toMatchObject(NO_REPAIRS);
  expect(hook.received().map(({ id }) => id)).toEqual([1, 2, 3]);
});

test.for(["Index", "Upsert"])("under %s, loses nothing when killed between a digest and its write", async (action) => {
  const sync = await openAltered("target.pipeline", action);
  await sync.run();
  await sync.sql("UPDATE t SET title = 'edited' WHERE id = 1");
  const doomed = sync.start();
  await sync.proxy.onNth(1, sync.isBulk, () => doomed.kill().then(() => undefined));

  expect((await sync.command("verify")).stdout).toBe("differing 1 (in title)\n");
  await sync.run();

  expect(await sync.idsTitled("edited")).toEqual(["1"]);
});

test("under Upsert, announces a change whose write arrived just before a crash", async () => {
  const sync = await openAltered("nothing", "Upsert");
  const hook = await addWebhook(sync);
  await sync.run();
  await sync.sql("UPDATE t SET title = 'edited' WHERE id = 1");
  const doomed = sync.start();
  await sync.proxy.onNth(1, sync.isBulk, async (_, pass) => void (await pass(), await doomed.kill()));

  await sync.run();

  expect(hook.received()).toMatchObject([{ id: 1, title: "edited" }]);
});

test.for(["nothing", "target.pipeline"])("with %s, opens pages of keys that have no digests", async (how) => {
  const sync = await openAltered(how);
  const hook = await addWebhook(sync);
  await sync.run();
  const pages = await sync.search.hits("tributary-state-default", {
    bool: { filter: [{ term: { identity: `default/default/JdbcSync/${sync.name}` } }, { prefix: { type: "keys" } }] },
  });
  expect(pages).toHaveLength(1);
  const [{ _index, _id, _source }] = pages;
  const { names, keyedBy } = JSON.parse(_source.data);
  const data = JSON.stringify(names.split(",").map((name) => [keyedBy[0], sync.name, name, null, null, null]));
  await sync.search.call("PUT", `/${_index}/_doc/${encodeURIComponent(_id)}`, { ..._source, data });

  await sync.sql("UPDATE t SET note = 'edited' WHERE id = 1");
  await sync.run();
  await sync.sql("UPDATE t SET title = 'edited' WHERE id = 2");
  await sync.run();

  expect(hook.received().map(({ id }) => id)).toEqual([1, 2]);
  expect(await sync.idsTitled("edited")).toEqual(["2"]);
});
