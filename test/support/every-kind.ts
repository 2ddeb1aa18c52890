import { expect, onTestFinished } from "vitest";
import { asJson } from "../contract/records.ts";
import { apply, restrictedNamespace } from "../stack/chart.ts";
import { readStack } from "../stack/stack.ts";
import { openNamespace } from "./cluster.ts";
import { exportedFolder, indexAll } from "./export.ts";
import { fileSource } from "./file-source.ts";
import { kafkaSource } from "./kafka-source.ts";
import { byNumber, counters, numbered, resource, searchConnection } from "./manifests.ts";
import { startProxy } from "./proxy.ts";
import { sqlSource } from "./sql-source.ts";

export const SYNC_KINDS = ["HdfsToEsSync", "EsToHdfsSync", "JdbcSync", "StreamIngest"];

const tableSource = sqlSource(
  "postgres",
  "CREATE TABLE records (n int PRIMARY KEY, text text, modified_at timestamptz DEFAULT now())",
  {
    query: "SELECT n, text FROM records",
    key: ["n"],
    changes: [{ table: "records", key: ["n"], cursor: "modified_at" }],
  },
);

/** A team's folder in git: an EsIndex and a sync of each kind, each of which has `count` records to move. */
export async function openEveryKind(count) {
  const namespace = await openNamespace();
  const { name, server, search } = namespace;
  const proxy = await startProxy(server.url);
  const files = fileSource(name);
  const [rows, topic] = [await tableSource(name), await kafkaSource(name)];
  onTestFinished(async () => {
    await namespace.kubectl("delete", "tributary", "--all", "--wait=false");
    proxy[Symbol.dispose]();
  });
  const exported = exportedFolder(readStack().hdfs, `${files.folder}/out`);
  const indices = { HdfsToEsSync: name, JdbcSync: `${name}-rows`, StreamIngest: `${name}-events` };
  /** Adds records for the two syncs that never end. */
  const produce = (records) => Promise.all([rows.insert("records", records), topic.produce(asJson(records))]);
  const seed = numbered(count);
  await Promise.all([produce(seed), files.produce(asJson(seed)), indexAll(server, `${name}-hits`, seed)]);

  const batch = { maxRecords: 100 };
  const manifests = [
    ...searchConnection({ ...server, url: proxy.url }),
    resource("EsIndex", name, { connection: "search" }),
    ...files.manifests({ source: { path: `${files.folder}/*.json` }, target: { indexRef: name }, batch }),
    ...rows.manifests({ target: { connection: "search", index: indices.JdbcSync }, batch }),
    ...topic.manifests({ target: { connection: "search", index: indices.StreamIngest }, batch }),
    resource("EsToHdfsSync", name, {
      source: { connection: "search", index: `${name}-hits`, pageSize: 100 },
      target: { connection: "lake", path: exported.path, maxFileSize: "2Ki" },
    }),
  ];
  const statuses = () => Promise.all(SYNC_KINDS.map(async (kind) => (await namespace.get(kind)).status));

  return {
    ...namespace,
    proxy,
    manifests,
    indices,
    exported,
    statuses,
    async deploy() {
      await apply([restrictedNamespace(name)]);
      await namespace.apply(manifests);
    },
    produce,
    jobsCreated: () => namespace.operatorWrites().filter((write) => /^patch \S+\/jobs\//.test(write)),
    /** Waits until every resource is Ready, and every record has been moved and counted exactly once. */
    async expectDone({ since = 0 } = {}) {
      const totals = [count, count, count + since, count + since];
      await expect
        .poll(statuses)
        .toMatchObject(totals.map((total) => ({ counters: counters({ read: total, written: total }) })));
      await namespace.kubectl("wait", "--for=condition=Ready", "--timeout=120s", "tributary", "--all");
      for (const [position, kind] of SYNC_KINDS.entries()) {
        const documents = await (indices[kind] ? search.sources(indices[kind]) : exported.documents());
        expect(byNumber(documents), kind).toEqual(numbered(totals[position]));
      }
    },
  };
}

/** Lets each sync make its first checkpoints, and holds it there until the function that it returns is called. */
export function holdInMidRun({ proxy, indices }) {
  const { promise, resolve } = Promise.withResolvers();
  const steps = [
    ...Object.values(indices).map(
      (index) =>
        ({ url }) =>
          url.startsWith(`/${index}/_bulk`),
    ),
    ({ body }) => body.includes("search_after") && body.includes('"pit"'),
  ];
  for (const isStep of steps) {
    let seen = 0;
    proxy.on(
      (request) => isStep(request) && ++seen > 3,
      (_, pass) => promise.then(() => pass()),
    );
  }
  return resolve;
}

/** All that starting over would change. */
export async function runsOf({ name, statuses, indices, search, proxy }) {
  return {
    statuses: (await statuses()).map(({ load, run }) => [load, run?.number, run?.startTime]),
    firstVersions: await Array.fromAsync(
      Object.values(indices),
      async (index) => (await search.hits(index, { term: { n: 0 } }))[0]._version,
    ),
    snapshots: proxy.requests.filter(({ url }) => url.startsWith(`/${name}-hits/_pit`)).map(({ url }) => url),
  };
}
