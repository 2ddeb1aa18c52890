// A replay sends many dead letters in each request, and still judges each by itself.
import { expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { asJson } from "../contract/records.ts";
import { indexAll } from "../support/export.ts";
import { folderSource } from "../support/folder-source.ts";
import { byNumber } from "../support/manifests.ts";
import { addWebhook, refuseExtra, refuseLarge, runWith } from "../support/requests.ts";
import { openSync } from "../support/sync.ts";

const extra = { why: "new" };

async function open(spec) {
  const sync = await openSync(folderSource);
  Object.assign(sync.spec, { maxFailedPercent: 100, ...spec });
  /** Gives the replay's message, and how many of its requests match. */
  async function replay(isCounted = ({ url }) => url.startsWith(`/${sync.name}/_bulk`)) {
    const before = sync.proxy.requests.length;
    const { result } = await runWith(sync, "replay");
    return [result.message, sync.proxy.requests.slice(before).filter(isCounted).length];
  }
  return Object.assign(sync, { replay });
}

test("under Upsert, judges a key's second record by what its first one left", async () => {
  const sync = await open({ target: { action: "Upsert", idExpression: "string(doc.n)" } });
  const allow = await refuseExtra(sync);
  const later = [
    { n: 1, extra, more: true },
    { n: 2, extra: { why: "other" } },
  ];
  await sync.produce(asJson([...range(10).map((n) => ({ n, extra })), ...later]));
  await sync.run();
  await allow();
  await sync.search.call("PUT", `/${sync.name}/_doc/3`, { n: 3, extra: { why: "newer" } });

  const [message, bulks] = await sync.replay();

  expect(message).toMatch("10 written, 0 superseded, 0 filtered, 0 failed again, 2 left");
  expect(bulks).toBe(2);
  expect(byNumber(await sync.documents()).slice(0, 5)).toEqual([
    { n: 0, extra },
    later[0],
    { n: 2, extra },
    { n: 3, extra: { why: "newer" } },
    { n: 4, extra },
  ]);
});

test.for(["Index", "Create"])(
  "under %s, outputs get only the records that the one bulk has written",
  async (action) => {
    const sync = await open({ target: { action, idExpression: "string(doc.n)" } });
    const web = await addWebhook(sync, { includeLoads: true });
    const allow = await refuseExtra(sync);
    await sync.produce(asJson([...range(10).map((n) => ({ n, extra })), { n: 4 }, { n: 7 }]));
    await sync.run();
    await allow();
    web.requests.length = 0;

    expect(await sync.replay()).toEqual([expect.stringContaining("8 written, 2 superseded"), 1]);

    expect(byNumber(web.received()).map(({ n }) => n)).toEqual([0, 1, 2, 3, 5, 6, 8, 9]);
  },
);

test("pieces that share their record's version go in one bulk, and only the refused one is kept from outputs", async () => {
  const sync = await open();
  const key = { _id: "string(doc.order)" };
  const lookup = { connection: "search", index: `${sync.name}-orders`, key, target: ".", fields: ["n"] };
  sync.spec.transforms = [{ lookup: { ...lookup, onMiss: "DeadLetter" } }, { split: { field: "n" } }];
  const web = await addWebhook(sync, { includeLoads: true });
  await refuseLarge(sync);
  await sync.search.call("PUT", `/${lookup.index}/_doc/other?refresh`, { n: 0 });
  await sync.produce(asJson([{ order: 0 }, { order: 1 }]));
  expect((await sync.run()).deadLetters.count).toBe(2);
  await indexAll(sync.login, lookup.index, [{ n: [1, 300, 2] }, { n: [3, 4] }]);
  await sync.search.call("POST", `/${lookup.index}/_refresh`);

  expect(await sync.replay()).toEqual([expect.stringContaining("1 written, 0 superseded, 0 filtered, 1 failed"), 1]);

  for (const documents of [await sync.documents(), web.received()]) {
    expect(byNumber(documents).map(({ n }) => n)).toEqual([1, 2, 3, 4]);
  }
});

test("a lookup asks about the keys of many dead letters in one request", async () => {
  const sync = await open();
  const lookup = { connection: "search", index: `${sync.name}-names`, key: { _id: "string(doc.n)" }, target: "name" };
  sync.spec.transforms = [{ lookup: { ...lookup, onMiss: "DeadLetter" } }];
  // With no mapping at all, it must still answer that it has no match.
  await sync.search.call("PUT", `/${lookup.index}`);
  await sync.produce(asJson(range(12).map((n) => ({ n }))));
  await sync.run();
  await indexAll(sync.login, lookup.index, Array(12).fill({ text: "a" }));
  await sync.search.call("POST", `/${lookup.index}/_refresh`);

  const isLookup = ({ url, body }) => /_mget|search/.test(url) && `${url}${body}`.includes(lookup.index);
  expect(await sync.replay(isLookup)).toEqual([expect.stringContaining("12 written"), 1]);
});
