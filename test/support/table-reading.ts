// Reads Iceberg and Delta tables as a sync does, from any file store or from files in memory.
import { readFileSync } from "node:fs";
import { brotliDecompressSync } from "node:zlib";
import { isDocument, parseExact } from "../../src/core/json.ts";
import { openTable } from "../../src/tables/open.ts";
import { decoded, storedFile } from "./memory-files.ts";

/** Where the recorded tables were written. */
export const RECORDED_IN = "/tmp/tributary-tables";
const CUTS = { splitSize: Infinity, maxBytes: 2 ** 21, maxRecords: 1000 };

/** `files` is a Map from paths to bytes, which a test may change. `opened` collects the paths that are read. */
export function memoryStore(files, root = RECORDED_IN) {
  const entry = (path) => ({
    name: path.split("/").at(-1),
    type: "file",
    fileId: path,
    length: files.get(path).length,
    modified: 1,
  });
  const opened = [];
  return {
    opened,
    status: async (path) => (files.has(path) ? entry(path) : undefined),
    async *list(folder) {
      for (const path of files.keys()) if (path.replace(/\/[^/]*$/, "") === folder) yield entry(path);
    },
    access: () => ({ open: ({ path }) => (opened.push(path), storedFile(files.get(path))) }),
    address: async () => ({
      connection: "memory",
      fileSystem: `file://${root}`,
      schemes: /^file$/,
      pathOf: ({ path }) => (path.startsWith(`${root}/`) ? path.slice(root.length) : undefined),
    }),
  };
}

/** The steps of one of test/fixtures/tables, by name. Each has the table's `source`, its `files`, and Spark's `rows`. */
export function recorded(name) {
  const bytes = readFileSync(new URL(`../fixtures/tables/${name}.json.br`, import.meta.url));
  const { contents, steps } = JSON.parse(brotliDecompressSync(bytes));
  const filesOf = ({ files }) =>
    new Map(Object.entries(files).map(([path, index]) => [path, Buffer.from(contents[index], "latin1")]));
  return Object.fromEntries(
    Object.entries(steps).map(([step, own]) => [
      step,
      { ...own, files: filesOf(own), rows: own.rows && asTexts(own.rows.map(parseExact)) },
    ]),
  );
}

const throughJson = (value) => JSON.parse(JSON.stringify(value));

/** What a sync stores between its pods goes through JSON here too. */
export async function plan(source, context) {
  const snapshot = throughJson(await (await openTable(source, context)).current());
  const newReader = async () => (await openTable(source, context)).reader(snapshot);
  return {
    snapshot,
    files: await Array.fromAsync((await newReader()).files(), throughJson),
    reader: await newReader(),
  };
}

/** With the live rows, as `asTexts` gives them. A row that is rejected is its message. */
export async function readTable(source, context, mostPieces = Infinity) {
  const [planned, rows] = [await plan(source, context), []];
  for (const file of planned.files) {
    const deleted = file.deletes && (await planned.reader.deletedRows(file));
    let position = 0;
    for await (const piece of (await planned.reader.open(file)).pieces(
      { offset: 0 },
      { from: 0, to: Infinity },
      CUTS,
    )) {
      for (const row of decoded(piece.records(String), parseExact)) {
        if (!deleted || !deleted.has(position++)) rows.push(row);
      }
      if (--mostPieces <= 0) break;
    }
  }
  return { ...planned, rows: asTexts(rows) };
}

export const readRecorded = ({ source, files }, context = {}) =>
  readTable(source, { store: memoryStore(files), ...context });

const sortedFields = (_, value) =>
  isDocument(value) && !JSON.isRawJSON(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** Rows as JSON with every digit, in an order that does not depend on that of the rows or their fields. */
export const asTexts = (rows) => rows.map((row) => JSON.stringify(row, sortedFields)).sort();
