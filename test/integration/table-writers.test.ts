// pyiceberg and delta-rs spell partition values and paths in ways of their own.
import { expect, test } from "vitest";
import { FolderStore } from "../../src/connectors/folder/store.ts";
import { folderCatalog, startPythonWriter } from "../stack/table-writers.ts";
import { scratchFolder } from "../support/scratch.ts";
import { asTexts, readTable } from "../support/table-reading.ts";

const VALUES = {
  string: " a b/c%20+é:#?= ",
  long: JSON.rawJSON("-9007199254740993"),
  "decimal(12,4)": JSON.rawJSON("1.5000"),
  double: JSON.rawJSON("2.0"),
  bool: false,
  date: "1500-03-01",
  timestamp: "1969-12-31T23:59:59.000001Z",
  timestamp_ntz: "2024-07-01T12:00:00Z",
  binary: "AEE=",
};

test("the Python writers' tables are read as written, with every type both stored and partitioned by", async () => {
  await using python = startPythonWriter();
  const root = scratchFolder();
  const store = new FolderStore({ name: "files", path: root });
  const columns = Object.entries(VALUES).flatMap(([type, value], n) =>
    ["stored", "key"].map((use) => [use + n, type, value]),
  );
  const row = (pick) => Object.fromEntries(columns.map((column) => [column[0], pick(column)]));
  const rows = [row(([, , value]) => value), row(() => null)];
  const partitionBy = columns.map(([name]) => name).filter((name) => name.startsWith("key"));

  for (const [writer, source] of [
    [python.iceberg("db.t", folderCatalog(root)), { iceberg: { path: "/db/t", guessVersion: true } }],
    [python.delta(`${root}/delta`), { delta: { path: "/delta" } }],
  ]) {
    await writer.create({ columns: row(([, type]) => type), partitionBy });
    await writer.append({ rows });
    expect((await readTable(source, { store })).rows).toEqual(asTexts(rows));
    await writer.expire();
    expect((await readTable(source, { store })).rows).toEqual(asTexts(rows));
  }
});
