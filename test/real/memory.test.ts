// Loads under real memory limits. A worker that is killed would still finish, so each test counts its restarts.
import { encode } from "@msgpack/msgpack";
import { connect } from "node:net";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { chunks } from "../../src/core/collections.ts";
import { MAX_RECORD_BYTES } from "../../src/core/limits.ts";
import { asJson } from "../contract/records.ts";
import { parquetFile } from "../support/container-files.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { bareListener, postTo } from "../support/listener-source.ts";
import { counters, jsonLines, numbered, resource } from "../support/manifests.ts";
import { sqlSource } from "../support/sql-source.ts";
import { openTeam } from "./services.ts";

const COUNT = 200_000;
const limitedTo = (memory) => ({ worker: { resources: { limits: { memory } } } });
/** It makes the worker parse each record, where it would otherwise pass the bytes on. */
const transforms = [{ set: { seen: "true" } }];

async function open(openSource) {
  const team = await openTeam("lake", "events", "senders");
  const { name } = team;
  const source = await openSource(name);
  let kind;
  return {
    ...team,
    ...source,
    async deploy(spec) {
      const manifests = source.manifests({ target: { indexRef: name }, transforms, ...spec });
      const database = manifests.filter((each) => each.spec?.jdbc);
      for (const { spec } of database) spec.jdbc.url = spec.jdbc.url.replace(/[\d.]+:\d+/, "db:5432");
      ({ kind } = manifests.at(-1));
      // Indexing the fields would only cost the server time.
      const index = resource("EsIndex", name, { connection: "search", mappings: { enabled: false } });
      await team.apply([...database, index, manifests.at(-1)]);
    },
    async expectLoaded(count) {
      const progress = async () => ({
        counters: (await team.get(kind)).status.counters,
        restarts: (await team.pods()).map(({ status }) => status.containerStatuses?.[0].restartCount),
      });
      const isOver = ({ counters, restarts }) => counters?.read >= count || restarts.some((each) => each > 0);
      await expect.poll(progress).toSatisfy(isOver);
      expect(await progress()).toEqual({ counters: counters({ read: count, written: count }), restarts: [0] });
    },
  };
}

const wide = (count, from) => numbered(count, from).map((record) => ({ ...record, text: record.text.repeat(12) }));

/** Just under the limit of a record, and of many small values, which take the most memory when parsed. */
function largestRecord(n) {
  const item = { id: 1234567, name: "an item", price: 12.5 };
  return { n, items: Array(Math.floor((MAX_RECORD_BYTES - 100) / (JSON.stringify(item).length + 1))).fill(item) };
}

async function postAll(sync, bodies, headers) {
  await sync.reaches("StreamIngest", "Flowing");
  const post = postTo(`http://${await sync.clusterIp(`${sync.name}-ingest`)}:${sync.port}`);
  const accepted = (body) => expect.poll(async () => (await post(body, headers)).status, { timeout: 60_000 }).toBe(200);
  await Promise.all(bodies.map(accepted));
}

describe("256Mi holds a load", () => {
  test("of JSON lines, in batches that are asked to be far too large", async () => {
    const sync = await open(fileSource);
    await sync.produce(asJson(wide(COUNT)));
    await sync.deploy({ ...limitedTo("256Mi"), batch: { maxBytes: "64Mi", maxRecords: 100_000, concurrency: 8 } });
    await sync.expectLoaded(COUNT);
  });

  test("of Parquet", async () => {
    const sync = await open(fileSource);
    await sync.put("a.parquet", parquetFile(wide(COUNT), COUNT, { codec: "UNCOMPRESSED" }));
    await sync.deploy(limitedTo("256Mi"));
    await sync.expectLoaded(COUNT);
  });

  test("from Kafka", async () => {
    const sync = await open(kafkaSource);
    for (const some of chunks(wide(COUNT), 4000)) await sync.produce(asJson(some));
    await sync.deploy(limitedTo("256Mi"));
    await sync.expectLoaded(COUNT);
  });

  test("from SQL", async () => {
    const table = `CREATE TABLE records AS SELECT n, repeat(md5(n::text), 4) AS text FROM generate_series(1, ${COUNT}) n;
      ALTER TABLE records ADD PRIMARY KEY (n)`;
    const sync = await open(sqlSource("postgres", table, { query: "SELECT * FROM records", key: ["n"] }));
    await sync.deploy(limitedTo("256Mi"));
    await sync.expectLoaded(COUNT);
  });

  test("from HTTP senders of large requests", async () => {
    const sync = await open(bareListener("http"));
    await sync.deploy(limitedTo("256Mi"));
    await postAll(sync, Array(4).fill(jsonLines(wide(80_000))));
    await sync.expectLoaded(4 * 80_000);
  });
});

describe("256Mi holds many senders at once, each with megabytes", () => {
  const [SENDERS, EACH] = [40, 100];
  const records = numbered(EACH).map((record) => ({ ...record, text: "x".repeat(60_000) }));

  test("over HTTP, compressed", async () => {
    const sync = await open(bareListener("http"));
    await sync.deploy(limitedTo("256Mi"));
    await postAll(sync, Array(SENDERS).fill(gzipSync(jsonLines(records))), { "content-encoding": "gzip" });
    await sync.expectLoaded(SENDERS * EACH);
  });

  test("over Fluentd connections that stay open", async () => {
    const sync = await open(bareListener("fluentd"));
    sync.access.connection = undefined;
    await sync.deploy({ ...limitedTo("256Mi"), listening: { allowAnonymous: true } });
    await sync.reaches("StreamIngest", "Flowing");
    const [host, chunk] = [
      await sync.clusterIp(`${sync.name}-ingest`),
      encode(["app", records.map((each) => [0, each])]),
    ];
    const sockets = Array.from({ length: SENDERS }, () => connect(sync.port, host).on("error", () => undefined));
    onTestFinished(() => sockets.forEach((socket) => socket.destroy()));
    for (const socket of sockets) socket.write(chunk);
    await sync.expectLoaded(SENDERS * EACH);
  });
});

test("the default limit holds a run of the largest records", async () => {
  const sync = await open(fileSource);
  await sync.produce(asJson([0, 1, 2, 3, 4, 5].map(largestRecord)));
  await sync.deploy();
  await sync.expectLoaded(6);
});

test("a row group that cannot fit is reported with the limit that it needs, and the worker lives", async () => {
  const sync = await open(fileSource);
  await sync.put("a.parquet", parquetFile(wide(COUNT), COUNT, { codec: "UNCOMPRESSED" }));
  await sync.deploy(limitedTo("140Mi"));

  const { ready } = await sync.reaches("HdfsToEsSync", "WorkerOutOfMemory");

  expect(ready.message).toMatch(
    /a\.parquet, a group of rows of .* does not fit the memory limit of 140.0MiB\. Raise it/,
  );
  expect((await sync.pods())[0].status.containerStatuses[0].restartCount).toBe(0);
});
