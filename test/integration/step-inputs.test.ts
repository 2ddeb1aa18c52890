// Steps that take a data file or a key from a Connection, in whole syncs.
import { createHmac } from "node:crypto";
import { utimesSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { openExport } from "../support/export.ts";
import { fileSource } from "../support/file-source.ts";
import { folderSource } from "../support/folder-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { httpSource } from "../support/listener-source.ts";
import { byNumber, jsonLines, resource, secret, secretKey } from "../support/manifests.ts";
import { city, mmdb } from "../support/mmdb.ts";
import { refuseExtra, runWith } from "../support/requests.ts";
import { sqlSource } from "../support/sql-source.ts";
import { inFullSuite } from "../support/suite.ts";
import { openSync, SEARCH_SERVERS } from "../support/sync.ts";
import { startWebServer } from "../support/web-server.ts";

const KEY = [
  secret("keys", { key: "long and random" }),
  resource("Connection", "key", { hashKey: { key: secretKey("keys", "key") } }),
];
const hashOf = (text) => createHmac("sha256", "long and random").update(text).digest("hex");
const hash = (...fields) => ({ hash: { fields, connection: "key" } });
const PLACES = mmdb({ "192.0.2.0/24": city("Lisboa") });

/** Serves one file, with an ETag, as the Connection "web". */
async function serve(sync, body) {
  const web = await startWebServer(({ headers }) => {
    const etag = `"${hashOf(web.body)}"`;
    return headers["if-none-match"] === etag ? { status: 304 } : { headers: { etag }, body: web.body };
  });
  sync.others.push(resource("Connection", "web", { http: { url: web.url } }));
  return Object.assign(web, { body });
}

test.for(SEARCH_SERVERS)(
  "%s maps what geoip finds in a log, from a database in HDFS, and verify agrees",
  async (server) => {
    const sync = await openSync(fileSource, server);
    await sync.put("places.mmdb.gz", gzipSync(PLACES));
    await sync.put(
      "a.json",
      jsonLines([
        { n: 1, ip: "192.0.2.7" },
        { n: 2, ip: "10.0.0.1" },
      ]),
    );
    const database = { connection: "lake", path: `${sync.folder}/places.mmdb.gz` };
    sync.spec = {
      source: { path: `${sync.folder}/*.json` },
      transforms: [{ geoip: { field: "ip", target: "client", database } }],
    };

    await sync.run();

    const near = { geo_distance: { distance: "5km", "client.geo.location": { lat: 38.7, lon: -9.15 } } };
    for (const query of [near, { term: { "client.ip": "192.0.0.0/16" } }]) {
      expect(await sync.search.hits(sync.name, query)).toMatchObject([{ _source: { n: 1 } }]);
    }
    expect(await sync.command("verify")).toMatchObject({ exitCode: 0, stdout: "" });
  },
);

test("a date with no year takes the file's, in a replay too", async () => {
  const sync = await openSync(folderSource);
  const allow = await refuseExtra(sync);
  sync.put(
    "a.json",
    jsonLines([
      { n: 1, at: "Dec 31 23:58:00" },
      { n: 2, at: "Jan 01 00:01:00", extra: { a: 1 } },
    ]),
  );
  utimesSync(sync.at("a.json"), new Date("2021-01-01T08:00:00Z"), new Date("2021-01-01T08:00:00Z"));
  sync.spec = { transforms: [{ date: { field: "at", formats: ["MMM dd HH:mm:ss"] } }] };
  await sync.run();
  await allow();

  await runWith(sync, "replay");

  expect(byNumber(await sync.documents()).map(({ at }) => at)).toEqual([
    "2020-12-31T23:58:00Z",
    "2021-01-01T00:01:00Z",
  ]);
});

test("a sync waits for a data file that it cannot use, and says why", async () => {
  const sync = await openSync(folderSource);
  sync.put("in/a.json", jsonLines([{ n: 1 }]));
  const file = { connection: "files", path: "/names.csv.gz", maxBytes: "1Ki" };
  sync.spec = { source: { path: "/in" }, transforms: [{ dictionary: { field: "n", file } }] };
  const failure = async () => (await sync.runToFailure()).ready;

  expect(await failure()).toMatchObject({
    reason: "DataFileUnusable",
    message: expect.stringContaining("no such file"),
  });
  sync.put("names.csv.gz", gzipSync("1,one\n".repeat(1000)));
  expect((await failure()).message).toContain("larger than 1Ki");
  sync.put("names.csv.gz", gzipSync("1,one\n"));
  await sync.run();
  expect(await sync.documents()).toEqual([{ n: "one" }]);
});

test("a data file's path may not lead out from under its Connection's URL", async () => {
  const sync = await openSync(folderSource);
  const web = await serve(sync, "{}");
  sync.spec = { transforms: [{ dictionary: { field: "n", file: { connection: "web", path: "../a.json" } } }] };

  expect((await sync.runToFailure()).ready.message).toContain("dictionary.file.path: must be a path below");
  expect(web.requests).toEqual([]);
});

test("a sweep takes up a changed dictionary, and a broken one changes nothing", async () => {
  const schema = "CREATE TABLE t (n int PRIMARY KEY, code text); INSERT INTO t VALUES (1, 'pt')";
  const sync = await openSync(sqlSource("postgres", schema, { query: "SELECT n, code FROM t", key: ["n"] }));
  const web = await serve(sync, '{"pt": "Portugal"}');
  const file = { connection: "web", path: "countries.json", refreshInterval: "100ms" };
  sync.spec = { reconcile: { interval: "1s" }, transforms: [{ dictionary: { field: "code", file } }] };
  const running = await sync.follow();
  expect(await sync.documents()).toEqual([{ n: 1, code: "Portugal" }]);
  await expect.poll(() => web.requests.at(-1).status).toBe(304);

  web.body = '{"pt": "Port';
  await running.says(/transforms\[0\].dictionary goes on.*it is not a JSON object/);
  await sync.sql("INSERT INTO t VALUES (2, 'pt')");
  await expect.poll(async () => (await sync.documents()).map(({ code }) => code)).toEqual(["Portugal", "Portugal"]);
  web.body = '{"pt": "PRT"}';

  await expect.poll(async () => (await sync.documents()).map(({ code }) => code)).toEqual(["PRT", "PRT"]);
  expect((await running.stop()).degraded).toBeUndefined();
  expect(await sync.command("verify")).toMatchObject({ exitCode: 0, stdout: "" });
});

test("preview and verify use the key and the data file as they are now", async () => {
  const sync = await openSync(folderSource);
  const web = await serve(sync, "pt,Portugal");
  const dictionary = { field: "code", file: { connection: "web", path: "countries.csv" } };
  sync.others.unshift(...KEY);
  sync.spec = { transforms: [hash("to"), { dictionary }] };
  sync.put("a.json", jsonLines([{ to: "ana" }, { code: "pt" }]));
  await sync.run();

  expect((await sync.command("preview")).stdout).toBe(jsonLines([{ to: hashOf("ana") }, { code: "Portugal" }]));
  expect(await sync.command("verify")).toMatchObject({ exitCode: 0, stdout: "" });

  web.body = "pt,PRT";
  sync.others[0] = secret("keys", { key: "another" });
  expect((await sync.command("verify")).stdout).toMatch(/^differing.*\(in to\)\ndiffering.*\(in code\)\n$/);
  web.body = "pt";
  expect((await sync.command("preview", "--input", sync.at("a.json"))).stderr).toContain("cannot be used");
});

const SOURCES = { files: folderSource, kafka: kafkaSource, http: httpSource };

test.for(["files", ...inFullSuite("kafka", "http")])(
  "%s: dead letters hold no hashed value, and a replay hashes none twice",
  async (kind) => {
    const sync = await openSync(SOURCES[kind]);
    await serve(sync, PLACES);
    const allow = await refuseExtra(sync);
    const geoip = {
      field: "ip",
      target: "at",
      properties: ["geo.city_name"],
      database: { connection: "web", path: "p" },
    };
    const steps = [{ geoip }, hash("ip", "to")];
    sync.others.push(...KEY);
    sync.spec = { transforms: [...steps, { convert: { size: "integer" } }] };
    await sync.produce(
      asJson([
        { n: 1, to: "ana@example.com" },
        { n: 2, to: "ana@example.com", size: "large" },
        { n: 3, ip: "192.0.2.7", extra: { a: 1 } },
      ]),
    );
    await sync.run();
    const deadLetters = await sync.deadLetters();
    expect(deadLetters).toHaveLength(2);
    expect(JSON.stringify(deadLetters)).not.toMatch(/ana@|192\.0\.2|long and random/);
    await allow();
    // A changed spec would have the file read again, with no replay.
    if (kind !== "files") sync.spec.transforms = steps;

    await runWith(sync, "replay");

    expect(byNumber(await sync.documents())).toEqual([
      { n: 1, to: hashOf("ana@example.com") },
      ...(kind === "files" ? [] : [{ n: 2, to: hashOf("ana@example.com"), size: "large" }]),
      { n: 3, ip: hashOf("192.0.2.7"), at: { geo: { city_name: "Lisboa" } }, extra: { a: 1 } },
    ]);
  },
);

test("a row's dead letter holds no masked value, even after it fails again in a replay", async () => {
  const schema = "CREATE TABLE t (n int PRIMARY KEY, card text); INSERT INTO t VALUES (1, '4111'), (2, 'x4111222')";
  const sync = await openSync(sqlSource("postgres", schema, { query: "SELECT n, card FROM t", key: ["n"] }));
  sync.spec = { maxFailedPercent: 100, transforms: [{ convert: { card: "integer" } }, { mask: { fields: ["card"] } }] };
  await sync.run();
  expect(JSON.stringify(await sync.deadLetters())).not.toContain("x4111");

  expect((await runWith(sync, "replay")).result.message).toContain("1 failed again");

  expect(JSON.stringify(await sync.deadLetters())).not.toContain("x4111");
  expect(await sync.documents()).toEqual([{ n: 1, card: "****" }]);
});

test("an export hashes with its key", async () => {
  const exported = await openExport();
  await exported.create();
  await exported.add([{ to: "ana@example.com" }]);

  await exported.run({ transforms: [hash("to")] }, { others: KEY });

  expect(await exported.folder.documents()).toMatchObject([{ to: hashOf("ana@example.com") }]);
});
