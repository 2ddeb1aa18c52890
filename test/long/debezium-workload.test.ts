// After random changes, an index that Debezium's events fill must equal one that a JdbcSync reads from the table.
import { expect, onTestFinished, test } from "vitest";
import { avroSettings, startDebezium } from "../stack/debezium.ts";
import { startSchemaRegistry } from "../stack/schema-registry.ts";
import { readStack } from "../stack/stack.ts";
import { createDatabase, jdbcConnection } from "../support/database.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { resource } from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";
import { createWorkload } from "../support/table-workload.ts";

const seed = process.env.WORKLOAD_SEED ?? 1;
const FORMATS = ["json", "avro"];
/** The settings that the docs ask for. */
const EXACT = { "value.converter.replace.null.with.default": false, "bigint.unsigned.handling.mode": "precise" };

/** Each side may spell a number or a time in its own way, such as 2.0 for 2, but no digit may differ. */
function comparable(_, value, { source }) {
  if (typeof value === "string") return value.replace(/(:\d\d)(?:\.0+|(\.\d*?)0*)(Z?)$/, "$1$2$3");
  if (typeof value !== "number") return value;
  return `number ${/e/i.test(source) ? value : source.replace(/\.0+$|(\.\d*?)0*$/, "$1")}`;
}

async function rowsIn(search, index) {
  await search.call("POST", `/${index}/_refresh`);
  const { hits } = JSON.parse(await search.text("GET", `/${index}/_search?size=100`), comparable).hits;
  return Object.fromEntries(hits.map(({ _id, _source }) => [_id, _source]));
}

test.for([
  ["postgres", { partly_logged: false, wholly_logged: true }],
  ["mysql", { wholly_logged: true }],
])("%s: the index equals the table, in JSON and in Avro", { timeout: 600_000 }, async ([dialect, tables]) => {
  const { name, search, admin } = await openSync(kafkaSource);
  await using registry = await startSchemaRegistry();
  const database = await createDatabase(dialect, name);
  if (dialect === "postgres") await database.sql("CREATE TYPE mood AS ENUM ('calm', 'cross')");
  const streams = [];
  const workloads = new Map();
  for (const [table, isLoggedWhole] of Object.entries(tables)) {
    const workload = await createWorkload(database, dialect, table, { seed, isLoggedWhole });
    await workload.change(40);
    // What came before the snapshot is one event for each row.
    workload.events = workload.rows();
    workloads.set(table, workload);
    for (const valueFormat of FORMATS) {
      const sync = await openSync(kafkaSource);
      const topic = `${name}-${valueFormat}.${dialect === "mysql" ? name : "public"}.${table}`;
      sync.access.manifests.push(resource("Connection", "registry", { schemaRegistry: { url: registry.url } }));
      sync.spec = {
        kafka: { envelope: "Debezium", topics: [topic], valueFormat, schemaRegistry: "registry" },
        transforms: [{ parseJson: { field: "details" } }],
      };
      streams.push({ sync, table, topic, workload });
    }
  }

  const common = { ...EXACT, dialect, "topic.creation.default.partitions": 2 };
  const debezium = await startDebezium(name, readStack(), name, {
    [`${name}-json`]: { ...common, "value.converter": "org.apache.kafka.connect.json.JsonConverter" },
    [`${name}-avro`]: { ...common, ...avroSettings(registry) },
  });
  onTestFinished(async () => {
    await debezium[Symbol.asyncDispose]();
    const dropSlots = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = ?";
    if (dialect === "postgres") {
      await expect.poll(() => database.sql(dropSlots, [name]).catch(() => undefined)).toEqual([]);
    }
    await database[Symbol.asyncDispose]();
  });

  // This build of the server has no `unsigned_long`.
  const createIndex = (index) =>
    search.call("PUT", `/${index}`, { mappings: { properties: { huge: { type: "keyword" } } } });
  async function eventsIn(topic) {
    const offsets = await admin.fetchTopicOffsets(topic).catch(() => []);
    return offsets.reduce((total, { high }) => total + Number(high), 0);
  }
  async function query(table) {
    const source = { connection: "db", query: `SELECT * FROM ${table}`, key: ["shop", "code"] };
    const queried = await openSync(async (own) => ({
      manifests: (spec) => [
        ...jdbcConnection(dialect, database.server, name),
        resource("JdbcSync", own, { ...spec, source }),
      ],
    }));
    await createIndex(queried.name);
    await queried.run();
    return rowsIn(search, queried.name);
  }
  async function expectEqualToTables() {
    const expected = new Map(await Array.fromAsync(workloads.keys(), async (table) => [table, await query(table)]));
    for (const { sync, table, topic, workload } of streams) {
      await expect.poll(() => eventsIn(topic), { message: topic }).toBe(workload.events);
      await sync.run();
      expect
        .soft(
          (await sync.deadLetters()).map(({ message }) => message),
          topic,
        )
        .toEqual([]);
      expect(Object.keys(expected.get(table))).toHaveLength(workload.rows());
      const rows = structuredClone(expected.get(table));
      // Apicurio's converter sends a column's default in place of null, and has no setting against it.
      if (sync.spec.kafka.valueFormat === "avro") for (const row of Object.values(rows)) row.preset ??= "preset";
      expect.soft(await rowsIn(search, sync.name), topic).toEqual(rows);
    }
  }

  for (const { sync } of streams) await createIndex(sync.name);
  await expectEqualToTables();
  for (const workload of workloads.values()) {
    await workload.change(150);
    await workload.addColumn();
    await workload.change(100);
  }
  await expectEqualToTables();
  for (const { sync } of streams) expect(await sync.command("verify")).toMatchObject({ exitCode: 0 });
});
