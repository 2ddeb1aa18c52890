// Each example is applied unchanged, with the Connections of examples/connections.yaml and so by its short names.
import { FluentClient } from "@fluent-org/logger";
import { globSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startLink } from "../chaos/link.ts";
import { objectsIn } from "../stack/chart.ts";
import { startEmbeddings } from "../stack/embeddings.ts";
import { kubectl } from "../stack/kubernetes.ts";
import { root } from "../stack/processes.ts";
import { sparkSql, startMetastore } from "../stack/spark.ts";
import { readStack } from "../stack/stack.ts";
import { startPythonWriter } from "../stack/table-writers.ts";
import { amqpConnection, openQueue } from "../support/amqp-source.ts";
import { createDatabase } from "../support/database.ts";
import { exportedFolder } from "../support/export.ts";
import { hdfsAdmin } from "../support/hdfs.ts";
import { openTopic } from "../support/kafka-source.ts";
import { postTo, TOKEN } from "../support/listener-source.ts";
import { startMailServer } from "../support/mail-server.ts";
import { counters, ready, resource, secret, uniqueName } from "../support/manifests.ts";
import { mmdb } from "../support/mmdb.ts";
import { searchAdmin } from "../support/search.ts";
import { createOrders } from "../support/shop-orders.ts";
import { startWebServer } from "../support/web-server.ts";
import { IMAGE } from "./images.ts";
import { exposeOpenSearch, openTeam, portOf, throughServices } from "./services.ts";

/** Flux's controllers come only as images, which the node cannot pull. */
const WITH_NO_RUN = ["examples/gitops/flux"];

const example = (path) => readFileSync(`${root}/examples/${path}`, "utf8");

/** A namespace, and none of the indices that an earlier run of the example left. */
async function openExample(connections, indices, serverName = "elasticsearch") {
  const team = await openTeam(...connections);
  const search = searchAdmin(readStack()[serverName]);
  for (const index of indices) await search.deleteIndices(index);
  if (serverName === "opensearch") await exposeOpenSearch(team.name);
  async function notReady() {
    const { items } = JSON.parse(await team.kubectl("get", "tributary", "-o=json"));
    return items
      .filter((each) => ready(each)?.status !== "True" || each.status.observedGeneration !== each.metadata.generation)
      .map((each) => `${each.kind} ${each.metadata.name}: ${ready(each)?.message}`);
  }
  return {
    ...team,
    search,
    async applyExample(...paths) {
      await team.kubectl("apply", ...paths.map((path) => `--filename=${root}/examples/${path}`));
      await expect.poll(notReady).toEqual([]);
    },
  };
}

test("every folder of examples is in the title of a test here", () => {
  const folders = new Set(globSync("examples/*/**/*.yaml", { cwd: root }).map(dirname));
  const tests = globSync(`${import.meta.dirname}/*.test.ts`).map((file) => readFileSync(file, "utf8"));
  const named = tests.flatMap((code) => code.match(/(?<=^test\(.*)examples[\w/-]+/gm) ?? []);

  expect([...folders.difference(new Set(named))]).toEqual(WITH_NO_RUN);
});

test("examples/applogs takes over a consumer group, and takes Fluentd's events through its Service", async () => {
  const [apps, topic] = [await openExample(["events", "senders"], ["apps"]), await openTopic("test")];
  const events = example("applogs/data/events.json").trim().split("\n");
  await topic.send(events.map((value) => ({ value })));
  await topic.admin.setOffsets({ groupId: "test", topic: "test", partitions: [{ partition: 0, offset: "2" }] });

  await apps.applyExample("applogs");

  const [, service, port] = /host (\S+)\s+port (\d+)/.exec(example("applogs/fluent.conf"));
  const fluentd = new FluentClient("app", {
    socket: { host: await apps.clusterIp(service), port: Number(port) },
    ack: { ackTimeout: 60_000 },
    security: { clientHostname: "sender", sharedKey: TOKEN },
  });
  await fluentd.emit("web", { message: "direct" }).finally(() => fluentd.shutdown());
  const messages = async () => (await apps.search.sources("apps")).map(({ message }) => message).sort();
  await expect.poll(messages).toEqual([...events.slice(2).map((event) => JSON.parse(event).message), "direct"].sort());
});

test("examples/blog follows its tables, and examples/blog/more adds every output and every other source", async () => {
  const blog = await openExample(["blog", "events", "senders"], ["idx_posts", "post-events"]);
  await using database = await createDatabase("postgres", "blog");
  await database.sql(example("blog/data/postgres.sql"));
  const posts = () => blog.search.byId("idx_posts");

  await blog.applyExample("blog");

  expect(await posts()).toMatchObject({
    1: { author: "garden-desk", text_comments: ["Mine did well in a bucket.", "How often do you water them?"] },
    3: { title: "When to prune roses", text_comments: [] },
  });
  await database.sql("UPDATE authors SET name = 'bakery' WHERE id = 2");
  await expect.poll(posts).toMatchObject({ 2: { author: "bakery" } });

  const [topic, queue, changes] = [
    await openTopic("post-events"),
    await openQueue("post-events"),
    await openQueue("post-changes"),
  ];
  const api = await startWebServer(({ query }) => ({
    body: JSON.stringify({ events: query.after ? [] : [{ id: 1, from: "api" }] }),
  }));
  const [hooks, mail] = [await startWebServer(), await startMailServer("DNS:mail")];
  const { smtp } = mail.manifests.at(-1).spec;
  await blog.expose("mail", 587, smtp.port);
  Object.assign(smtp, { host: "mail", port: 587 });
  const web = Object.entries({ api, hooks }).map(([name, { url }]) => resource("Connection", name, { http: { url } }));
  await blog.apply(await throughServices(blog.name, [...amqpConnection(), ...web, ...mail.manifests]));

  await blog.kubectl(
    "patch",
    "jdbcsync",
    "posts",
    "--type=merge",
    `--patch-file=${root}/examples/blog/more/outputs.yaml`,
  );
  await blog.applyExample("blog/more/events.yaml");

  await topic.send([{ value: '{"from":"kafka"}' }]);
  queue.channel.sendToQueue("post-events", Buffer.from('{"from":"queue"}'));
  const { address } = (await blog.get("StreamIngest", "events-webhook")).status;
  const post = postTo(`http://${await blog.clusterIp(address.split(".")[0])}:${portOf(address)}`);
  expect((await post('{"from":"webhook"}')).status).toBe(200);
  const origins = async () => (await blog.search.sources("post-events")).map(({ from }) => from).sort();
  await expect.poll(origins).toEqual(["api", "kafka", "queue", "webhook"]);

  await database.sql("UPDATE posts SET title = 'Peppers' WHERE id = 1; DELETE FROM posts WHERE id = 3");
  await blog.patch("JdbcSync", { requests: { trigger: { token: "now" } } }, "posts");
  await expect.poll(() => mail.mails).toMatchObject([{ to: ["editors@example.com"] }]);
  await expect.poll(() => JSON.stringify(hooks.requests)).toContain("Peppers");
  expect((await changes.takeAll()).join()).toContain("Peppers");
  expect(await blog.kubectl("logs", "deployment/posts-jdbcsync")).toContain("Peppers");
  expect(Object.keys(await posts())).toEqual(["1", "2"]);
});

test("examples/shop follows PostgreSQL's log, and leaves no replication slot when it is deleted", async () => {
  const database = await createDatabase("postgres", "shop");
  onTestFinished(database[Symbol.asyncDispose]);
  const shop = await openExample(["shop", "models"], ["shop-products"]);
  const models = await startEmbeddings();
  onTestFinished(models[Symbol.asyncDispose]);
  await shop.expose("models", 8080, portOf(models.url));
  await shop.apply([secret("models", { key: models.key })]);
  await database.sql(example("shop/data/postgres.sql"));
  const products = () => shop.search.byId("shop-products");
  const slots = () => database.sql("SELECT slot_name FROM pg_replication_slots WHERE database = 'shop'");

  await shop.applyExample("shop");

  expect(await products()).toMatchObject({ 1: { categories: ["Outdoors", "Camping", "Tents"] }, 2: {}, 3: {} });
  await database.sql("UPDATE brands SET name = 'Fell' WHERE id = 1");
  await expect.poll(products).toMatchObject({ 1: { brand: "Fell" }, 2: { brand: "Fell" } });

  // What changes while no pod runs is read from the slot.
  await shop.kubectl("delete", "pods", "--all");
  await database.sql("DELETE FROM products WHERE id = 2");
  await expect.poll(async () => Object.keys(await products())).toEqual(["1", "3"]);

  expect(await slots()).toHaveLength(1);
  await shop.kubectl("delete", "jdbcsync", "products");
  await expect.poll(slots).toEqual([]);
});

test("examples/shop/clicks gives each click its country, from a file that the pod fetches", async () => {
  const [clicks, topic] = [await openExample(["shop"], ["clicks-"]), await openTopic("clicks")];
  const database = await createDatabase("postgres", "shop");
  onTestFinished(database[Symbol.asyncDispose]);
  await database.sql(example("shop/clicks/data/customers.sql"));
  const { password, ca } = readStack().elasticsearch;
  const countries = mmdb({ "192.0.2.0/24": { country: { iso_code: "PT", names: { en: "Portugal" } } } });
  await clicks.expose("files", 80, portOf((await startWebServer(() => ({ body: countries }))).url));
  await topic.send(
    example("shop/clicks/data/clicks.json")
      .trim()
      .split("\n")
      .map((value) => ({ value })),
  );
  const secrets = [
    secret("clicks-search", { password, "ca.crt": ca }),
    secret("clicks-database", { password: database.server.password }),
    secret("clicks-key", { key: "a key that only the shop has" }),
  ];

  // The importer leaves this one address to be filled in.
  const manifests = objectsIn(example("shop/clicks/ingest.yaml").replace("fill-in.invalid", "files"));
  await clicks.apply([...secrets, ...manifests]);

  await expect
    .poll(async () => (await clicks.get("StreamIngest", "clicks")).status)
    .toMatchObject({ counters: counters({ read: 6, written: 4, filtered: 2 }) });
  expect((await clicks.search.byId("clicks-2026.03")).c1).toMatchObject({
    email: expect.stringMatching(/^[0-9a-f]{64}$/),
    client: { geo: { country_name: "Portugal" } },
    user_agent: { name: "Firefox" },
    tier: "gold",
  });
});

test("examples/shop/orders reads its table through the Services of a bucket and a catalog", async () => {
  await using python = startPythonWriter();
  const orders = await openExample(["warehouse", "catalog"], ["shop-orders"]);
  const { lake, table } = await createOrders(python, "warehouse");
  await orders.expose("objects", 9000, portOf(lake.url));
  await orders.expose("catalog", 8181, portOf(lake.catalogUrl));
  await orders.apply([secret("warehouse", { id: lake.accessKeyId, secret: lake.secretAccessKey })]);

  await orders.applyExample("shop/orders");

  expect((await orders.get("HdfsToEsSync", "orders")).status.snapshot.id).toBe((await table.describe()).snapshot);
  expect(Object.keys(await orders.search.byId("shop-orders"))).toEqual(["1001", "1002", "1003", "1004"]);
});

test("examples/news/feed writes files that the example's sync indexes", async () => {
  const news = await openExample(["lake"], ["santos"], "opensearch");
  const { url } = await startWebServer(() => ({ body: example("news/feed/sample.xml") }));
  await hdfsAdmin(readStack().hdfs).remove("/news");
  await news.apply(await throughServices(news.name, [resource("Connection", "noticias", { http: { url } })]));

  await news.applyExample("news/feed", "news/index.yaml", "news/sync.yaml");

  expect((await news.reaches("HdfsToEsSync", "Completed", "santos")).counters).toEqual(
    counters({ read: 2, written: 1, filtered: 1 }),
  );
  expect(await news.search.sources("santos")).toMatchObject([{ link: "https://noticias.example/bonde-volta" }]);
});

test("examples/weblogs loads a file and a Hive table, and exports one; examples/weblogs/live declares another", async () => {
  const [logs, { hdfs }] = [await openExample(["lake", "metastore"], ["weblogs"]), readStack()];
  await hdfsAdmin(hdfs).remove("/weblogs");
  await hdfsAdmin(hdfs).put("/weblogs/access.json", example("weblogs/data/access.json"));
  await hdfsAdmin(hdfs).chmod("/weblogs", "777");
  await using metastore = await startMetastore();
  await logs.expose("metastore", 9083, portOf(metastore.uri));
  await sparkSql(example("weblogs/data/pages.sql").split(";\n").filter(Boolean), metastore);

  // An export takes the index as it finds it, so it comes second.
  await logs.applyExample("weblogs/load.yaml", "weblogs/from-hive.yaml");
  await logs.applyExample("weblogs");

  expect((await logs.search.byId("weblogs-pages"))[2]).toEqual({
    page_id: 2,
    url: "/schedule.html",
    tags: ["matches", "times"],
  });
  expect((await logs.get("EsToHdfsSync", "weblogs")).status).toMatchObject({ published: { records: 5 } });
  const [part] = await exportedFolder(hdfs, "/weblogs/export").parts();
  expect(part.toString("latin1", 0, 4)).toBe("PAR1");

  await logs.applyExample("weblogs/live");
  expect((await logs.get("EsIndex", "weblogs")).status.hive.table).toContain("weblogs_live");
});

test("examples/folder runs in the image, by the command in its first lines", async () => {
  const { opensearch } = readStack();
  const [name, search] = [uniqueName(), searchAdmin(opensearch)];
  await search.deleteIndices("books");
  await startLink(new URL(opensearch.url), { host: "127.0.0.1", port: 9200 });
  // It needs no cluster. This pod stands for `docker run --network=host`, with the examples mounted.
  const container = {
    name,
    image: IMAGE,
    args: /^# +tributary (.*)/m.exec(example("folder/sync.yaml"))[1].split(" "),
    workingDir: "/checkout",
    volumeMounts: [{ name, mountPath: "/checkout/examples", readOnly: true }],
  };
  const spec = {
    hostNetwork: true,
    containers: [container],
    volumes: [{ name, hostPath: { path: `${root}/examples` } }],
  };
  onTestFinished(() => kubectl(["delete", "pod", name]));

  await kubectl(["run", name, `--image=${IMAGE}`, "--restart=Never", `--overrides=${JSON.stringify({ spec })}`]);

  const phase = () => kubectl(["get", "pod", name, "-o=jsonpath={.status.phase}"]);
  await expect.poll(phase).toMatch(/Succeeded|Failed/);
  expect(await phase(), await kubectl(["logs", name])).toBe("Succeeded");
  expect(await search.sources("books")).toHaveLength(8);
  expect((await search.byId("books"))[5]).toMatchObject({ title: 'On the Word "Home"', year: 2023, in_stock: true });
});
