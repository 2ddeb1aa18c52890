// A preview of the real source gives what a run then writes, and leaves no trace.
import { expect, test } from "vitest";
import { amqpSource } from "../support/amqp-source.ts";
import { cli } from "../support/cli.ts";
import { openExport } from "../support/export.ts";
import { apiSource } from "../support/feed-source.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { resource } from "../support/manifests.ts";
import { sqlSource } from "../support/sql-source.ts";
import { inFullSuite } from "../support/suite.ts";
import { openSync } from "../support/sync.ts";

const RECORDS = Array.from({ length: 12 }, (_, n) => JSON.stringify({ n }));
const TRANSFORMS = [{ filter: "doc.n != 1" }, { set: { twice: "doc.n * 2" } }];
const linesOf = ({ stdout }) =>
  stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

async function previewed(sync, ...args) {
  const result = await sync.command("preview", ...args);
  expect(result.exitCode, result.stderr).toBe(0);
  expect(sync.proxy.requests).toEqual([]);
  return linesOf(result);
}

test.for([
  ["Kafka", kafkaSource],
  ["RabbitMQ", amqpSource],
  ...inFullSuite(["HDFS", fileSource], ["an API", apiSource]),
])("the first records of %s are shown, and a run then reads them all", async ([, source]) => {
  const sync = await openSync(source);
  sync.spec = { transforms: TRANSFORMS };
  await sync.produce(RECORDS);

  expect(await previewed(sync, "--limit", "3")).toEqual([
    { n: 0, twice: 0 },
    { n: 2, twice: 4 },
  ]);
  expect(await previewed(sync)).toHaveLength(9);
  if (sync.admin) expect((await sync.admin.listGroups()).groups.map(({ groupId }) => groupId)).not.toContain(sync.name);
  if (sync.queued) await expect.poll(sync.queued).toBe(12);
  expect((await sync.run()).counters).toMatchObject({ read: 12, written: 11 });
});

test.for(["postgres", ...inFullSuite("mysql")])(
  "a query on %s is folded, and its log is left alone",
  async (dialect) => {
    const source = {
      query: "SELECT id, tag FROM tags",
      key: ["id"],
      fold: { tags: { column: "tag" } },
      capture: "Log",
    };
    const sync = await openSync(sqlSource(dialect, "CREATE TABLE tags (id int, tag varchar(9))", source));
    await sync.insert("tags", [
      { id: 1, tag: "a" },
      { id: 1, tag: "b" },
      { id: 2, tag: "c" },
    ]);

    expect(await previewed(sync, "--metadata", "--limit=1")).toEqual([
      { _index: sync.name, _id: "1", _source: { id: 1, tags: ["a", "b"] } },
    ]);
    if (dialect !== "postgres") return;
    expect(await sync.sql("SELECT pubname FROM pg_publication")).toEqual([]);
    expect(await sync.sql("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")).toEqual(
      [],
    );
  },
);

test("an export's rows are shown, with each value that does not fit", async () => {
  const sync = await openExport();
  await sync.create({ n: { type: "integer" }, tags: { type: "keyword" } });
  await sync.add([
    { n: "5", tags: "a" },
    { n: 1.5, tags: ["b"] },
  ]);
  const spec = {
    source: { connection: "search", index: sync.name },
    target: { connection: "lake", path: sync.folder.path, format: { parquet: {} } },
  };

  const result = await cli(["preview"], [...sync.connections, resource("EsToHdfsSync", sync.name, spec)]);

  expect([result.exitCode, linesOf(result)]).toEqual([1, [{ n: 5, tags: "a" }]]);
  expect(result.stderr).toMatch(/Document "1".*"n" holds a value.*\nDocument "1".*"tags" holds an array/);
  expect(sync.nameNode.requests).toEqual([]);
  expect(sync.proxy.requests.filter(({ url }) => url.includes("tributary-"))).toEqual([]);
});
