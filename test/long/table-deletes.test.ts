// Rows that are deleted from a data file that stays, which only Spark and Iceberg's own API can write.
import { mkdtempDisposableSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { range } from "../../src/core/collections.ts";
import { CACHE_BYTES } from "../../src/tables/iceberg/deletes.ts";
import { startSparkWriter } from "../stack/table-writers.ts";
import { folderConnection } from "../support/folder-source.ts";
import { HANG_UP } from "../support/proxy.ts";
import { addWebhook, refuseLarge, runWith } from "../support/requests.ts";
import { memoryStore, plan } from "../support/table-reading.ts";
import { expectSameRows, openTableSync } from "../support/table-source.ts";

const ROWS = 5000;
const BY_ID = { target: { idExpression: "string(doc.id)" } };

let spark, warehouse;
beforeAll(() => {
  warehouse = mkdtempDisposableSync(`${tmpdir()}/tributary-`);
  spark = startSparkWriter({ warehouse: warehouse.path });
});
afterAll(() => spark[Symbol.asyncDispose]().then(warehouse.remove));

let tables = 0;

/** A table of one data file. `goBack` returns to the snapshot that it was created with. */
async function open(format, spec, query) {
  const name = `t${++tables}`;
  const isIceberg = format === "iceberg";
  const table = isIceberg ? `lake.db.${name}` : `delta.\`${warehouse.path}/db/${name}\``;
  const property = isIceberg ? "'write.delete.mode' = 'merge-on-read'" : "'delta.enableDeletionVectors' = 'true'";
  await spark.sql(`CREATE TABLE ${table} USING ${format} TBLPROPERTIES (${property}) AS ${query}`);
  const source = { [format]: { path: `/db/${name}` } };
  const sync = await openTableSync({ connections: [folderConnection(warehouse.path)], source }, spec);
  return Object.assign(sync, {
    table,
    delete: (where) => spark.sql(`DELETE FROM ${table} WHERE ${where}`),
    goBack: ({ id }) =>
      spark.sql(
        isIceberg
          ? `CALL lake.system.set_current_snapshot('db.${name}', ${id})`
          : `RESTORE ${table} VERSION AS OF ${id}`,
      ),
    expectMirror: async () => expectSameRows(await sync.documents(), await spark.sql(`SELECT * FROM ${table}`)),
  });
}

test.for([
  ["iceberg", "default ids", {}],
  ["delta", "own ids", BY_ID],
])("deleting a few rows of %s, and going back, touches no other document, with %s", async ([format, , spec]) => {
  const sync = await open(format, spec, `SELECT id FROM range(${ROWS})`);
  const web = await addWebhook(sync);
  const { snapshot } = await sync.run();
  const versions = async () =>
    new Set((await sync.search.hits(sync.name)).map(({ _id, _version }) => `${_id} ${_version}`));
  const before = await versions();

  await sync.delete("id IN (0, 2500)");
  await (format === "iceberg"
    ? spark.commit(sync.table, { deletes: [{ id: 4999 }], equality: ["id"] })
    : sync.delete("id = 4999"));
  const { run } = await sync.run();
  await sync.expectMirror();
  expect(run.counters).toMatchObject({ read: 0, outputs: { hook: { sent: 3 } } });
  expect(web.requests.flatMap(({ body }) => JSON.parse(body))).toMatchObject(Array(3).fill({ deleted: true }));

  await sync.goBack(snapshot);
  expect((await sync.run()).run.counters.read).toBe(3);
  await sync.expectMirror();
  expect((await versions()).intersection(before).size).toBe(ROWS - 3);
});

test.for(["id < 5", "true"])(
  "a rollback undoes the deletion of %s, whose clean-up was killed halfway",
  async (where) => {
    const sync = await open("iceberg", BY_ID, "SELECT id FROM range(10)");
    const { snapshot } = await sync.run();
    await sync.delete(where);
    const running = sync.start();
    const deletesDocuments = ({ url, body }) =>
      url.includes("_bulk") && body.includes('{"delete"') && body.includes('"_id":"3"');
    await sync.proxy.onNth(1, deletesDocuments, (_, pass) =>
      pass()
        .then(running.kill)
        .then(() => HANG_UP),
    );
    expect((await sync.documents()).length).toBeLessThan(10);

    await sync.goBack(snapshot);
    // Another parallelism abandons the run, and so its clean-up.
    sync.spec.parallelism = 2;
    await sync.run();
    await sync.expectMirror();
  },
);

test("a replay leaves out a row whose deletion has been read, and has yet to be cleaned up", async () => {
  const sync = await open("iceberg", { maxFailedPercent: 100 }, "SELECT id, 200 AS n FROM range(2)");
  const relax = await refuseLarge(sync);
  await sync.run();
  await sync.delete("id = 0");
  const mend = sync.proxy.on(
    ({ url, body }) =>
      url.includes("_bulk") &&
      body.includes('{"delete"') &&
      `${url}${body}`.includes("dead-letters") &&
      !body.includes("_stall"),
    () => HANG_UP,
  );
  await sync.runToFailure();
  mend();
  expect(await sync.deadLetters()).toHaveLength(2);

  await relax();
  await runWith(sync, "replay");
  await sync.expectMirror();
  expect(await sync.deadLetters()).toEqual([]);
});

/** A table that each batch of ids was upserted into, with its data files that have deletes, oldest first. */
async function upserted(name, type, batches) {
  await spark.sql(`CREATE TABLE lake.db.${name} (id ${type}) USING iceberg`);
  for (const ids of batches) {
    const rows = ids.map((id) => ({ id }));
    await spark.commit(`lake.db.${name}`, { inserts: rows, deletes: rows, equality: ["id"] });
  }
  const paths = readdirSync(`${warehouse.path}/db/${name}`, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => `${parentPath}/${name}`);
  const contents = new Map(paths.map((path) => [path.slice(warehouse.path.length), readFileSync(path)]));
  const store = memoryStore(contents, warehouse.path);
  const { files, reader } = await plan({ iceberg: { path: `/db/${name}` } }, { store });
  store.opened.length = 0;
  const isDeleteFile = (path) => path.includes("/data/") && !files.some((file) => file.path === path);
  return {
    older: files.filter(({ deletes }) => deletes).sort((a, b) => a.details.sequence - b.details.sequence),
    deletedFrom: (some) => Array.fromAsync(some, async (file) => [...(await reader.deletedRows(file))]),
    deleteFilesRead: () => store.opened.filter(isDeleteFile).length,
  };
}

test("reads each equality delete once, though each older data file needs one more", async () => {
  const batches = [1, 2, 3, 4].map((id) => [id, id + 1]);
  const { older, deletedFrom, deleteFilesRead } = await upserted("upserts", "bigint", batches);

  expect(await deletedFrom(older.toReversed())).toEqual([[1], [1], [1]]);
  expect(deleteFilesRead()).toBe(3);
});

test.for([
  ["bigint", (n) => n - 50],
  // By UTF-16 code units, the first of these letters would sort after the second.
  ["string", (n) => (n <= 60 ? "\uFF21" : "\u{1F600}") + String(n).padStart(3, "0")],
])("reads equality deletes that outgrow their cache at most twice, where a %s key rises", async ([type, idOf]) => {
  const limit = vi.spyOn(CACHE_BYTES, "keys", "get").mockReturnValue(2000);
  onTestFinished(() => limit.mockRestore());
  const batches = range(12).map((batch) => range(12).map((row) => idOf(10 * batch + row)));
  const { older, deletedFrom, deleteFilesRead } = await upserted(`rising_${type}`, type, batches);

  expect(await deletedFrom(older)).toEqual(Array(11).fill([10, 11]));
  expect(deleteFilesRead()).toBeLessThanOrEqual(2 * 11);
});
