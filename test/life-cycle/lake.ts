// An Iceberg or Delta table as a source. Its writer overwrites whole partitions, so that every rewritten row is known.
import { mkdirSync } from "node:fs";
import { folderCatalog } from "../stack/table-writers.ts";
import { folderConnection } from "../support/folder-source.ts";

const FIELDS = ["id", "label", "@timestamp", "state", "region", "quantity", "size", "card", "note"];

export async function openLakeTable({ name, shape, site, history, random }) {
  const root = `${site.scratch}/${name}`;
  mkdirSync(root);
  const isDelta = shape.table === "delta";
  const table = isDelta ? site.python().delta(`${root}/db/t`) : site.python().iceberg("db.t", folderCatalog(root));
  await table.create({
    columns: Object.fromEntries(FIELDS.map((field) => [field, "string"])),
    partitionBy: ["region"],
  });
  let records = [];
  const rows = () => records.map(({ row }) => row);

  /** Writes some regions again, with the rows that `revise` makes of theirs. */
  async function overwrite(regions, revise) {
    const old = records.filter(({ row }) => regions.includes(row.region));
    const revised = revise(old.map(({ row }) => row));
    await table.overwrite({ rows: revised, where: `region IN ('${regions.join("', '")}')` });
    history.withdraw(old);
    records = [...records.filter((record) => !old.includes(record)), ...revised.map((row) => history.add(row.id, row))];
  }
  const regionOf = (id) => rows().find((row) => row.id === id).region;

  return {
    kind: "HdfsToEsSync",
    connections: [folderConnection(root)],
    spec: {
      source: { connection: "files", [shape.table]: { path: "/db/t", ...(!isDelta && { guessVersion: true }) } },
      ...(shape.scheduled && { schedule: { cron: "0 0 1 1 *" } }),
    },
    close: () => undefined,
    rows,
    deletable: rows,
    async insert(added) {
      await table.append({ rows: added });
      records.push(...added.map((row) => history.add(row.id, row)));
    },
    update: (row) =>
      overwrite([regionOf(row.id), row.region], (old) => old.map((each) => (each.id === row.id ? row : each))),
    delete: ({ id }) => overwrite([regionOf(id)], (old) => old.filter((row) => row.id !== id)),
    rewrite: (revise) => overwrite(["eu", "us"], revise),
    compact: () => overwrite([random.pick(["eu", "us"])], (old) => old).then(() => table.expire()),
  };
}
