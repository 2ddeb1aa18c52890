// Applies a seeded random series of operations to a table. After each, every sync's index must equal what the table's own
// writer reads.
import { rmSync } from "node:fs";
import { expect } from "vitest";
import { range } from "../../src/core/collections.ts";
import { folderConnection } from "./folder-source.ts";
import { startInProcess } from "./in-process.ts";
import { resource } from "./manifests.ts";
import { HANG_UP } from "./proxy.ts";
import { seededRandom } from "./random.ts";
import { addWebhook } from "./requests.ts";
import { expectSameRows, openTableSync, pythonTable, watchDeletes } from "./table-source.ts";

const PARTS = ["north", "south", "far east"];
const COLUMNS = {
  id: "long",
  part: "string",
  name: "string",
  amount: "decimal(10,2)",
  day: "date",
  tags: ["string"],
  size: { width: "int", unit: "string" },
};
const SQL_COLUMNS =
  "id BIGINT, part STRING, name STRING, amount DECIMAL(10,2), day DATE, tags ARRAY<STRING>, size STRUCT<width: INT, unit: STRING>";

/** Draws rows and conditions. The columns that are added later are called x1, x2 and so on, and hold text. */
class Draw {
  rows = [];
  added = [];
  #lastId = 0;
  #lastColumn = 0;

  constructor(random) {
    Object.assign(this, random);
  }

  #row(id, part = this.pick(PARTS)) {
    const word = () => this.pick(["ash", "birch", "cedar", "érable", null]);
    return {
      id,
      part,
      name: word(),
      amount: (this.below(100_000) / 100).toFixed(2),
      day: `2024-0${1 + this.below(9)}-1${this.below(10)}`,
      tags: range(this.below(3)).map(() => this.pick(["new", "sale"])),
      size: { width: this.below(50), unit: word() },
      ...Object.fromEntries(this.added.map((name) => [name, word()])),
    };
  }

  newRows = (part) => range(4 + this.below(12)).map(() => this.#row(++this.#lastId, part));
  someRows = () => this.rows.filter(() => this.below(4) === 0);
  /** Some move to another partition. */
  changedRows = () => this.someRows().map(({ id }) => this.#row(id));
  someIds = () => `id IN (${[0, ...this.someRows().map(({ id }) => id)]})`;
  newColumn = () => `x${++this.#lastColumn}`;

  /** A partition's next content keeps some of its ids. */
  partition() {
    const part = this.pick(PARTS);
    const kept = this.rows.filter((row) => row.part === part && this.below(2) === 0);
    return { where: `part = '${part}'`, rows: [...kept.map(({ id }) => this.#row(id, part)), ...this.newRows(part)] };
  }
}

/** A table, with what can be done to it. Each operation takes a Draw. */
export function pythonSubject(python, format) {
  const { writer, folder, ...table } = pythonTable(python, format);
  async function create(draw) {
    draw.added = [];
    await writer.create({ columns: COLUMNS, partitionBy: ["part"] });
    await writer.append({ rows: draw.newRows() });
  }
  async function addColumn(draw) {
    draw.added.push(draw.newColumn());
    await writer.addColumn({ name: draw.added.at(-1), type: "string" });
  }
  const ofIceberg = {
    async renameColumn(draw) {
      if (draw.added.length === 0) await addColumn(draw);
      draw.added.push(draw.newColumn());
      await writer.renameColumn({ name: draw.added.shift(), to: draw.added.at(-1) });
    },
    dropColumn: (draw) => draw.added.length > 0 && writer.dropColumn({ name: draw.added.shift() }),
  };
  const ofDelta = { merge: (draw) => writer.merge({ rows: [...draw.changedRows(), ...draw.newRows()], key: "id" }) };
  return {
    ...table,
    create,
    read: () => writer.read(),
    snapshot: async () => (await writer.describe()).snapshot,
    operations: {
      append: (draw) => writer.append({ rows: draw.newRows() }),
      overwrite: (draw) => writer.overwrite(draw.partition()),
      delete: (draw) => writer.delete({ where: draw.someIds() }),
      compact: () => writer.compact().then(() => writer.expire()),
      addColumn,
      async recreate(draw) {
        if (format === "iceberg") await writer.drop();
        rmSync(folder, { recursive: true });
        await create(draw);
      },
      ...(format === "iceberg" ? ofIceberg : ofDelta),
    },
  };
}

/** `warehouse` is the local folder that Spark was started with. */
export function sparkSubject(spark, warehouse, format, name) {
  const isIceberg = format === "iceberg";
  const path = `/db/${name}`;
  const table = isIceberg ? `lake.db.${name}` : `delta.\`${warehouse}${path}\``;
  const call = (procedure, more = "") => spark.sql(`CALL lake.system.${procedure}(table => 'db.${name}'${more})`);
  const set = (properties) => spark.sql(`ALTER TABLE ${table} SET TBLPROPERTIES (${properties})`);
  const modes = (mode) => ["delete", "update", "merge"].map((each) => `'write.${each}.mode' = '${mode}'`).join();
  /** The snapshots that can be gone back to. */
  let history = [];

  function select(rows, { added }) {
    const type = [SQL_COLUMNS, ...added.map((column) => `${column} STRING`)].join();
    return `SELECT inline(from_json('${JSON.stringify(rows)}', 'ARRAY<STRUCT<${type}>>'))`;
  }
  const append = (draw) => spark.sql(`INSERT INTO ${table} ${select(draw.newRows(), draw)}`);
  async function create(draw) {
    [draw.added, history] = [[], []];
    const properties = isIceberg
      ? `${modes("merge-on-read")}, 'write.format.default' = '${draw.pick(["parquet", "parquet", "orc", "avro"])}'`
      : "'delta.enableDeletionVectors' = 'true', 'delta.columnMapping.mode' = 'name', 'delta.checkpointInterval' = '7'";
    await spark.sql(
      `CREATE TABLE ${table} (${SQL_COLUMNS}) USING ${format} PARTITIONED BY (part) TBLPROPERTIES (${properties})`,
    );
    await append(draw);
  }
  async function snapshot() {
    const [{ id, version }] = await spark.sql(
      isIceberg
        ? `SELECT string(snapshot_id) AS id FROM ${table}.refs WHERE name = 'main'`
        : `DESCRIBE HISTORY ${table} LIMIT 1`,
    );
    return id ?? String(version);
  }
  async function addColumn(draw) {
    draw.added.push(draw.newColumn());
    await spark.sql(`ALTER TABLE ${table} ADD COLUMN ${draw.added.at(-1)} STRING`);
  }

  const ofIceberg = {
    async equalityDeletes(draw) {
      const rows = draw.someRows();
      const inserts = rows.slice(1).map((row) => ({ id: row.id, part: row.part, name: "again" }));
      const deletes = [...rows, { id: 0, part: "north" }].map(({ id, part }) => ({ id, part }));
      await spark.commit(table, { inserts, deletes, equality: ["id", "part"] });
    },
    compact: () => call("rewrite_data_files", ", options => map('rewrite-all', 'true')"),
    async rewriteDeletes() {
      // Iceberg 1.10 cannot rewrite the position deletes of a table that has a list column.
      await call("rewrite_position_delete_files", ", options => map('rewrite-all', 'true')").catch((error) => {
        if (!error.message.includes("Invalid partition field parent: list")) throw error;
      });
      await call("rewrite_manifests");
    },
    version3: () => set("'format-version' = '3'"),
    changeMode: (draw) => set(modes(draw.pick(["copy-on-write", "merge-on-read", "merge-on-read"]))),
    goBack: (id) => call("set_current_snapshot", `, snapshot_id => ${id}`),
    expire: () => call("expire_snapshots", ", older_than => TIMESTAMP '2100-01-01 00:00:00'"),
  };
  const ofDelta = {
    compact: () => spark.sql(`OPTIMIZE ${table}`),
    changeMode: (draw) => set(`'delta.enableDeletionVectors' = '${draw.below(3) > 0}'`),
    async goBack(version, draw) {
      const columns = await spark.sql(`RESTORE ${table} VERSION AS OF ${version}`, `DESCRIBE ${table}`);
      draw.added = columns.map(({ col_name }) => col_name).filter((column) => /^x\d+$/.test(column));
    },
    expire: () => spark.checkpoint(warehouse + path).then(() => spark.sql(`VACUUM ${table} RETAIN 0 HOURS`)),
  };
  const { goBack, expire, ...own } = isIceberg ? ofIceberg : ofDelta;
  return {
    connections: [folderConnection(warehouse)],
    source: { [format]: { path } },
    create,
    read: () => spark.sql(`SELECT * FROM ${table}`),
    async snapshot() {
      history.push(await snapshot());
      return history.at(-1);
    },
    operations: {
      ...own,
      append,
      overwrite(draw) {
        const { where, rows } = draw.partition();
        return spark.sql(`INSERT INTO ${table} REPLACE WHERE ${where} ${select(rows, draw)}`);
      },
      delete: (draw) => spark.sql(`DELETE FROM ${table} WHERE ${draw.someIds()}`),
      update: (draw) => spark.sql(`UPDATE ${table} SET amount = amount + 1 WHERE ${draw.someIds()}`),
      merge: (draw) =>
        spark.sql(`MERGE INTO ${table} t USING (${select([...draw.changedRows(), ...draw.newRows()], draw)}) s ON t.id = s.id
          WHEN MATCHED AND s.name IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *`),
      addColumn,
      async renameColumn(draw) {
        if (draw.added.length === 0) await addColumn(draw);
        const [from, to] = [draw.added[0], draw.newColumn()];
        draw.added[0] = to;
        await spark.sql(`ALTER TABLE ${table} RENAME COLUMN ${from} TO ${to}`);
      },
      dropColumn: (draw) =>
        draw.added.length > 0 && spark.sql(`ALTER TABLE ${table} DROP COLUMN ${draw.added.shift()}`),
      goBack: (draw) => history.length > 1 && goBack(draw.pick(history.slice(-5, -1)), draw),
      async expire() {
        await expire();
        history = [];
      },
      async recreate(draw) {
        if (isIceberg) await spark.sql(`DROP TABLE ${table}`);
        rmSync(warehouse + path, { recursive: true, force: true });
        await create(draw);
      },
    },
  };
}

const BY_ID = { idExpression: "string(doc.id)" };
const SMALL_BATCHES = { batch: { maxRecords: 5 } };

export const VARIANTS = {
  "default ids": { ...SMALL_BATCHES },
  "own ids, two pods": { target: BY_ID, parallelism: 2, ...SMALL_BATCHES },
  Upsert: { target: { ...BY_ID, action: "Upsert" } },
  Create: { target: { ...BY_ID, action: "Create" } },
  "Create, default ids": { target: { action: "Create" } },
  Replace: { target: { mode: "Replace" } },
};

async function openMirror(subject, variant) {
  const sync = await openTableSync(subject, VARIANTS[variant]);
  if (variant !== "Replace") {
    return { sync, variant, deletes: watchDeletes(sync), web: await addWebhook(sync, { includeLoads: true }) };
  }
  sync.others.push(resource("EsIndex", sync.name, { connection: "search" }));
  Object.assign(sync.spec.target, { connection: undefined, index: undefined, indexRef: sync.name });
  return { sync, variant, deletes: [] };
}

/** Runs a sync up to its nth write, whose reply it never gets. It can then write nothing more, as if it had been killed. */
async function interrupt(sync, nth) {
  const running = startInProcess(["run", "--once"], sync.manifests());
  let writes = 0;
  const isWrite = ({ url }) => /_bulk|\/_doc\/|_aliases/.test(url);
  const mend = sync.proxy.on(
    (request) => writes >= nth || (isWrite(request) && ++writes === nth),
    async (request, pass) => {
      if (writes++ === nth) await pass();
      running.terminate();
      return HANG_UP;
    },
  );
  await running.ended;
  mend();
}

/** What a consumer that applies each message in turn ends up with. */
function replayed(web) {
  const documents = new Map();
  for (const { _id, _source } of web.requests.flatMap(({ body }) => JSON.parse(body))) documents.set(_id, _source);
  return [...documents.values()].filter(Boolean);
}

async function expectMirror({ sync, variant, deletes, web }, { rows, snapshot, constant, label }) {
  const message = `${variant}, ${label}`;
  const status = await sync.run();
  // Upsert sets a dropped column to null, since it cannot remove it.
  const comparable = (all) =>
    variant === "Upsert"
      ? all.map((row) => Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)))
      : all;
  expectSameRows(comparable(await sync.documents()), comparable(rows), message);
  if (web) expectSameRows(comparable(replayed(web)), comparable(rows), `The webhook of ${message}`);
  expect([status.snapshot.id, status.pendingSnapshot, status.degraded], message).toEqual([
    snapshot,
    undefined,
    undefined,
  ]);
  expect(
    deletes.splice(0).filter((id) => constant.has(id)),
    `Live rows were deleted by ${message}`,
  ).toEqual([]);
}

/**
 * Every operation comes once before any comes again. With `interrupts`, each sync is also cut off at a random write before
 * some operations, so that it meets them with its work half done.
 */
export async function runSeries(subject, { seed, steps, variants, interrupts = false }) {
  const draw = new Draw(seededRandom("tables", seed));
  const mirrors = await Array.fromAsync(variants, (variant) => openMirror(subject, variant));
  const [done, due] = [[], []];
  /** The ids that the table has had at every moment since the last comparison. */
  let constant = new Set();
  const idsNow = () => new Set(draw.rows.map(({ id }) => String(id)));

  for (let step = 0; step <= steps; step++) {
    if (due.length === 0) due.push(...Object.keys(subject.operations));
    const [name] = step === 0 ? ["create"] : due.splice(draw.below(due.length), 1);
    await (subject.operations[name] ?? subject.create)(draw);
    done.push(name);
    draw.rows = (await subject.read()).sort((first, second) => first.id - second.id);
    constant = constant.intersection(idsNow());
    const snapshot = await subject.snapshot();

    if (interrupts && step < steps && draw.below(3) === 0) {
      done.push("(cut off)");
      await Promise.all(mirrors.map(({ sync }) => interrupt(sync, 1 + draw.below(24))));
      continue;
    }
    const label = `seed ${seed}, step ${step}, after ${done.slice(-8).join(", ")}`;
    await Promise.all(mirrors.map((mirror) => expectMirror(mirror, { rows: draw.rows, snapshot, constant, label })));
    constant = idsNow();
  }
}
