import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { openNamespace } from "../support/cluster.ts";
import { exportedFolder } from "../support/export.ts";
import { hdfsAdmin } from "../support/hdfs.ts";
import { counters, lakeConnection, resource, searchConnection } from "../support/manifests.ts";
import { startWebServer } from "../support/web-server.ts";

const example = `${root}/examples/news`;
const EXPORT = "/exports/navios";

// On OpenSearch, since the stack's Elasticsearch build has no language analyzers.
async function openNews() {
  const namespace = await openNamespace("opensearch");
  const { hdfs } = readStack();
  await namespace.search.deleteIndices("santos");
  for (const folder of ["/news", EXPORT]) await hdfsAdmin(hdfs).remove(folder);
  for (const file of ["manha.txt", "tarde.txt"]) {
    await hdfsAdmin(hdfs).put(`/news/${file}`, readFileSync(`${example}/data/${file}`));
  }
  onTestFinished(async () => {
    await namespace.kubectl("delete", "tributary", "--all");
    await namespace.search.deleteIndices("santos");
    await hdfsAdmin(hdfs).remove(EXPORT);
  });
  return {
    ...namespace,
    exported: exportedFolder(hdfs, EXPORT),
    connect: () => namespace.apply([...searchConnection(namespace.server), lakeConnection(hdfs.url)]),
  };
}

test("examples/news, applied unchanged and before its Connections, becomes a searchable index and an export", async () => {
  const news = await openNews();
  await news.kubectl("apply", "-f", example);
  const waiting = await news.reaches("HdfsToEsSync", "ReferenceNotFound", "santos");
  expect(waiting.conditions).toMatchObject([
    { type: "Ready", status: "False" },
    { type: "Reconciling", status: "True" },
  ]);

  await news.connect();
  await news.kubectl("wait", "--for=condition=Ready", "--timeout=120s", "tributary", "--all");

  const status = await news.reaches("HdfsToEsSync", "Completed", "santos");
  expect(status.counters).toEqual(counters({ read: 12, written: 6, filtered: 6 }));
  expect(status.progress).toMatchObject({ filesDone: 2, filesTotal: 2, percent: 100 });
  await expect
    .poll(() => news.kubectl("get", "h2es"))
    .toMatch(/READY +REASON +PERCENT +READ +WRITTEN.*\nsantos +True +Completed +100 +12 +6 /);

  const found = async (description) =>
    (await news.search.hits("santos", { match: { description } })).map(({ _id }) => _id.split("/").at(-1));
  expect(await found("navio")).toEqual(["porto-recorde", "regata-baia"]);
  expect(await found("ACUCAR")).toEqual(["porto-recorde"]);
  expect(await found("href")).toEqual([]);
  expect((await news.search.sources("santos")).map(({ title }) => title)).toEqual(
    expect.arrayContaining([
      "SANTOS | Ciclovia da orla ganha nova iluminação",
      "Balsa Santos | Guarujá tem fila de duas horas",
    ]),
  );
  await expect.poll(async () => (await news.get("EsIndex", "santos")).status.documents).toBe(6);

  // The first export raced the load. An edit starts another, as the next tick would.
  await news.patch("EsToHdfsSync", { parallelism: 2 }, "navios");
  expect(await news.reaches("EsToHdfsSync", "WaitingForSchedule", "navios")).toMatchObject({
    published: { records: 2 },
  });
  // A tick of the example's own schedule may be replacing the folder.
  const links = async () => (await news.exported.lines()).map((line) => line.split("|").at(-2).split("/").at(-1));
  await expect.poll(async () => (await links()).sort()).toEqual(["porto-recorde", "regata-baia"]);
});

test("examples/news/feed, applied unchanged, writes files that the example's sync indexes", async () => {
  const news = await openNews();
  const web = await startWebServer(() => ({ body: readFileSync(`${example}/feed/sample.xml`) }));
  await hdfsAdmin(readStack().hdfs).remove("/news");
  await news.connect();
  await news.apply([resource("Connection", "noticias", { http: { url: web.url } })]);

  await news.kubectl("apply", ...["feed", "index.yaml", "sync.yaml"].flatMap((part) => ["-f", `${example}/${part}`]));

  expect((await news.reaches("HdfsToEsSync", "Completed", "santos")).counters).toEqual(
    counters({ read: 2, written: 1, filtered: 1 }),
  );
  expect(await news.search.sources("santos")).toEqual([
    {
      title: "Santos | Bonde turístico volta a circular",
      description: '<p>O "bonde" parte do Valongo.</p>\n<p>As viagens são diárias.</p>',
      link: "https://noticias.example/bonde-volta",
      category: "turismo",
    },
  ]);
});
