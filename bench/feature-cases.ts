// One job for each family of features, on records of odd shapes. Each record has a number `n`, by which its index is checked.
import avro from "avsc";
import protobuf from "protobufjs";
import { chunks, range, sum } from "../src/core/collections.ts";
import { startSchemaRegistry } from "../test/stack/schema-registry.ts";
import { startSparkWriter } from "../test/stack/table-writers.ts";
import { OBJECT_STORES } from "../test/support/buckets.ts";
import { createDatabase, jdbcConnection } from "../test/support/database.ts";
import { indexAll } from "../test/support/export.ts";
import { kafkaConnection } from "../test/support/kafka-source.ts";
import {
  jsonLines,
  lakeConnection,
  resource,
  searchConnection,
  secret,
  secretKey,
  uniqueName,
} from "../test/support/manifests.ts";
import { startInstantServer } from "./embed.ts";
import { assertHolds } from "./loads.ts";
import { SHAPES } from "./odd-inputs.ts";
import { filledTopic } from "./topics.ts";

const HASH_KEY = [
  secret("hash-key", { key: "a key for the benchmark" }),
  resource("Connection", "key", { hashKey: { key: secretKey("hash-key", "key") } }),
];
/** So that the figures are not those of the server's indexing. */
const ONLY_N = { dynamic: false, properties: { n: { type: "long" } } };

const records = (count, shape) => range(count).map((n) => ({ n, ...shape(n, 1) }));

/**
 * The cases, by name. Each has its large size as a `share` of BENCH_RECORDS. Its `prepare` makes an input of a size, and
 * gives a function that has a host work on that under a new name, checks the result, and gives what was measured.
 */
export function featureCases({ stack, front, search, hdfs, root, cleanUp }) {
  const lake = lakeConnection(stack.hdfs.url);
  let writer, registry;
  const spark = () => (writer ??= cleanUp.use(startSparkWriter({ warehouse: stack.hdfs.rpc + root })));

  const expectNumbers = (index, numbers) =>
    assertHolds(search, index, {
      count: numbers.length,
      sums: { n: sum(numbers, Number) },
      sample: { n: numbers.at(-1) },
    });

  const intoIndex = (name, kind, connections, { target, ...spec }, mappings = ONLY_N) => [
    ...searchConnection(front),
    ...connections,
    resource("EsIndex", name, { connection: "search", mappings, settings: { number_of_replicas: 0 } }),
    resource(kind, name, { ...spec, target: { indexRef: name, ...target } }),
  ];

  const loading = (kind, connections, spec, numbers) => async (host, name) => {
    const isDone = ({ counters }) => kind !== "StreamIngest" || counters.written === numbers.length;
    const result = await host.run(intoIndex(name, kind, connections, spec), isDone);
    await expectNumbers(name, numbers);
    return result;
  };

  async function onHdfs(documents) {
    const path = `${root}/${uniqueName()}.json`;
    await hdfs.put(path, jsonLines(documents));
    return { connection: "lake", path };
  }

  async function database(statements) {
    const name = uniqueName();
    const { sql, server } = cleanUp.use(await createDatabase("postgres", name));
    await sql(`${statements}; ANALYZE`);
    return jdbcConnection("postgres", server, name, { username: "follower" });
  }

  async function bucket(type) {
    const { shared, admin, connection } = OBJECT_STORES[type];
    const [server, path] = [await shared(), `${root}/${uniqueName()}`];
    const objects = await admin(server);
    cleanUp.defer(() => objects.remove(path));
    return { objects, path, connections: connection(server) };
  }

  const fromBucket = (type, shape) => async (count) => {
    const { objects, path, connections } = await bucket(type);
    await objects.put(`${path}/all.json`, jsonLines(records(count, shape)));
    return loading("HdfsToEsSync", connections, { source: { connection: "lake", path } }, range(count));
  };

  /** Of every three rows one is deleted. In Iceberg, so is every hundredth, by an equality delete. */
  const fromTable = (format, properties) => async (count) => {
    const [isIceberg, path] = [format === "iceberg", `${root}/db/${format}${count}`];
    const table = isIceberg ? `lake.db.${format}${count}` : `delta.\`${stack.hdfs.rpc}${path}\``;
    await spark().sql(
      `CREATE TABLE ${table} USING ${format} TBLPROPERTIES (${properties}) AS
        SELECT id AS n, concat('Straße ', md5(string(id))) AS street FROM range(0, ${count}, 1, ${Math.ceil(count / 10_000)})`,
      `DELETE FROM ${table} WHERE n % 3 = 1`,
    );
    const { equal = [], kept } = Object.groupBy(range(count), (n) =>
      isIceberg && n % 100 === 0 ? "equal" : n % 3 === 1 ? "deleted" : "kept",
    );
    if (isIceberg) await spark().commit(table, { deletes: equal.map((n) => ({ n })), equality: ["n"] });
    return loading("HdfsToEsSync", [lake], { source: { connection: "lake", [format]: { path } } }, kept);
  };

  /** The index refuses every record, and is then made to take them. */
  const replaying = (specOf) => async (count) => {
    const source = await onHdfs(records(count, (n) => ({ extra: { note: `número ${n}` } })));
    return async (host, name) => {
      const spec = { source, maxFailedPercent: 100, ...specOf(name) };
      const manifests = (dynamic, requests) => {
        const mappings = { properties: { ...ONLY_N.properties, extra: { type: "object", dynamic } } };
        return intoIndex(name, "HdfsToEsSync", [lake], { ...spec, requests }, mappings);
      };
      await host.run(manifests("strict"));
      await host.run(manifests(false));
      const isDone = ({ requests }) => requests?.replay?.phase === "Done";
      const result = await host.run(manifests(false, { replay: { token: "1" } }), isDone);
      for (const index of spec.outputs ? [name, `${name}-copy`] : [name]) await expectNumbers(index, range(count));
      return result;
    };
  };

  async function fromRegistry(valueFormat, schema, values) {
    const { url } = await (registry ??= startSchemaRegistry().then((server) => cleanUp.use(server)));
    const registered = await fetch(`${url}/subjects/${valueFormat}/versions`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(schema),
    });
    if (!registered.ok) throw new Error(await registered.text());
    const header = Buffer.alloc(5);
    header.writeUInt32BE((await registered.json()).id, 1);
    const messages = values.map((value) => Buffer.concat([header, Buffer.from(value)]));
    const { topic } = cleanUp.use(await filledTopic(stack, 2, messages));
    const kafka = { connection: "events", topics: [topic], valueFormat, schemaRegistry: "registry" };
    const connections = [kafkaConnection(), resource("Connection", "registry", { schemaRegistry: { url } })];
    return loading("StreamIngest", connections, { source: { kafka } }, range(values.length));
  }

  async function fill(index, documents) {
    for (const some of chunks(documents, 5000)) await indexAll(stack.elasticsearch, index, some, some[0].n);
    await search.call("POST", `/${index}/_refresh`);
  }

  return {
    "Text steps and expressions, non-ASCII": {
      share: 1 / 20,
      async prepare(count) {
        const line = (n) =>
          `${n} 東京|user=zoë${n} card=${4e15 + n} note="${SHAPES["Non-ASCII"](n, 1).field_0}"|a,"b,é"`;
        const transforms = [
          { dissect: { field: "line", pattern: "%{} %{city}|%{pairs}|%{cells}" } },
          { kv: { field: "pairs" } },
          { csv: { field: "cells" } },
          { hash: { fields: ["user"], connection: "key" } },
          { mask: { fields: ["card"], keepLast: 4 } },
          { set: { words: 'doc.note.upper().splitMatches(" +").distinct().sort()' } },
          { dedot: {} },
        ];
        const source = await onHdfs(records(count, (n) => ({ line: line(n), "app.io/name": "shop" })));
        return loading("HdfsToEsSync", [lake, ...HASH_KEY], { source, transforms }, range(count));
      },
    },
    "split and lookup, skewed": {
      share: 1 / 20,
      async prepare(count) {
        // Half of all the items are in records of 25,000.
        const orders = [...chunks(range(count / 2), 25_000), ...chunks(range(count).slice(count / 2), 2)];
        const source = await onHdfs(orders.map((items) => ({ items: items.map((n) => ({ n, sku: n % 5000 })) })));
        const db = await database(`CREATE TABLE skus AS SELECT id, md5(id::text) FROM generate_series(0, 4999) AS id`);
        const transforms = [
          { split: { field: "items", target: "." } },
          { lookup: { connection: "db", query: "SELECT * FROM skus", key: { id: "doc.sku" }, target: "product" } },
        ];
        return loading("HdfsToEsSync", [lake, ...db], { source, transforms }, range(count));
      },
    },
    "From S3, wide": { share: 1 / 100, prepare: fromBucket("s3", SHAPES.Wide) },
    "From Azure Blob, long": { share: 1 / 500, prepare: fromBucket("azureBlob", SHAPES.Long) },
    "Iceberg, with position and equality deletes": {
      share: 1 / 20,
      prepare: fromTable("iceberg", "'write.delete.mode' = 'merge-on-read'"),
    },
    "Iceberg, with an upsert in each of many commits": {
      share: 1 / 100,
      async prepare(count) {
        const [table, path] = [`lake.db.upserts${count}`, `${root}/db/upserts${count}`];
        await spark().sql(`CREATE TABLE ${table} (n bigint) USING iceberg`);
        for (const numbers of chunks(range(count), 200)) {
          const rows = [...new Set([0, ...numbers])].map((n) => ({ n }));
          await spark().commit(table, { inserts: rows, deletes: rows, equality: ["n"] });
        }
        return loading("HdfsToEsSync", [lake], { source: { connection: "lake", iceberg: { path } } }, range(count));
      },
    },
    "Delta, with deletion vectors": {
      share: 1 / 20,
      prepare: fromTable("delta", "'delta.enableDeletionVectors' = true"),
    },
    "Nested folds under log capture, skewed": {
      share: 1 / 50,
      async prepare(count) {
        // The first product has a fifth of all the variants.
        const db = await database(`CREATE TABLE products (n int PRIMARY KEY);
          CREATE TABLE variants (id int, product int, PRIMARY KEY (product, id));
          CREATE TABLE prices (variant int, currency text, amount numeric, PRIMARY KEY (variant, currency));
          INSERT INTO products SELECT generate_series(0, ${count - 1});
          INSERT INTO variants SELECT id, CASE WHEN id % 5 = 0 THEN 0 ELSE id / 2 END FROM generate_series(0, ${2 * count - 1}) AS id;
          INSERT INTO prices SELECT id, currency, id / 7.0 FROM variants, unnest('{€,¥,£}'::text[]) AS currency;
          CREATE INDEX ON variants (id)`);
        const source = {
          connection: "db",
          capture: "Log",
          query: `SELECT p.n, v.id, r.currency, r.amount FROM products p
            LEFT JOIN variants v ON v.product = p.n LEFT JOIN prices r ON r.variant = v.id`,
          key: ["n"],
          maxChildren: 100_000,
          fold: {
            variants: { columns: { id: "id" }, distinctBy: ["id"] },
            "variants.prices": { columns: { currency: "currency", amount: "amount" }, distinctBy: ["currency"] },
          },
        };
        return loading("JdbcSync", db, { source }, range(count));
      },
    },
    "embed under mode: Replace": {
      share: 1 / 200,
      async prepare(count) {
        const { url } = cleanUp.use(await startInstantServer());
        const db = await database(`CREATE TABLE notes (n int PRIMARY KEY, text text);
          INSERT INTO notes SELECT n, repeat('説明 ' || n, 20) FROM generate_series(0, ${count - 1}) AS n`);
        const spec = {
          source: { connection: "db", query: "SELECT * FROM notes", key: ["n"] },
          transforms: [{ embed: { connection: "models", model: "any", text: "doc.text", target: "vector" } }],
          target: { mode: "Replace" },
        };
        const models = resource("Connection", "models", { http: { url: `${url}/v1` } });
        return loading("JdbcSync", [...db, models], spec, range(count));
      },
    },
    "Kafka with Protobuf from a registry, numeric": {
      share: 1 / 100,
      prepare(count) {
        const schema = 'syntax = "proto3"; message Reading { int64 n = 1; repeated double values = 2; }';
        const type = protobuf.parse(schema).root.lookupType("Reading");
        // The zero says that it is the schema's first message.
        const values = records(count, SHAPES.Numeric).map((each) =>
          Buffer.concat([Buffer.of(0), type.encode(each).finish()]),
        );
        return fromRegistry("protobuf", { schema, schemaType: "PROTOBUF" }, values);
      },
    },
    "Kafka with Avro from a registry, skewed": {
      share: 1 / 20,
      prepare(count) {
        const tags = { name: "tags", type: { type: "array", items: "string" } };
        const schema = { type: "record", name: "Post", fields: [{ name: "n", type: "long" }, tags] };
        const type = avro.Type.forSchema(schema);
        const values = records(count, SHAPES.Skewed).map((each) => type.toBuffer(each));
        return fromRegistry("avro", { schema: JSON.stringify(schema), schemaType: "AVRO" }, values);
      },
    },
    "Kafka with JSON Schema from a registry, nested": {
      share: 1 / 20,
      prepare(count) {
        const values = records(count, SHAPES.Nested).map((each) => JSON.stringify(each));
        const schema = JSON.stringify({ $schema: "http://json-schema.org/draft-07/schema#", type: "object" });
        return fromRegistry("jsonSchema", { schema, schemaType: "JSON" }, values);
      },
    },
    "An export to S3, non-ASCII": {
      share: 1 / 40,
      async prepare(count) {
        const [index, { objects, path, connections }] = [uniqueName(), await bucket("s3")];
        cleanUp.defer(() => search.deleteIndices(index));
        await search.call("PUT", `/${index}`, { mappings: ONLY_N, settings: { number_of_replicas: 0 } });
        await fill(index, records(count, SHAPES["Non-ASCII"]));
        return async (host, name) => {
          const target = { connection: "lake", path: `${path}/${name}` };
          const sync = resource("EsToHdfsSync", name, { source: { connection: "search", index }, target });
          const result = await host.run([...searchConnection(front), ...connections, sync]);
          const parts = (await objects.paths(target.path)).filter((file) => !file.includes("/_"));
          const lines = String(Buffer.concat(await Promise.all(parts.map(objects.get)))).match(/.+/g);
          if (lines.length !== count || sum(lines, (line) => JSON.parse(line).n) !== sum(range(count), Number)) {
            throw new Error(`${target.path} does not hold the index's documents.`);
          }
          return result;
        };
      },
    },
    "A migration, nested": {
      share: 1 / 20,
      prepare: (count) => async (host, name) => {
        const manifests = (type) => {
          const mappings = { ...ONLY_N, properties: { n: { type } } };
          const spec = { connection: "search", mappings, settings: { number_of_replicas: 0 } };
          return [...searchConnection(front), resource("EsIndex", name, spec)];
        };
        await host.run(manifests("integer"));
        await fill(name, records(count, SHAPES.Nested));
        const result = await host.run(manifests("long"));
        await expectNumbers(`${name}-000002`, range(count));
        return result;
      },
    },
    "Nine dead letters in ten, with hidden values": {
      share: 1 / 50,
      async prepare(count) {
        const mailOf = (n) => range(n % 500 === 1 ? 2000 : 2).map((each) => `zoë${n}.${each}@example.com`);
        const source = await onHdfs(records(count, (n) => ({ mail: mailOf(n), pin: n, size: n % 10 ? "large" : "1" })));
        const transforms = [
          { remove: ["pin"] },
          { hash: { fields: ["mail"], connection: "key" } },
          { convert: { size: "integer" } },
        ];
        const good = range(count).filter((n) => n % 10 === 0);
        return loading("HdfsToEsSync", [lake, ...HASH_KEY], { source, transforms, maxFailedPercent: 100 }, good);
      },
    },
    "A replay under Upsert": {
      share: 1 / 100,
      prepare: replaying(() => ({ target: { action: "Upsert", idExpression: "string(doc.n)" } })),
    },
    "A replay with an output": {
      share: 1 / 100,
      prepare: replaying((name) => ({
        outputs: [{ name: "copy", includeLoads: true, index: { connection: "search", index: `${name}-copy` } }],
      })),
    },
    "diff, of EsIndices with 100 fields": {
      share: 1 / 100_000,
      isCommand: true,
      prepare: (count) => async (host, name) => {
        const manifests = (type) => {
          const properties = Object.fromEntries(range(100).map((field) => [`field_${field}`, { type }]));
          const spec = { connection: "search", mappings: { properties }, settings: { number_of_replicas: 0 } };
          return [...searchConnection(front), ...range(count).map((n) => resource("EsIndex", `${name}-${n}`, spec))];
        };
        await host.run(manifests("integer"));
        const result = await host.command(["diff"], manifests("long"));
        if (result.output.match(/: migrate$/gm)?.length !== count) throw new Error(result.output.slice(-1000));
        return result;
      },
    },
    "verify, where every wide document differs": {
      share: 1 / 500,
      isCommand: true,
      async prepare(count) {
        const source = await onHdfs(records(count, SHAPES.Wide));
        return async (host, name) => {
          const manifests = (transforms) => intoIndex(name, "HdfsToEsSync", [lake], { source, transforms });
          await host.run(manifests([]));
          const result = await host.command(["verify"], manifests([{ remove: ["field_7"] }]), [1]);
          if (result.output.match(/\(in field_7\)/g)?.length !== count) throw new Error(result.output.slice(-1000));
          return result;
        };
      },
    },
  };
}
