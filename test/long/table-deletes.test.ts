// Rows that are deleted from a data file that stays, which only Spark and Iceberg's own API can write.
import { mkdtempDisposableSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { afterAll, beforeAll, expect, test } from "vitest";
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

test("reads each equality delete once, though each older data file needs one more", async () => {
  await spark.sql("CREATE TABLE lake.db.upserts (id bigint) USING iceberg");
  for (const id of [1, 2, 3, 4]) {
    const rows = [{ id }, { id: id + 1 }];
    await spark.commit("lake.db.upserts", { inserts: rows, deletes: rows, equality: ["id"] });
  }
  const paths = readdirSync(`${warehouse.path}/db/upserts`, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => `${parentPath}/${name}`);
  const contents = new Map(paths.map((path) => [path.slice(warehouse.path.length), readFileSync(path)]));
  const store = memoryStore(contents, warehouse.path);
  const { files, reader } = await plan({ iceberg: { path: "/db/upserts" } }, { store });
  const older = files.filter(({ deletes }) => deletes).sort((a, b) => b.details.sequence - a.details.sequence);
  store.opened.length = 0;

  const deleted = await Array.fromAsync(older, async (file) => [...(await reader.deletedRows(file))]);

  expect(deleted).toEqual([[1], [1], [1]]);
  const isDeleteFile = (path) => path.includes("/data/") && !files.some((file) => file.path === path);
  expect(store.opened.filter(isDeleteFile)).toHaveLength(3);
});
