import { parse } from "csv-parse/sync";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { amqpConnection, openQueue } from "../support/amqp-source.ts";
import { openBlog } from "../support/blog.ts";
import { apiSource } from "../support/feed-source.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaConnection, kafkaSource, openTopic } from "../support/kafka-source.ts";
import { bareListener } from "../support/listener-source.ts";
import { startMailServer } from "../support/mail-server.ts";
import {
  byNumber,
  counters,
  jsonLines,
  lakeConnection,
  numbered,
  resource,
  secret,
  secretKey,
} from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";
import { startWebServer } from "../support/web-server.ts";
const sent = (count, more) => ({ matched: count, sent: count, deadLettered: 0, dropped: 0, ...more });
const hookTo = (web) => resource("Connection", "hook", { http: { url: web.url } });
const HOOK = { name: "hook", includeLoads: true, webhook: { connection: "hook" } };
const received = (web) => web.requests.filter(({ status }) => status === 200).flatMap(({ body }) => JSON.parse(body));

test("sends a database's changes and deletes to every kind of output, and its first load only to those that want it", async () => {
  const sync = await openBlog("postgres");
  const [topic, queue, web, mail] = [
    await openTopic(sync.name),
    await openQueue(sync.name),
    await startWebServer(),
    await startMailServer(),
  ];
  const hook = { url: `${web.url}/hooks`, secretPath: secretKey("hook", "path"), token: secretKey("hook", "token") };
  sync.others.push(
    kafkaConnection(),
    ...amqpConnection(),
    ...mail.manifests,
    secret("hook", { path: "T1/B2", token: "hook-token" }),
    resource("Connection", "hook", { http: hook }),
  );
  sync.spec.outputs = [
    { name: "copy", when: "doc.author == 'second'", index: { connection: "search", index: `${sync.name}-copy` } },
    { name: "topic", kafka: { connection: "events", topic: sync.name } },
    { name: "queue", includeLoads: false, amqp: { connection: "queue", queue: sync.name } },
    { name: "chat", webhook: { connection: "hook", bodyExpression: '{"text": doc.title}' } },
    {
      name: "mail",
      mail: { connection: "mail", to: ["editors@example.com"], subject: "Posts changed", bodyExpression: "doc.title" },
    },
    { name: "log", when: "meta.deleted", console: {} },
  ];
  await sync.seed(3, () => 0);
  const running = await sync.follow();

  const title = "new\r\nBcc: victim@example.com\r\n.\r\n";
  await sync.sql("UPDATE posts SET title = ?, modified_at = NOW WHERE id = 1", [title]);
  await expect.poll(() => mail.mails).toHaveLength(1);
  await sync.sql("UPDATE posts SET published = 0, modified_at = NOW WHERE id = 3");
  await expect.poll(queue.queued).toBe(2);
  await sync.converges();
  const { stdout } = await running.stop();

  const { 1: first } = await sync.expected();
  expect(await sync.search.byId(`${sync.name}-copy`)).toEqual({ 1: first });
  expect((await topic.messagesIn()).slice(3)).toEqual([
    ["1", JSON.stringify(first)],
    ["3", null],
  ]);
  expect((await queue.takeAll()).map((body) => JSON.parse(body))).toEqual([
    { _id: "1", _source: first },
    { _id: "3", deleted: true },
  ]);
  expect(web.requests).toMatchObject([
    { url: "/hooks/T1/B2", headers: { authorization: "Bearer hook-token" }, body: JSON.stringify({ text: title }) },
  ]);
  expect(mail.mails).toMatchObject([
    {
      to: ["editors@example.com"],
      headers: expect.not.stringContaining("victim"),
      body: expect.stringContaining("Bcc: victim"),
    },
  ]);
  expect(stdout).toMatch(/^\{"_id":"3","deleted":true\}\n\[/);
  expect((await sync.run()).counters.outputs).toMatchObject({
    copy: sent(4),
    topic: sent(5),
    queue: sent(2),
    chat: sent(1),
    mail: { matched: 1 },
    log: sent(1),
  });
});

test("a required output holds the checkpoint and is named, without repeats to the others, even across a kill", async () => {
  const sync = await openSync(kafkaSource);
  const [web, other] = [await startWebServer(() => ({ status: 503 })), await startWebServer()];
  sync.others.push(hookTo(web), resource("Connection", "other", { http: { url: other.url } }));
  sync.spec.outputs = [{ ...HOOK, name: "other", webhook: { connection: "other", recordsPerRequest: 100 } }, HOOK];
  await sync.produce(asJson(numbered(20)));

  const doomed = sync.start();
  await doomed.says('ServerUnavailable. Output "hook": Connection "hook" answers HTTP 503');
  await expect.poll(() => web.requests.length).toBeGreaterThan(2);
  expect([other.requests.length, (await sync.committed())[0].offset]).toEqual([1, "0"]);
  await doomed.kill();
  web.answer = ({ body }) => ({ status: body.includes('"n":7,') ? 422 : 200 });

  const { counters: counted } = await sync.run();
  expect(counted).toEqual(
    counters({ read: 20, written: 20, outputs: { other: sent(20), hook: sent(20, { sent: 19, deadLettered: 1 }) } }),
  );
  expect(received(web).map(({ _source }) => _source)).toEqual(numbered(20).filter(({ n }) => n !== 7));
  expect(await sync.deadLetters()).toMatchObject([
    { output: "hook", reason: "OutputRejected", raw: JSON.stringify(numbered(8)[7]) },
  ]);
});

test("best-effort outputs that are down, or hang, count what they drop and never stop indexing", async () => {
  const sync = await openSync(fileSource);
  const [web, mail] = [await startWebServer(() => new Promise(() => undefined)), await startMailServer()];
  await mail.stop();
  sync.others.push(hookTo(web), ...mail.manifests);
  sync.spec.outputs = [
    { ...HOOK, required: false },
    { name: "mail", includeLoads: true, mail: { connection: "mail", to: ["a@example.com"], subject: "s" } },
  ];
  await sync.produce(asJson(numbered(50)));

  const { ready: condition, counters: counted } = await sync.start(["--once", "--give-up-after=1ms"]).result();

  const dropped = (lastDrop) => sent(50, { sent: 0, dropped: 50, lastDrop: expect.stringContaining(lastDrop) });
  expect(counted).toEqual(
    counters({ read: 50, written: 50, outputs: { hook: dropped("ended before"), mail: dropped("cannot reach") } }),
  );
  expect(condition).toMatchObject({
    status: "True",
    message: expect.stringContaining('Output "mail" dropped 50 records'),
  });
});

test.for([
  ["Kafka", kafkaSource],
  ["a feed", apiSource],
  ["files", fileSource],
])("a webhook skips the first load of %s, and a reload", async ([, source]) => {
  const sync = await openSync(source);
  const web = await startWebServer();
  sync.others.push(hookTo(web));
  sync.spec.outputs = [{ name: "hook", webhook: { connection: "hook" } }];

  await sync.produce(asJson(numbered(5)));
  await sync.run();
  await sync.produce(asJson(numbered(2, 5)));
  await sync.run();
  await sync.search.call("DELETE", `/${sync.name}`);
  await sync.run();

  expect(received(web).map(({ _source }) => _source)).toEqual(numbered(2, 5));
});

test("waits for a topic and a queue that are missing, and dead-letters only the message that is too large", async () => {
  const sync = await openSync(fileSource);
  const [topic, queue] = [await openTopic(sync.name), await openQueue(sync.name)];
  await queue.channel.deleteQueue(sync.name);
  sync.others.push(kafkaConnection(), ...amqpConnection());
  sync.spec.outputs = [
    { name: "topic", kafka: { connection: "events", topic: `${sync.name}-late`, keyExpression: "doc.n" } },
    { name: "queue", amqp: { connection: "queue", queue: sync.name } },
  ];
  await sync.produce(asJson([...numbered(9), { n: 9, text: "x".repeat(5000) }]));

  const running = sync.start();
  await running.says("TopicNotFound");
  await topic.createTopic(`${sync.name}-late`, { config: { "max.message.bytes": "2000" } });
  await running.says("QueueNotFound");
  await queue.channel.assertQueue(sync.name);

  expect((await running.succeeds()).counters.outputs).toEqual({
    topic: sent(10, { sent: 9, deadLettered: 1 }),
    queue: sent(10),
  });
  expect((await topic.messagesIn(`${sync.name}-late`)).map(([key]) => key)).toEqual(
    numbered(9).map(({ n }) => String(n)),
  );
  expect(await queue.queued()).toBe(10);
});

describe("HDFS files", () => {
  async function open(settings) {
    const sync = await openSync(bareListener("http"));
    const { hdfs, folder: base, namenodes } = fileSource(sync.name);
    const folder = `${base}/dt=10%3A00 +ação`;
    sync.others.push(lakeConnection(...namenodes));
    sync.spec.outputs = [{ name: "lake", hdfs: { connection: "lake", path: folder, ...settings } }];
    const visible = async () => (await hdfs.list(folder)).filter((name) => !name.startsWith("_"));
    const contents = async () => Array.fromAsync(await visible(), (name) => hdfs.get(`${folder}/${name}`));
    return Object.assign(sync, { hdfs, folder, visible, contents });
  }

  test("appear only when complete, by size or by age", async () => {
    const sync = await open({
      rollSize: "1Ki",
      rollInterval: "1h",
      format: { delimited: { columns: ["n", "text"], delimiter: "|", header: true } },
    });
    const running = await sync.follow();

    await sync.post('{"n":-1,"text":"a|b\\n\\"c\\""}');
    expect(await sync.visible()).toEqual([]);
    await sync.post(jsonLines(numbered(100)));
    expect(await sync.visible()).toHaveLength(1);
    await running.stop();
    expect(await sync.visible()).toHaveLength(2);

    sync.spec.outputs[0].hdfs.rollInterval = "1s";
    await sync.follow();
    await sync.post(jsonLines(numbered(1, 100)));
    await expect.poll(sync.visible).toHaveLength(3);

    const rows = (await sync.contents()).flatMap((content) => parse(content, { delimiter: "|", columns: true }));
    expect(byNumber(rows)).toEqual([
      { n: "-1", text: 'a|b\n"c"' },
      ...numbered(101).map(({ n, text }) => ({ n: String(n), text })),
    ]);
  });

  test("keep what was acknowledged, and no torn end, when their writer is killed", async () => {
    const sync = await open({ compression: "gzip" });
    const doomed = await sync.follow();
    for (const from of [0, 10]) await sync.post(jsonLines(numbered(10, from)));
    await doomed.kill();
    const [staging] = await sync.hdfs.list(sync.folder);
    const [staged] = await sync.hdfs.list(`${sync.folder}/${staging}`);
    await sync.hdfs.append(`${sync.folder}/${staging}/${staged}`, gzipSync("torn").subarray(0, 12));

    const successor = await sync.follow();
    await sync.post(jsonLines(numbered(5, 20)));
    await successor.stop();

    expect((await sync.contents()).map((content) => gunzipSync(content).toString())).toEqual([
      jsonLines(numbered(20)),
      jsonLines(numbered(5, 20)),
    ]);
    expect(await sync.hdfs.list(`${sync.folder}/${staging}`)).toEqual([]);
  });
});
