// These values are in users' indices and state. If one changes, an upgrade doubles their documents or reloads them all.
import { expect, test } from "vitest";
import { validated } from "../../src/api/validate.ts";
import { kafkaRecords } from "../../src/connectors/kafka/messages.ts";
import { CommitTags } from "../../src/connectors/kafka/positions.ts";
import { MessageList } from "../../src/connectors/kafka/record-batches.ts";
import { documentIds, fileKey } from "../../src/files/split-state.ts";
import { resolveFilePlan } from "../../src/kinds/file-sync/plan.ts";
import { hdfsToEsSyncKind } from "../../src/kinds/file-sync/schema.ts";
import { resolveSqlPlan } from "../../src/kinds/jdbc-sync/plan.ts";
import { jdbcSyncKind } from "../../src/kinds/jdbc-sync/schema.ts";
import { resolveStreamPlan } from "../../src/kinds/stream-ingest/plan.ts";
import { streamIngestKind } from "../../src/kinds/stream-ingest/schema.ts";
import { resource } from "../support/manifests.ts";

const CONNECTIONS = {
  search: { elasticsearch: { url: "http://search" } },
  lake: { hdfs: { namenodes: ["http://lake"] } },
  events: { kafka: { brokers: ["kafka:9092"] } },
  db: { jdbc: { url: "jdbc:mysql://db/x" } },
};
const namespace = {
  installation: "default",
  readSecret: () => "",
  find: (_, name) => resource("Connection", name, CONNECTIONS[name]),
};
const shared = { target: { connection: "search", index: "i" }, transforms: [{ date: { field: "at" } }] };
const sync = (kind, source) =>
  validated(kind, { kind: kind.kind, metadata: { namespace: "ns", name: "s" }, spec: { ...shared, source } });

test("a file sync keeps its identity, its digests and its default ids", async () => {
  const source = { connection: "lake", path: "/a", format: { delimited: { header: true } } };
  const { identity, specHash, runHash, scope } = await resolveFilePlan(sync(hdfsToEsSyncKind, source), namespace);

  expect([identity, specHash, runHash, documentIds(fileKey(scope, { fileId: "16386", generation: 0 }), 2)(5)])
    .toMatchInlineSnapshot(`
    [
      "default/ns/HdfsToEsSync/s",
      "53505ef77972dc1babbd",
      "1415c5f36d2d75d24b8b",
      "110358107645a93-0002-0000005",
    ]
  `);
});

test("a SQL sync keeps its identity and its digests", async () => {
  const { identity, specHash, destination } = await resolveSqlPlan(
    sync(jdbcSyncKind, { connection: "db", query: "SELECT 1", key: ["id"] }),
    namespace,
  );

  expect([identity, specHash, destination]).toMatchInlineSnapshot(`
    [
      "default/ns/JdbcSync/s",
      "4e238816acfdb1a1f9ca",
      "f331165bc1f3c347d74d",
    ]
  `);
});

test("a stream keeps its destination, its group, its marks and its default ids", async () => {
  const ingest = sync(streamIngestKind, { kafka: { connection: "events", topics: ["t"] } });
  const { identity, destination, source } = await resolveStreamPlan(ingest, namespace);
  const partition = { topic: "t", topicId: "00000000-0000-0000-0000-000000000001", partition: 2 };
  const messages = new MessageList(0);
  messages.push({ offset: 5, bytes: Buffer.alloc(0) });
  const records = await kafkaRecords(source.kafka, undefined, partition, messages);

  expect([destination, source.kafka.group, new CommitTags(identity, "binding").of(partition), records.id(0)])
    .toMatchInlineSnapshot(`
    [
      "cee059389c67ff991dbd",
      "tributary.default.ns.s",
      "tributary:f723a6a936eb0f4ce2ca:2ccc62d305826ebfc321",
      "bad07eb09cd7-2-000000000005",
    ]
  `);
});
