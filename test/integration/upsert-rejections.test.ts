import { expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { fileSource } from "../support/file-source.ts";
import { numbered } from "../support/manifests.ts";
import { openSync, SEARCH_SERVERS } from "../support/sync.ts";

async function upserting(records, server) {
  const sync = await openSync(fileSource, server);
  const whole = { type: "long" };
  await sync.search.call("PUT", `/${sync.name}`, {
    mappings: { properties: { a: { properties: { b: whole } }, c: whole } },
  });
  sync.spec = { target: { action: "Upsert", idExpression: "doc.key" }, maxFailedPercent: 100 };
  await sync.produce(asJson(records));
  await sync.run();
  const rejected = (await sync.deadLetters())
    .map(({ raw }) => JSON.parse(raw).n)
    .sort((first, second) => first - second);
  return { sync, rejected, bulks: sync.proxy.requests.filter(sync.isBulk).length };
}

const ofOneKey = (more) => numbered(1000).map(({ n }) => ({ key: 1, n, ...more[n] }));

test.for(SEARCH_SERVERS)("one bad record among a thousand Upserts of a key costs two writes on %s", async (server) => {
  const { sync, rejected } = await upserting(ofOneKey({ 10: { a: { b: 1 } }, 400: { a: { b: "bad" }, c: 2 } }), server);

  expect(rejected).toEqual([400]);
  expect(await sync.search.call("GET", `/${sync.name}/_doc/1`)).toMatchObject({ _version: 2 });
  expect(await sync.documents()).toEqual([{ key: 1, n: 999, a: { b: 1 } }]);
});

test("several bad records among a key's Upserts are each found, and the good ones keep their order", async () => {
  const more = { 0: { c: "bad" }, 7: { a: { b: 1 } }, 8: { a: { b: 2 } }, 300: { a: { b: "bad" } }, 999: { a: 5 } };
  const { sync, rejected, bulks } = await upserting(ofOneKey(more));

  expect(rejected).toEqual([0, 300, 999]);
  expect(await sync.documents()).toEqual([{ key: 1, n: 998, a: { b: 2 } }]);
  expect(bulks).toBeLessThan(70);
});

test("many keys with a bad record each share their requests", async () => {
  const records = numbered(400).map(({ n }) => ({ key: n >> 1, n, ...(n % 2 === 0 && { c: "bad" }) }));
  const { sync, rejected, bulks } = await upserting(records);

  expect(rejected).toEqual(records.filter(({ c }) => c).map(({ n }) => n));
  expect(await sync.documents()).toHaveLength(200);
  expect(bulks).toBeLessThan(20);
});
