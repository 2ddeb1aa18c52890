import { parse } from "csv-parse/sync";
import { parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { setTimeout } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { readStack } from "../stack/stack.ts";
import { openExport } from "../support/export.ts";
import { inProcess } from "../support/in-process.ts";
import { byNumber, counters, numbered, resource } from "../support/manifests.ts";
import { jsonReply } from "../support/proxy.ts";
import { SEARCH_SERVERS } from "../support/sync.ts";

const AWKWARD = 'a|b,"c"\nd\r\ne\\N\u0001\u0002 ação 😀';
const MAPPING = {
  big: { type: "long" },
  ok: { type: "boolean" },
  price: { type: "double" },
  tags: { type: "keyword" },
  text: { type: "text" },
  time: { type: "date_nanos" },
  user: { properties: { age: { type: "integer" }, name: { type: "keyword" } } },
  votes: { type: "nested", properties: { score: { type: "float" }, who: { type: "keyword" } } },
};
const FULL = `{"big":9223372036854775807,"ok":true,"price":0.1,"tags":["x,y","${"\\u0002"}"],"text":${JSON.stringify(AWKWARD)},"time":"2024-03-31T01:30:00.123456Z","user":{"age":3,"name":"Ana"},"votes":[{"score":1.5,"who":"a"},{"score":2.5,"who":"b"}]}`;
const OTHER = `{"big":-9223372036854775808,"ok":false,"price":-2.5,"tags":[],"text":"","time":"2024-01-01","user":{"age":4,"name":"\\\\N"},"votes":[]}`;
const ARRAYS = { arrayFields: ["tags"] };

const parquetRows = async (bytes) =>
  parquetReadObjects({
    file: new Uint8Array(bytes).buffer,
    compressors,
    parsers: { timestampFromMicroseconds: (micros) => micros },
  });

async function openTyped(server) {
  const sync = await openExport(server);
  await sync.create(MAPPING);
  await sync.add([FULL, OTHER]);
  return sync;
}

describe.for(SEARCH_SERVERS)("on %s", (server) => {
  test("JSON lines hold each source digit for digit, with and without transforms", async () => {
    const sync = await openExport(server);
    await sync.search.call("PUT", `/${sync.name}`, {
      mappings: { dynamic: false, properties: { n: { type: "long" } } },
    });
    const exact = `{"n":9223372036854775807,"d":12345678901234567890.123456789,"e":1.0,"__proto__":{"_source":"}]\\"\\\\"},"t":"😀"}`;
    await sync.add([exact, { n: 1 }]);
    await sync.search.call(
      "PUT",
      `/${sync.name}/_doc/pretty`,
      '{\n  "n": 7, /* a " comment */\r\n  "t": "a  b // c"\n}',
    );

    await sync.run({ source: { queryString: "n:>1" } });
    expect((await sync.folder.lines()).sort()).toEqual(['{"n":7,"t":"a  b // c"}', exact]);

    const status = await sync.run({
      source: { query: { range: { n: { gt: 1 } } }, metadata: ["_id", "_version"] },
      transforms: [{ filter: 'meta.id != "pretty"' }],
    });
    expect(await sync.folder.lines()).toEqual([`${exact.slice(0, -1)},"_id":"0","_version":1}`]);
    expect(status.counters).toEqual(counters({ read: 2, written: 1, filtered: 1 }));
    expect(await sync.fail({ source: { query: { mtach: {} } } })).toMatchObject({ reason: "InvalidSpec" });
  });

  test("`now` is the same moment on every page", async () => {
    const sync = await openExport(server);
    await sync.create({ at: { type: "date", format: "epoch_second" } });
    const start = Math.floor(Date.now() / 1000);
    // One more of them comes into range each second.
    await sync.add(Array.from({ length: 100 }, (_, n) => ({ at: start - 10 + n })));
    void sync.proxy.onNth(1, sync.isPage, (_, pass) => setTimeout(1100).then(() => pass()));
    await sync.run({
      source: { query: { bool: { must: [{ range: { at: { gte: String(start - 5), lte: "now" } } }] } } },
    });

    const taken = Date.parse((await sync.folder.manifest()).snapshotTime) / 1000;
    const times = (await sync.folder.documents()).map(({ at }) => at);
    expect([Math.min(...times), Math.max(...times)]).toEqual([start - 5, taken]);
  });

  test("no pattern or alias reaches Tributary's own indices, and a missing index can count as empty", async () => {
    const sync = await openExport(server);
    await sync.run({ source: { missingIndex: "Empty" }, target: { format: { parquet: {} } } });
    expect(await sync.folder.names()).toEqual(["_SUCCESS", "_manifest.json"]);

    await sync.add(numbered(3));
    await sync.search.call("PUT", `/tributary-state-default/_alias/${sync.name}-alias`);
    try {
      const index = `tributary-*,${sync.name}-alias,${sync.name}-absent,${sync.name}`;
      await sync.run({ source: { index, missingIndex: "Empty" }, target: { format: { delimited: { header: true } } } });
    } finally {
      await sync.search.call("DELETE", `/tributary-state-default/_alias/${sync.name}-alias`);
    }
    expect(await sync.folder.lines()).toEqual(["n,text", "0,record 0", "1,record 1", "2,record 2"]);
  });
});

test("a missing index holds the run up by default", async () => {
  const sync = await openExport();
  await sync.start().says("SourceMissing");
  expect(await sync.folder.names()).toBeUndefined();
});

test("one failed run names every field that does not fit, whichever slice holds it", async () => {
  const sync = await openExport();
  const keyword = { type: "keyword" };
  await sync.create({ tags: keyword, n: { type: "integer" }, votes: { properties: { who: keyword } } });
  await sync.add([{ tags: ["a"] }, ...numbered(300).map(({ n }) => ({ n })), { n: 1.5 }, { votes: [{ who: ["b"] }] }]);

  const { reason, message } = await sync.fail({ parallelism: 2, target: { format: { parquet: {} } } });

  expect(reason).toBe("ValueDoesNotFit");
  expect(message).toMatch(/Document "301" of "[^"]+": The field "n" holds a value that is not exactly a int/);
  for (const field of ["tags", "votes", "votes.who"]) expect(message).toContain(`"${field}"`);
  const columns = [{ name: "tags" }, { name: "votes" }, { name: "n", type: "double" }];
  await sync.run({
    source: { arrayFields: ["tags", "votes", "votes.who"] },
    target: { format: { parquet: {} }, columns },
  });
});

test("Parquet takes its schema from the mapping, and an undeclared array fails the run", async () => {
  const sync = await openTyped();
  await sync.add([{ big: "12", tags: "one", "user.name": "Bo", votes: { who: "c" } }], 2);
  const target = { format: { parquet: {} } };
  expect(await sync.fail({ target })).toMatchObject({
    reason: "ValueDoesNotFit",
    message: expect.stringMatching(/Document "\d" .*"tags" holds an array.*arrayFields/),
  });

  await sync.run({ source: { ...ARRAYS, metadata: ["_id"] }, target });
  expect((await sync.folder.manifest()).columns.map(({ name, type }) => `${name} ${type}`)).toEqual([
    "_id string",
    "big bigint",
    "ok boolean",
    "price double",
    "tags array<string>",
    "text string",
    "time string",
    "user struct<age:int,name:string>",
    "votes array<struct<score:double,who:string>>",
  ]);
  const rows = async () => parquetRows((await sync.folder.parts())[0]);
  expect((await rows()).sort((first, second) => first._id - second._id)).toMatchObject([
    { ...JSON.parse(FULL), big: 2n ** 63n - 1n },
    { ...JSON.parse(OTHER), big: -(2n ** 63n) },
    { big: 12n, ok: null, tags: ["one"], user: { name: "Bo" }, votes: [{ who: "c" }] },
  ]);

  const columns = [
    { name: "uid", from: "_id" },
    { name: "voters", from: "votes.who" },
    { name: "time", type: "timestamp" },
    { name: "user", type: "string" },
  ];
  await sync.run({ source: { queryString: "ok:true" }, target: { ...target, columns, compression: "zstd" } });
  expect(await rows()).toEqual([
    { uid: "0", voters: ["a", "b"], time: 1711848600123456n, user: '{"age":3,"name":"Ana"}' },
  ]);
});

test("a value that holds the delimiter or a newline reads back the same from delimited and Hive text", async () => {
  const sync = await openTyped();
  const source = { ...ARRAYS, queryString: "ok:true" };
  const delimited = { delimiter: "|", header: true, columns: ["_id", "big", "text", "tags", "user.name"] };
  await sync.run({ source, target: { format: { delimited }, compression: "gzip" } });
  expect(parse(gunzipSync((await sync.folder.parts())[0]), { delimiter: "|", columns: true })).toEqual([
    { _id: "0", big: "9223372036854775807", text: AWKWARD, tags: '["x,y","\\u0002"]', "user.name": "Ana" },
  ]);

  await sync.run({ source, target: { format: { hiveText: {} } } });
  const cells = [
    "9223372036854775807",
    "true",
    "0.1",
    "x,y\u0002\\\u0002",
    'a|b,"c"\\nd\\r\\ne\\\\N\\\u0001\\\u0002 ação 😀',
    "2024-03-31T01:30:00.123456Z",
    "3\u0002Ana",
    "1.5\u0003a\u00022.5\u0003b",
  ];
  expect(await sync.folder.lines()).toEqual([cells.join("\u0001")]);
});

const ROUND_TRIPS = {
  "JSON lines": { written: { compression: "gzip" }, read: () => ({}) },
  Parquet: { written: { format: { parquet: {} } }, read: () => ({}) },
  "Hive text": {
    written: { format: { hiveText: {} }, compression: "zstd" },
    read: ({ columns }) => ({ format: { hiveText: { columns, escape: "\\" } } }),
  },
};

test.for(Object.keys(ROUND_TRIPS))("index to HDFS to index returns the same documents through %s", async (name) => {
  const sync = await openTyped();
  const { written, read } = ROUND_TRIPS[name];
  await sync.run({ source: ARRAYS, target: written, parallelism: 2 });
  const copy = `${sync.name}-copy`;
  await sync.create(MAPPING, copy);
  const load = resource("HdfsToEsSync", copy, {
    source: { connection: "lake", path: sync.folder.path, ...read(await sync.folder.manifest()) },
    target: { connection: "search", index: copy, idExpression: "string(doc.ok)" },
  });
  const { exitCode, stderr } = await inProcess(["run", "--once"], [...sync.connections, load]);
  expect(exitCode, stderr).toBe(0);
  const sources = await Promise.all([true, false].map((id) => sync.search.text("GET", `/${copy}/_source/${id}`)));
  expect(sources).toEqual([FULL, OTHER]);
});

test("with state kept elsewhere, the source is only read, and 64-bit sort values go back to it whole", async () => {
  const sync = await openExport();
  await sync.add(numbered(60));
  await sync.search.call("POST", `/${sync.name}/_refresh`);
  const denied = jsonReply(403, { error: { type: "security_exception", reason: "unauthorized" } });
  sync.proxy.on(
    ({ method, url }) => method !== "GET" && !/\/(_search|_pit)/.test(url),
    () => denied,
  );
  // The server's own values pass 2^53 only beyond two million shards, so the proxy shifts them there and back.
  const shifted = (bytes, key, by) =>
    Buffer.from(
      bytes.toString().replace(new RegExp(`(?<="${key}":\\[)\\d+`, "g"), (value) => String(BigInt(value) + by)),
    );
  sync.proxy.on(sync.isPage, async ({ body }, pass) => {
    const reply = await pass({ body: shifted(body, "search_after", -(2n ** 62n)) });
    return { ...reply, body: shifted(reply.body, "sort", 2n ** 62n) };
  });

  const others = [resource("Connection", "state", { elasticsearch: readStack().opensearch })];
  await sync.run({ source: { pageSize: 7 }, state: { connection: "state" } }, { others });
  expect(byNumber(await sync.folder.documents())).toEqual(numbered(60));
});
