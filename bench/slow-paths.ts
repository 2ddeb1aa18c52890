// Inputs that cost far more to decode than plain JSON lines do, each beside the reference that its goal names.
import { range } from "../src/core/collections.ts";
import { kafkaConnection } from "../test/support/kafka-source.ts";
import { apacheLine } from "./grok.ts";
import { builds, median, printTarget, RECORDS, settings } from "./measure.ts";
import { parquetToJson, writeRows } from "./peers/duckdb.ts";
import { scattered, sinkRuns } from "./sink-runs.ts";
import { filledTopic } from "./topics.ts";

const scaled = (count) => Math.ceil((count * RECORDS) / 1e6);
const fraction = (n) => Number((scattered(n) - 0.5).toFixed(8));
const floats = (n, count) => range(count).map((item) => fraction(n * count + item));

function wideRecord(n) {
  const valueOf = (field) => [n + field, `value ${n % 977} of ${field}`, fraction(n + field), n % 2 === 0][field % 4];
  return { id: `r${n}`, ...Object.fromEntries(range(499).map((field) => [`field_${field}`, valueOf(field)])) };
}

const WIDE_COLUMNS = [
  (hash) => `(${hash} % 1000000)::BIGINT`,
  (hash) => `'value ' || ${hash} % 500`,
  (hash) => `(${hash} % 10000000) / 100`,
  (hash) => `CASE WHEN ${hash} % 10 > 0 THEN (${hash} % 50000)::INT END`,
  (hash) => `'user-' || ${hash} % 100000000`,
];
const wideQuery = (count) =>
  `SELECT ${range(200).map((column) => `${WIDE_COLUMNS[column % 5](`hash(n, ${column})`)} AS column_${column}`)}
  FROM range(${count}) AS numbers(n)`;
const vectorQuery = (count) =>
  `SELECT n AS id, list_transform(range(768), lambda i: (hash(n * 768 + i) / 1.8e19 - 0.5)::FLOAT) AS embedding
  FROM range(${count}) AS numbers(n)`;

const fieldsOf = (types) =>
  Object.entries(types).map(([field, type]) => ({ ...(type.type ? type : { type }), optional: true, field }));
const struct = (name, types) => ({ type: "struct", fields: fieldsOf(types), name });
const ORDER = struct("shop.public.orders.Value", {
  ...{ id: "int64", customer: "string", status: "string", note: "string", quantity: "int32", paid: "boolean" },
  total: { type: "bytes", name: "org.apache.kafka.connect.data.Decimal", version: 1, parameters: { scale: "2" } },
  placed_at: { type: "int64", name: "io.debezium.time.MicroTimestamp", version: 1 },
});
const SOURCE = {
  ...{ version: "3.7.0.Final", connector: "postgresql", name: "shop", ts_ms: 1.7e12, snapshot: "false", db: "shop" },
  ...{
    sequence: '["24023128","24023128"]',
    ts_us: 1.7e15,
    schema: "public",
    table: "orders",
    txId: 555,
    lsn: 24023128,
  },
};
const typesOf = (record) =>
  Object.fromEntries(Object.entries(record).map(([field, value]) => [field, value.length ? "string" : "int64"]));
const ENVELOPE = struct("shop.public.orders.Envelope", {
  before: ORDER,
  after: ORDER,
  source: struct("io.debezium.connector.postgresql.Source", typesOf(SOURCE)),
  transaction: struct("event.block", { id: "string", total_order: "int64", data_collection_order: "int64" }),
  ...{ op: "string", ts_ms: "int64", ts_us: "int64" },
});
const KEY = struct("shop.public.orders.Key", { id: "int64" });

function changeEvent(id) {
  const after = {
    ...{ id, customer: `customer ${id % 9973}`, status: "placed", note: null, quantity: id % 7, paid: id % 2 === 0 },
    total: Buffer.from([id % 127, id % 251]).toString("base64"),
    placed_at: 1.7e15 + id * 617_003,
  };
  const payload = { before: null, after, source: SOURCE, transaction: null, op: "c", ts_ms: 1.7e12, ts_us: 1.7e15 };
  return {
    key: JSON.stringify({ schema: KEY, payload: { id } }),
    value: JSON.stringify({ schema: ENVELOPE, payload }),
  };
}

const localTime = (n) => new Date(1.7e12 + n * 61_700).toISOString().slice(0, 19).replace("T", " ");
const BY_ID = { target: { idExpression: "doc.id" } };
const WITH_A_STEP = { transforms: [{ rename: { id: "key" } }] };
const GROK = {
  format: { text: {} },
  transforms: [{ grok: { field: "message", patterns: ["%{COMBINEDAPACHELOG}"] } }],
};
const ZONED = {
  transforms: [{ date: { field: "time", formats: ["yyyy-MM-dd HH:mm:ss"], timeZone: "Europe/Lisbon" } }],
};

/**
 * Each makes a share of its input, and gives a count of records and how to `run` them. The goal is either `most` times the CPU of a
 * `reference` or a `peer`, or `speedUp` times the speed of commit 103222a, which `--against` can run.
 */
const PATHS = {
  "idExpression, 500 fields"({ writeLines, runFile }, share) {
    const count = scaled(share * 30_000);
    const some = range(100).map((n) => JSON.stringify(wideRecord(n)).replace(/^.*?,/, ""));
    writeLines("wide.json", count, (n) => `{"id":"r${n}",${some[n % 100]}`);
    const reference = ["untouched", () => runFile("wide.json", count)];
    return { count, run: () => runFile("wide.json", count, BY_ID), reference, most: 1.3 };
  },
  "idExpression, 5 MB of numbers"({ writeLines, runFile }, share) {
    const count = scaled(share * 50);
    const values = JSON.stringify(floats(0, 440_000));
    writeLines("long.json", count, (n) => `{"values":${values},"id":${n}}`);
    const reference = ["untouched", () => runFile("long.json", count)];
    return { count, run: () => runFile("long.json", count, BY_ID), reference, most: 1.3 };
  },
  "A step, with one 10.50 among 768 floats"({ writeLines, runFile }, share) {
    const count = scaled(share * 8000);
    const some = range(100).map((n) => JSON.stringify(floats(n, 768)));
    for (const price of ["10.50", "10.51"]) {
      writeLines(`${price}.json`, count, (n) => `{"id":${n},"price":${price},"embedding":${some[n % 100]}}`);
    }
    const reference = ["with 10.51", () => runFile("10.51.json", count, WITH_A_STEP)];
    return { count, run: () => runFile("10.50.json", count, WITH_A_STEP), reference, most: 1.1 };
  },
  async "Debezium JSON with its schema"({ run, stack, cleanUp }, share) {
    const count = scaled(share * 80_000);
    const { topic } = cleanUp.use(await filledTopic(stack, 1, range(count).map(changeEvent)));
    const source = { kafka: { connection: "events", topics: [topic], envelope: "Debezium" } };
    return { count, run: () => run("StreamIngest", kafkaConnection(), { source }, count), speedUp: 4 };
  },
  async "Parquet, 200 columns"({ pathOf, runFile }, share) {
    const count = scaled(share * 50_000);
    await writeRows(wideQuery(count), pathOf("wide.parquet"));
    const peer = ["DuckDB", () => parquetToJson(pathOf("wide.parquet"))];
    return { count, run: () => runFile("wide.parquet", count), peer, most: 1 };
  },
  async "Parquet, 768 floats"({ pathOf, runFile }, share) {
    const count = scaled(share * 12_000);
    await writeRows(vectorQuery(count), pathOf("floats.parquet"));
    const peer = ["DuckDB", () => parquetToJson(pathOf("floats.parquet"))];
    return { count, run: () => runFile("floats.parquet", count), peer, most: 1 };
  },
  "Grok, lines of 230 bytes"({ writeLines, runFile }, share) {
    const count = scaled(share * 150_000);
    writeLines("short.log", count, apacheLine);
    return { count, run: () => runFile("short.log", count, GROK), speedUp: 4 };
  },
  "Grok, lines of 1 kB"({ writeLines, runFile }, share) {
    const count = scaled(share * 30_000);
    writeLines("long.log", count, (n) => apacheLine(n, 1000));
    return { count, run: () => runFile("long.log", count, GROK), speedUp: 30 };
  },
  "A date in a named zone"({ writeLines, runFile }, share) {
    const count = scaled(share * 300_000);
    writeLines("times.json", count, (n) => JSON.stringify({ n, time: localTime(n) }));
    return { count, run: () => runFile("times.json", count, ZONED), speedUp: 3 };
  },
};

async function withBuild(build, run) {
  const before = builds.current;
  builds.current = build;
  return run().finally(() => (builds.current = before));
}

/** `SLOW_PATHS` is a pattern that picks some of them. */
export async function slowPaths(stack, front, rounds) {
  await using tiny = sinkRuns(stack, front);
  tiny.writeLines("one.json", 1, () => "{}");
  async function startUpOf(build) {
    const times = [];
    while (times.length < 3) times.push((await withBuild(build, () => tiny.runFile("one.json", 1))).cpu);
    return median(times);
  }
  const { current, other } = builds;
  const [startUp, otherStartUp] = [await startUpOf(current), other && (await startUpOf(other.build))];
  console.log(`Records a CPU second of the client, less the ${startUp.toFixed(2)} s of a load of one record:`);

  for (const [name, prepare] of Object.entries(PATHS)) {
    if (!new RegExp(process.env.SLOW_PATHS ?? "").test(name)) continue;
    await using cleanUp = new AsyncDisposableStack();
    const runs = cleanUp.use(sinkRuns(stack, front));
    const { count, run, reference, peer, most, speedUp } = await prepare({ ...runs, stack, cleanUp }, 1);
    const [ours, compared, peaks] = [[], [], []];
    for (let round = 0; round < rounds; round++) {
      const { cpu, megabytes } = await run();
      ours.push(cpu - startUp);
      peaks.push(megabytes);
      if (reference) compared.push((await reference[1]()).cpu - startUp);
      if (peer && settings.hasPeers) compared.push(await peer[1]());
    }
    const rate = (times) => Number((count / median(times)).toPrecision(3));
    console.log(`\n${name}: ${rate(ours)}, in ${Math.max(...peaks).toFixed(0)} MB`);
    if (compared.length > 0) {
      const ratio = median(ours.map((cpu, round) => cpu / compared[round]));
      printTarget(`  ${(reference ?? peer)[0]}: ${rate(compared)}. CPU over that`, ratio, most);
    }
    if (!other) continue;

    // An earlier build may take a minute over the whole of these.
    const share = /idExpression|Parquet|1 kB/.test(name) ? 0.2 : 1;
    const smaller = cleanUp.use(sinkRuns(stack, front));
    const input = await prepare({ ...smaller, stack, cleanUp }, share);
    const earlier = (((await withBuild(other.build, input.run)).cpu - otherStartUp) * count) / input.count;
    const what = `  at ${other.commit}: ${rate([earlier])}. CPU over that`;
    if (speedUp) printTarget(what, median(ours) / earlier, 1 / speedUp);
    else console.log(`${what}: ${(median(ours) / earlier).toFixed(2)}`);
  }
}
