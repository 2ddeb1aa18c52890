import { expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { httpSource } from "../support/listener-source.ts";
import { byNumber, counters } from "../support/manifests.ts";
import { addWebhook, refuseExtra, runWith } from "../support/requests.ts";
import { openSync } from "../support/sync.ts";

const SPLIT = { split: { field: "items", target: "." } };
const order = (id, ...items) => ({ id, items: items.map((item) => (typeof item === "number" ? { n: item } : item)) });
const lines = (...records) => asJson(records).join("\n");
const numbersIn = async (sync) => byNumber(await sync.documents()).map(({ n }) => n);

async function open(source, spec) {
  return Object.assign(await openSync(source), { spec: { transforms: [SPLIT], maxFailedPercent: 100, ...spec } });
}

test("gives a document for each item, of lists within lists too, and counts each piece", async () => {
  const transforms = [
    { filter: "doc.id != 'skipped'" },
    SPLIT,
    { split: { field: "tags", target: "tag", separator: "," }, when: "has(doc.tags)" },
    { filter: "doc.n != 3" },
    { set: { item: "meta.?item.orValue('')" } },
  ];
  const sync = await open(fileSource, { transforms });
  const records = [
    order("a", 1, { n: 2, tags: "x,,y" }, 3, null),
    order("skipped", 4, 5),
    order("empty"),
    { id: "whole", n: 6 },
  ];
  await sync.produce(asJson(records));

  expect((await sync.run()).counters).toEqual(counters({ read: 8, written: 4, filtered: 4 }));

  const found = Object.entries(await sync.search.byId(sync.name)).map(([id, doc]) => [id.split("-").at(-1), doc]);
  expect(Object.fromEntries(found)).toEqual({
    "0000000.0": { id: "a", n: 1, item: "0" },
    "0000000.1.0": { id: "a", n: 2, tag: "x", item: "1.0" },
    "0000000.1.1": { id: "a", n: 2, tag: "y", item: "1.1" },
    "0000003": { id: "whole", n: 6, item: "" },
  });
  expect(await sync.command("verify")).toMatchObject({ exitCode: 0, stdout: "" });
});

test.for([
  ["default ids", {}],
  ["Create", { action: "Create" }],
  ["ids from the items", { idExpression: "doc.n" }],
])("with %s, a file that is written again leaves no earlier piece or dead letter", async ([, target]) => {
  const sync = await open(fileSource, { target });
  await refuseExtra(sync);
  await sync.put("a.json", lines(order("a", 1, 2, 3), order("b", 4, { n: 5, extra: { no: 1 } })));
  await sync.put("b.json", lines(order("c", 6, 7)));
  expect((await sync.run()).deadLetters.count).toBe(1);

  await sync.put("a.json", lines(order("a", 8)));

  expect((await sync.run()).deadLetters.count).toBe(0);
  expect(await numbersIn(sync)).toEqual([6, 7, 8]);
});

test("adding the step to a sync that has run replaces its documents, and so does taking it away", async () => {
  const sync = await open(fileSource, { transforms: [] });
  await sync.produce(asJson([order("a", 1, 2)]));
  await sync.run();

  sync.spec.transforms = [SPLIT];
  await sync.run();
  expect(await numbersIn(sync)).toEqual([1, 2]);

  sync.spec.transforms = [];
  await sync.run();
  expect(await sync.documents()).toEqual([order("a", 1, 2)]);
});

test("a piece that another file's had replaced comes back when that file drops it", async () => {
  const sync = await open(fileSource, { target: { idExpression: "doc.n" } });
  await sync.put("a.json", lines(order("first", 1, 2, 3)));
  await sync.run();
  await sync.put("b.json", lines(order("second", 2, 3)));
  await sync.run();

  await sync.put("b.json", lines(order("second", 4)));
  await sync.run();

  expect(byNumber(await sync.documents()).map(({ id }) => id)).toEqual(["first", "first", "first", "second"]);
});

test.for(Object.entries({ files: fileSource, kafka: kafkaSource, http: httpSource }))(
  "%s: a record's failed pieces share a dead letter, and a replay sends only those",
  async ([, source]) => {
    const sync = await open(source, { transforms: [{ convert: { id: "integer" } }, SPLIT] });
    const [allow, hook] = [await refuseExtra(sync), await addWebhook(sync, { includeLoads: true })];
    const bad = (n) => ({ n, extra: { why: "new" } });
    await sync.produce(asJson([order(1, 1, bad(2), 3, bad(4)), order("two", 5, 6)]));

    expect((await sync.run()).counters).toMatchObject({ read: 5, written: 2, deadLettered: 3 });
    expect((await sync.deadLetters()).map(({ items }) => items).sort()).toEqual([["1", "3"], undefined]);

    await allow();
    sync.spec.transforms[0] = { set: { id: "2" } };
    const { deadLetters } = await runWith(sync, "replay");

    expect(deadLetters.count).toBe(0);
    expect(await numbersIn(sync)).toEqual([1, 2, 3, 4, 5, 6]);
    // An edit of its transforms makes a file sync read everything again.
    if (source !== fileSource) expect(byNumber(hook.received()).map(({ n }) => n)).toEqual([1, 2, 3, 4, 5, 6]);
  },
);

test("pieces that repeat a large field go out in requests of the usual size, up to a limit", async () => {
  const sync = await open(fileSource, { batch: { maxBytes: "256Ki" } });
  const withNote = (length, count) => ({ ...order("a", ...Array(count).keys()), note: "x ".repeat(length / 2) });
  const sizes = [];
  sync.proxy.on((request) => void (sync.isBulk(request) && sizes.push(request.body.length)));
  await sync.produce(asJson([withNote(20_000, 100), withNote(100_000, 3000)]));

  expect((await sync.run()).counters).toEqual(counters({ read: 101, written: 100, deadLettered: 1 }));

  expect([sizes.length > 5, Math.max(...sizes) < 300_000]).toEqual([true, true]);
  expect(await sync.deadLetters()).toMatchObject([{ message: expect.stringContaining("more than 256.0MiB") }]);
});

test("is refused where a later message must replace its key's documents", async () => {
  const sync = await open(kafkaSource, { kafka: { idFromKey: true } });

  expect((await sync.command("validate")).stderr).toMatch(/transforms\[0\].split: cannot be used here.*action: Create/);
});
