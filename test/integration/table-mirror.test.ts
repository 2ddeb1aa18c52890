// What a sync of an Iceberg or Delta table does beyond ending with the table's rows.
import { cpSync, globSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { startPythonWriter } from "../stack/table-writers.ts";
import { HANG_UP, jsonReply } from "../support/proxy.ts";
import { addWebhook, refuseLarge, runWith } from "../support/requests.ts";
import { inFullSuite } from "../support/suite.ts";
import { pythonSubject, runSeries } from "../support/table-series.ts";
import { expectSameRows, openTableSync, pythonTable } from "../support/table-source.ts";

const BY_ID = { target: { idExpression: "string(doc.id)" } };
const rowsOf = (part, first, count) => range(count).map((n) => ({ id: first + n, part, n }));

let python;
beforeAll(() => void (python = startPythonWriter()));
afterAll(() => python[Symbol.asyncDispose]());

async function open(spec, format = "delta", columns = {}) {
  const table = pythonTable(python, format);
  await table.writer.create({ columns: { id: "long", part: "string", n: "long", ...columns }, partitionBy: ["part"] });
  const sync = await openTableSync(table, spec);
  return Object.assign(sync, {
    table: table.writer,
    folder: table.folder,
    dataFiles: () => globSync(`${table.folder}/**/part=*/*.parquet`),
    expectMirror: async () => expectSameRows(await sync.documents(), await table.writer.read()),
  });
}

test.for([
  ["iceberg", "default ids"],
  ["delta", "own ids, two pods"],
])("a short random series on a table of %s, with %s", async ([format, variant]) => {
  await runSeries(pythonSubject(python, format), { seed: 1, steps: 4, variants: [variant] });
});

test("a run reads only the files that changed, and status follows the snapshot", async () => {
  const sync = await open({}, "iceberg", { price: "decimal(8,2)", day: "date", note: "string" });
  const empty = await sync.run();
  expect(empty.ready.message).toContain("the table has no snapshot yet");

  await sync.table.append({ rows: [...rowsOf("a", 0, 30), ...rowsOf("b", 30, 20)] });
  await sync.run();
  // Every value of these columns is null, so only the schema can have given their types.
  const [{ mappings }] = Object.values(await sync.search.call("GET", `/${sync.name}/_mapping`));
  expect(mappings.properties).toMatchObject({ id: { type: "long" }, price: { type: "double" }, day: { type: "date" } });

  await sync.table.overwrite({ rows: rowsOf("b", 40, 5), where: "part = 'b'" });
  const { run, snapshot, ready } = await sync.run();
  await sync.expectMirror();
  expect(run.counters.read).toBe(5);
  expect(snapshot).toEqual({ id: (await sync.table.describe()).snapshot, commitTime: expect.any(String) });
  expect(ready.message).toContain(`mirrors snapshot ${snapshot.id}`);

  // An unchanged table needs not even its manifests.
  for (const file of globSync(`${sync.folder}/metadata/*.avro`)) rmSync(file);
  expect(await sync.run()).toMatchObject({ snapshot, run: { counters: { read: 0 } } });
});

test("a missing or damaged data file is named, and no document goes until the snapshot is whole", async () => {
  const sync = await open(BY_ID);
  await sync.table.append({ rows: rowsOf("a", 0, 10) });
  await sync.run();
  const [before, earlier] = [await sync.documents(), sync.dataFiles()];
  await sync.table.delete({ where: "id < 3" });
  const [file] = sync.dataFiles().filter((each) => !earlier.includes(each));
  const content = readFileSync(file);

  for (const spoil of [() => rmSync(file), () => writeFileSync(file, Buffer.alloc(content.length))]) {
    spoil();
    const { ready, snapshot, pendingSnapshot } = await sync.runToFailure();
    expect(ready).toMatchObject({ status: "False", reason: "FileUnreadable" });
    expect(ready.message).toContain(file.slice(file.indexOf("/db/orders")));
    expect([snapshot, pendingSnapshot.id]).toEqual([undefined, "2"]);
    expect(await sync.documents()).toEqual(before);
  }

  writeFileSync(file, content);
  expect((await sync.run()).snapshot.id).toBe("2");
  await sync.expectMirror();
});

test("a sync that stalled on bad rows goes on once a later snapshot has mended them", async () => {
  const sync = await open({ ...BY_ID, maxFailedPercent: 0 });
  await refuseLarge(sync);
  await sync.table.append({ rows: rowsOf("a", 0, 300) });
  expect((await sync.runToFailure()).ready.status).toBe("False");

  await sync.table.delete({ where: "n > 100" });

  expect((await sync.run()).snapshot.id).toBe("2");
  await sync.expectMirror();
  expect(await sync.deadLetters({ stall: true })).toEqual([]);
});

test("a table that has gone is waited for, and keeps its documents", async () => {
  const sync = await open({});
  await sync.table.append({ rows: rowsOf("a", 0, 3) });
  await sync.run();
  renameSync(sync.folder, `${sync.folder}-moved`);

  expect((await sync.runToFailure()).ready.reason).toBe("TableNotFound");
  expect(await sync.documents()).toHaveLength(3);
});

test("the pods of a run read one snapshot, though the table changes under them", async () => {
  const sync = await open({ parallelism: 3, batch: { maxRecords: 5, concurrency: 1 } });
  await sync.table.append({ rows: ["a", "b", "c"].flatMap((part, rank) => rowsOf(part, 20 * rank, 20)) });
  const first = await sync.table.read();
  sync.proxy.onNth(1, sync.isBulk, async (_, pass) => {
    await sync.table.overwrite({ rows: rowsOf("c", 100, 2) });
    return pass();
  });

  expect((await sync.run()).snapshot.id).toBe("1");
  expectSameRows(await sync.documents(), first);
  expect((await runWith(sync, "trigger")).snapshot.id).toBe("2");
  await sync.expectMirror();
});

test.for([["default ids", {}], ...inFullSuite(["own ids", BY_ID])])(
  "a replay brings back no row that the table has deleted, with %s",
  async ([, spec]) => {
    const sync = await open({ ...spec, maxFailedPercent: 100 });
    const relax = await refuseLarge(sync);
    await sync.table.append({ rows: ["a", "b"].map((part, id) => ({ id, part, n: 200 })) });
    await sync.run();
    expect(await sync.deadLetters()).toHaveLength(2);

    await sync.table.delete({ where: "part = 'a'" });
    await sync.run();
    expect(await sync.deadLetters()).toHaveLength(1);
    await relax();
    await runWith(sync, "replay");
    await sync.expectMirror();

    await sync.table.delete({ where: "part = 'b'" });
    await sync.run();
    expect(await sync.documents()).toEqual([]);
  },
);

test("the pieces of a split row go with it, from an index output too, and a reset reads every row again", async () => {
  const sync = await open({ transforms: [{ split: { field: "tags" } }] }, "delta", { tags: ["string"] });
  const copy = `${sync.name}-copy`;
  sync.spec.outputs = [{ name: "copy", index: { connection: "search", index: copy } }];
  await sync.table.append({ rows: rowsOf("a", 0, 3).map((row) => ({ ...row, tags: ["x", "y"] })) });
  await sync.run();
  await sync.table.delete({ where: "id = 1" });
  await sync.run();
  const { load, counters } = await runWith(sync, "reset");

  expect([load.cause, counters.read]).toEqual(["Reset", 4]);
  for (const index of [sync.name, copy]) {
    const pieces = (await sync.search.sources(index)).map(({ id, tags }) => id + tags);
    expect(pieces.sort()).toEqual(["0x", "0y", "2x", "2y"]);
  }
});

test("of two live rows with one id, the document takes the one that remains", async () => {
  const sync = await open(BY_ID);
  for (const part of ["a", "b"]) await sync.table.append({ rows: rowsOf(part, 0, 1) });
  await sync.run();
  const [{ part }] = await sync.documents();
  await sync.table.delete({ where: `part = '${part}'` });
  await sync.run();

  await sync.expectMirror();
});

test("verify and preview read the table as it is now", async () => {
  const sync = await open(BY_ID, "iceberg");
  await sync.table.append({ rows: rowsOf("a", 0, 3) });
  const { snapshot } = await sync.run();
  const equal = await sync.command("verify");
  expect(equal.exitCode, equal.stdout + equal.stderr).toBe(0);
  expect(equal.stdout + equal.stderr).toContain(`of snapshot ${snapshot.id}`);

  await sync.table.delete({ where: "id = 1" });
  const behind = await sync.command("verify");
  expect(behind.exitCode).not.toBe(0);
  expect(behind.stdout + behind.stderr).toMatch(/extra\W+1\b/);
  expect(behind.stdout + behind.stderr).toContain(`the last run mirrored ${snapshot.id}`);
  const previewed = (await sync.command("preview", "--metadata")).stdout.trim().split("\n");
  expect(previewed.map((line) => JSON.parse(line)._id)).toEqual(["0", "2"]);
});

test("a path that names a table is told what to write, and a table takes no setting of plain files", async () => {
  const sync = await open({ source: { delta: undefined, path: "/db" } });
  await sync.table.append({ rows: rowsOf("a", 0, 1) });
  expect((await sync.runToFailure()).ready.message).toContain('write "delta: {path: /db/orders}"');

  sync.spec.source = { onFileReplaced: "Keep" };
  expect((await sync.command("validate")).stderr).toContain("spec.source.onFileReplaced: does not apply");
});

test("an output is not told to delete a row that has only moved to another index", async () => {
  const sync = await open(BY_ID);
  Object.assign(sync.spec.target, {
    indexExpression: `"${sync.name}-" + doc.part`,
    allowedIndices: [`${sync.name}-*`],
  });
  const web = await addWebhook(sync);
  await sync.table.append({ rows: rowsOf("a", 0, 2) });
  await sync.run();
  await sync.table.overwrite({ rows: rowsOf("b", 0, 1) });
  await sync.run();

  expectSameRows(await sync.search.sources(`${sync.name}-*`), await sync.table.read());
  expect(web.requests.flatMap(({ body }) => JSON.parse(body))).toEqual([
    { _id: "0", _source: { id: 0, part: "b", n: 0 } },
    { _id: "1", deleted: true },
  ]);
});

test.for(["Index", ...inFullSuite("Create")])(
  "a replay sends a delete that an output rejected, unless the row is back, under %s",
  async (action) => {
    const sync = await open({ target: { ...BY_ID.target, action }, maxFailedPercent: 100 });
    const web = await addWebhook(sync);
    await sync.table.append({ rows: rowsOf("a", 0, 2) });
    await sync.run();
    web.answer = () => ({ status: 422 });
    await sync.table.delete({ where: "part = 'a'" });
    await sync.run();
    expect(await sync.deadLetters()).toHaveLength(2);

    web.answer = () => ({});
    await sync.table.append({ rows: rowsOf("a", 0, 1) });
    await sync.run();
    web.requests.length = 0;
    await runWith(sync, "replay");
    expect(web.requests.flatMap(({ body }) => JSON.parse(body))).toEqual([{ _id: "1", deleted: true }]);
    expect(await sync.deadLetters()).toEqual([]);
    await sync.expectMirror();
  },
);

test("of two pods' rows with one id the later wins, though the pass that sees to it fails once", async () => {
  const sync = await open({ target: { ...BY_ID.target, action: "Upsert" }, parallelism: 2 });
  for (const part of ["early", "late"]) await sync.table.append({ rows: rowsOf(part, 0, 1) });
  const writes = (part) => (request) => sync.isBulk(request) && request.body.includes(`"${part}"`);
  const late = sync.proxy.onNth(1, writes("late"), (_, pass) => pass());
  let isWritten = false;
  sync.proxy.onNth(1, writes("early"), (_, pass) => late.then(() => pass()).finally(() => (isWritten = true)));
  const failed = sync.proxy.onNth(
    1,
    ({ url }) => /tributary-state.*_refresh/.test(url) && isWritten,
    () => jsonReply(500, { error: { type: "exception", reason: "once" } }),
  );
  await sync.run();

  await failed;
  expect(await sync.documents()).toMatchObject([{ part: "late" }]);
});

test("a clean-up that keeps failing is reported, and is not planned again and again", async () => {
  const sync = await open({});
  await sync.table.append({ rows: rowsOf("a", 0, 2) });
  await sync.run();
  await sync.table.delete({ where: "part = 'a'" });
  let refused = 0;
  const mend = sync.proxy.on(
    ({ url, body }) => url.includes("_bulk") && body.includes('{"delete"') && !`${url}${body}`.includes("tributary-"),
    () => (refused++, HANG_UP),
  );
  const running = sync.start();
  await expect.poll(() => refused).toBeGreaterThan(2);
  await running.kill();
  const plans = new Set(sync.proxy.requests.filter(sync.isCheckpoint).map(({ url }) => url.replace(/\?.*/, "")));
  // One for each of the two runs.
  expect(plans.size).toBe(2);

  mend();
  await sync.run();
  expect(await sync.documents()).toEqual([]);
});

test("an edit to a copy of the table, which has other commits of the same numbers, is mirrored", async () => {
  const sync = await open(BY_ID);
  cpSync(sync.folder, `${sync.folder}-copy`, { recursive: true });
  const copy = python.delta(`${sync.folder}-copy`);
  await sync.table.append({ rows: rowsOf("a", 0, 2) });
  await copy.append({ rows: rowsOf("b", 1, 2) });
  await sync.run();

  sync.spec.source = { delta: { path: "/db/orders-copy" } };
  await sync.run();
  expectSameRows(await sync.documents(), await copy.read());
});
