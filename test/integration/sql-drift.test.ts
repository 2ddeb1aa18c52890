// Ways in which an index comes to differ from its query: each is repaired, or shown by status or `verify`.
import { expect, onTestFinished, test } from "vitest";
import { sqlSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

const SCHEMA = `CREATE TABLE t (id int PRIMARY KEY, size text, live bool DEFAULT true, attributes jsonb, modified_at TIME DEFAULT '2020-01-01');
  INSERT INTO t (id, size, attributes) SELECT n, n, '{"colour": "red", "shape": "round"}' FROM generate_series(1, 20) AS n`;
const SOURCE = {
  query: "SELECT id, size, attributes FROM t WHERE live",
  key: ["id"],
  changes: [{ table: "t", key: ["id"], cursor: "modified_at" }],
};

const open = async (spec = {}) => Object.assign(await openSync(sqlSource("postgres", SCHEMA, SOURCE)), { spec });
const copyOf = ({ name }, settings) => ({ connection: "search", index: `${name}-copy`, ...settings });

test("under Upsert, a key that leaves a jsonb column leaves the document, and another writer's field stays", async () => {
  const sync = await open({ target: { action: "Upsert" } });
  sync.spec.outputs = [{ name: "copy", index: copyOf(sync, { action: "Upsert" }) }];
  await sync.run();
  await sync.search.call("POST", `/${sync.name}/_update/1`, { doc: { views: 7 } });
  await sync.search.call("POST", `/${sync.name}/_update/2`, { doc: { attributes: { stray: true } } });
  await sync.sql("UPDATE t SET attributes = attributes - 'shape' WHERE id = 1");

  expect((await sync.command("verify")).stdout).toBe(
    'differing 1 (in attributes.shape)\ndiffering 2 (in attributes.stray)\ndiffering 1 (output "copy": in attributes.shape)\n',
  );
  await sync.run();

  const row = { id: 1, size: "1", attributes: { colour: "red" } };
  expect((await sync.search.byId(sync.name))[1]).toEqual({ ...row, views: 7 });
  expect((await sync.search.byId(`${sync.name}-copy`))[1]).toEqual(row);
  expect(await sync.command("verify")).toMatchObject({ exitCode: 0 });
});

test("`verify` checks an index output against its condition", async () => {
  const sync = await open();
  sync.spec.outputs = [{ name: "small", when: "doc.size.size() == 1", index: copyOf(sync) }];
  await sync.run();
  await sync.sql("UPDATE t SET size = '100' WHERE id = 1");
  await sync.search.call("DELETE", `/${sync.name}-copy/_doc/2`);

  expect((await sync.command("verify")).stdout).toBe(
    'differing 1 (in size)\nextra 1 (output "small")\nmissing 2 (output "small")\n',
  );
  await sync.run();
  expect((await sync.command("verify")).stdout).toBe('missing 2 (output "small")\n');
});

test("counts the documents whose latest form was rejected, until their rows are mended or gone", async () => {
  const sync = await open({ transforms: [{ set: { digits: "1 / doc.size.size()" } }] });
  await sync.search.call("PUT", `/${sync.name}`, { mappings: { properties: { size: { type: "long" } } } });
  expect((await sync.run()).staleDocuments).toBe(0);

  // The index rejects the first and the third, which never had a document. A transform rejects the second.
  await sync.sql(`UPDATE t SET size = 'large', modified_at = NOW WHERE id = 1; UPDATE t SET size = '' WHERE id = 2;
    INSERT INTO t (id, size) VALUES (21, 'huge')`);
  expect(await sync.run()).toMatchObject({ staleDocuments: 2, degraded: { reason: "StaleDocuments" } });

  await sync.sql("UPDATE t SET size = '1' WHERE id = 1; DELETE FROM t WHERE id = 2");
  expect((await sync.run()).staleDocuments).toBe(0);
});

test("says as of when the index was whole, and that deletes are held when every row is soft-deleted", async () => {
  const sync = await open({ reconcile: { enabled: false } });
  const { inSyncAsOf, load } = await sync.run();
  expect(Math.abs(Date.parse(inSyncAsOf) - Date.parse(load.startTime))).toBeLessThanOrEqual(1000);
  await sync.sql("UPDATE t SET live = false, modified_at = NOW");

  expect(await sync.run()).toMatchObject({ inSyncAsOf, degraded: { reason: "DeletesHeld" } });

  sync.spec.reconcile = { interval: "1h" };
  expect(await sync.runToFailure()).toMatchObject({ inSyncAsOf, ready: { reason: "DeletionNeedsApproval" } });

  await sync.sql("UPDATE t SET live = true");
  const status = await sync.run();
  expect(status).toMatchObject({ inSyncAsOf: status.lastSweep.startTime, degraded: undefined });
});

test("asks for approval at once when a poll finds the query empty", async () => {
  const sync = await open({ reconcile: { interval: "1h" } });
  const running = await sync.follow();

  await sync.sql("UPDATE t SET live = false, modified_at = NOW");

  await running.says("DeletionNeedsApproval");
  expect(await sync.documents()).toHaveLength(20);
});

test("names the column that differs at every sweep", async () => {
  const sync = await open({ source: { query: "SELECT id, size, now() AS seen FROM t" }, batch: { maxRecords: 8 } });
  await sync.run();
  await sync.sql("UPDATE t SET size = 'other' WHERE id = 1");

  const { lastSweep, ready } = await sync.run();

  expect(lastSweep.alwaysDiffering).toEqual(["seen"]);
  expect(ready.message).toContain('differed in "seen"');
});

test("under Create, deletes the document of a row that has gone", async () => {
  const sync = await open({ target: { action: "Create" } });
  await sync.run();
  await sync.sql("DELETE FROM t WHERE id = 1");

  await sync.run();

  expect(await sync.documents()).toHaveLength(19);
});

test("refuses a data stream, where rows could be neither compared nor updated", async () => {
  const sync = await openSync(sqlSource("postgres", SCHEMA, SOURCE), "opensearch");
  const stream = `stream-${sync.name}`;
  sync.spec.target = { index: stream, action: "Create" };
  await sync.search.call("PUT", `/_index_template/${stream}`, { index_patterns: [stream], data_stream: {} });
  onTestFinished(async () => {
    for (const kind of ["_data_stream", "_index_template"]) await sync.search.call("DELETE", `/${kind}/${stream}`);
  });

  expect((await sync.runToFailure()).ready.message).toContain("is a data stream, whose documents cannot be read");
});

test("refuses a step that names no column, before it writes anything", async () => {
  const sync = await open({ transforms: [{ remove: ["attribute"] }] });

  expect((await sync.runToFailure()).ready.reason).toBe("UnknownColumn");
  expect(await sync.documents()).toEqual([]);
});
