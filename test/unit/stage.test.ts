import { setTimeout as sleep, setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { lookup as lookupSchema } from "../../src/api/lookup.ts";
import { transforms } from "../../src/api/transforms.ts";
import { range } from "../../src/core/collections.ts";
import { Fault, invalidRecord } from "../../src/core/fault.ts";
import { compileChanges } from "../../src/engine/addressing.ts";
import { NOTHING_COUNTED } from "../../src/engine/counters.ts";
import { deliver } from "../../src/engine/deliver.ts";
import { allInStage, inStage } from "../../src/engine/stage.ts";
import { CachedLookup } from "../../src/kinds/sync/lookup.ts";
import { addressSteps } from "../../src/transforms/address-steps.ts";
import { inputOf } from "../../src/transforms/inputs.ts";
import { compileTransforms } from "../../src/transforms/transforms.ts";
import { answerTo, mapWaiting } from "../../src/transforms/waiting.ts";
import { seededRandom } from "../support/random.ts";

/** Doubles numbers, and refuses 13. */
function doubler({ batchSize = 10, concurrency = 2, bytes = 1, delay = tick, answered = ({ length }) => length } = {}) {
  let open = 0;
  const service = {
    batchSize,
    concurrency,
    requests: [],
    mostOpen: 0,
    cached: () => undefined,
    async ask(numbers) {
      service.requests.push(numbers);
      service.mostOpen = Math.max(service.mostOpen, ++open);
      await delay();
      open--;
      return numbers
        .slice(0, answered(numbers))
        .map((n) => ({ result: n === 13 ? invalidRecord("13") : 2 * n, bytes }));
    },
    double: (n) => answerTo(service, String(n), n),
  };
  return service;
}

const plain = (results) => results.map((result) => (result instanceof Fault ? "fault" : result));

test("gives each record its own result, in order and within the bounds, however the answers come", async () => {
  for (const seed of range(150)) {
    const { below, pick } = seededRandom("stage", seed);
    const services = range(2).map(() =>
      doubler({
        batchSize: 1 + below(20),
        concurrency: 1 + below(3),
        bytes: pick([1, 30]),
        delay: () => Array.fromAsync(range(below(3)), () => tick()),
        answered: pick([({ length }) => length, ({ length }) => 1 + below(length)]),
      }),
    );
    const maxBytes = pick([1, 50, 10_000]);
    const work = (list, [first, second]) =>
      mapWaiting(list, first)
        .map((n) => n + 1)
        .slice(0, 2)
        .map(second);
    const batches = range(3).map(() => range(below(60)).map(() => range(below(4)).map(() => below(40))));
    const direct = (n) => {
      if (n === 13) throw invalidRecord("13");
      return 2 * n;
    };

    await Promise.all(
      batches.map(async (lists) => {
        const asking = services.map(({ double }) => double);
        const portions = await Array.fromAsync(
          inStage(lists.length, (n) => work(lists[n], asking), { maxBytes, sizeOf: () => 10 }),
        );
        const expected = await Promise.all(
          lists.map((list) => Promise.try(work, list, [direct, direct]).catch(() => "fault")),
        );
        expect(plain(portions.flat()), `seed ${seed}`).toEqual(expected);
        for (const portion of portions) {
          expect(10 * plain(portion).filter(Array.isArray).length).toBeLessThan(maxBytes + 10);
        }
      }),
    );

    for (const { requests, batchSize, mostOpen, concurrency } of services) {
      expect(mostOpen).toBeLessThanOrEqual(concurrency);
      for (const request of requests) {
        expect(new Set(request).size === request.length && request.length <= batchSize).toBe(true);
      }
    }
  }
});

test("asks each question once, in full requests, and shares it with a batch that asks the same", async () => {
  const service = doubler({ concurrency: 8 });
  const numbers = range(300).map((n) => 20 + (n % 30));

  await Promise.all(range(2).map(() => allInStage(numbers, service.double)));

  expect(service.requests.map(({ length }) => length)).toEqual([10, 10, 10]);
});

test("fetches no further ahead than its memory allows, and does a record's work a bounded number of times", async () => {
  const [first, second] = [doubler({ bytes: 100 }), doubler({ bytes: 1000 })];
  let [used, tries] = [0, 0];
  const work = (n) => (tries++, second.double(first.double(n + 20)));

  for await (const { length } of inStage(3000, work, { maxBytes: 5000, sizeOf: () => 1000 })) {
    used += length;
    expect(first.requests.flat().length - used).toBeLessThanOrEqual(150);
    expect(second.requests.flat().length - used).toBeLessThanOrEqual(60);
  }

  expect([used, tries]).toEqual([3000, 9000]);
});

test("stops waiting when it is told to, and sends no further request", async () => {
  const reply = Promise.withResolvers();
  const [service, stop] = [doubler({ delay: () => reply.promise }), new AbortController()];
  const waiting = allInStage(range(100), service.double, stop.signal);
  await tick();

  stop.abort(new Error("stopped"));

  await expect(waiting).rejects.toThrow("stopped");
  reply.resolve();
  await tick();
  expect(service.requests).toHaveLength(2);
});

test("a step that waits cannot be run outside the stage", () => {
  expect(() => doubler().double(1)).toThrow("outside the stage");
});

test("the cache keeps to its size and its time to live", async () => {
  const source = { find: async (keys) => keys.map(() => [{ text: "x".repeat(1000) }]) };
  const open = (cache) =>
    new CachedLookup(lookupSchema.parse({ connection: "c", index: "i", key: {}, target: "t", cache }), source);
  const [small, brief, keys] = [open({ maxBytes: "32Ki" }), open({ ttl: "5ms" }), range(100).map(String)];

  for (const lookup of [small, brief]) await lookup.ask(keys.map((key) => [key]));
  await sleep(20);

  expect(keys.filter((key) => small.cached(key))).toEqual(keys.slice(-9));
  expect(keys.filter((key) => brief.cached(key))).toEqual([]);
});

const lookup = (target, key, more) => ({ lookup: { connection: "c", index: "i", key: { _id: key }, target, ...more } });

const REST_OF_DELIVERY = {
  outputs: { isEmpty: true, send: async () => ({ deadLetters: [] }) },
  storeDeadLetters: async () => undefined,
  policy: { check: () => undefined },
  concurrency: 3,
  admit: async () => undefined,
  onCheckpoint: () => undefined,
};

test("batches are written whole and in order, in bounded portions, whether their answers are cached or not", async () => {
  const [step] = transforms.parse([lookup("match", "doc.key", { onMiss: "DeadLetter" })]);
  const find = async (keys) => keys.map(([key]) => (key === "7" ? [] : [{ text: key.repeat(20) }]));
  const toChange = compileChanges([inputOf(step, 0).carrying({ content: new CachedLookup(step.lookup, { find }) })], {
    index: "i",
  });
  const { below } = seededRandom("portions");
  // Most keys repeat, so that a batch often begins with cached answers and then has to wait.
  const batches = range(200).map(() =>
    range(below(4)).map(() => range(below(12)).map(() => below(below(30) ? 10 : 1000))),
  );
  const partOf = (keys) => ({
    count: keys.length,
    id: () => "id",
    meta: () => ({}),
    document: (n) => ({ key: keys[n] }),
  });
  const [written, rejected, claim] = [[], [], { counters: NOTHING_COUNTED }];
  let version = 0;
  claim.reserveVersions = async (count) => (version += count) - count;
  claim.save = async ({ counters }) => void (claim.counters = counters);
  async function write(changes) {
    const portion = [...changes];
    // Twice `maxBytes`, and the change that passes that.
    expect(
      portion
        .slice(0, -1)
        .map(({ source }) => source)
        .join("").length,
    ).toBeLessThan(400);
    written.push(...portion);
    await tick();
    return { written: portion.length, superseded: 0, rejections: [] };
  }

  await deliver(() => batches.map((parts) => ({ parts: parts.map(partOf) })), {
    ...REST_OF_DELIVERY,
    toChange,
    claim,
    growth: { prepare: toChange.prepare, maxBytes: 200 },
    sink: { write },
    storeDeadLetters: async (deadLetters) => void rejected.push(...deadLetters),
  });

  const keys = batches.flat(2);
  expect(
    written
      .toSorted((one, other) => one.version - other.version)
      .map((change) => [change.version, JSON.parse(change.source)]),
  ).toEqual(keys.flatMap((key, n) => (key === 7 ? [] : [[n, { key, match: { text: String(key).repeat(20) } }]])));
  expect(rejected.map(({ records, record, version }) => [records.document(record).key, keys[version]])).toEqual(
    keys.filter((key) => key === 7).map(() => [7, 7]),
  );
  expect(claim.counters).toMatchObject({ read: keys.length, written: written.length, deadLettered: rejected.length });
});

// The server forgets a delete after a minute, and would then take the older write.
test("a batch that waits for an answer is not overtaken by a later one", async () => {
  const [step] = transforms.parse([lookup("match", "doc.key")]);
  const find = (keys) =>
    sleep(
      30,
      keys.map(() => []),
    );
  const target = { index: "i", deleteWhen: "doc.key == null" };
  const toChange = compileChanges(
    [inputOf(step, 0).carrying({ content: new CachedLookup(step.lookup, { find }) })],
    target,
  );
  const partOf = (key) => ({ count: 1, id: () => "id", meta: () => ({}), document: () => ({ key }) });
  const sent = [];
  let [version, open, mostOpen] = [0, 0, 0];
  async function write(changes) {
    const portion = [...changes];
    sent.push(...portion.map((change) => change.version));
    mostOpen = Math.max(mostOpen, (open += portion.length));
    await expect.poll(() => sent, { interval: 10 }).toHaveLength(2);
    open -= portion.length;
    return { written: portion.length, superseded: 0, rejections: [] };
  }

  await deliver(() => [[partOf("slow")], [], [partOf(null)]].map((parts) => ({ parts })), {
    ...REST_OF_DELIVERY,
    toChange,
    claim: { counters: NOTHING_COUNTED, reserveVersions: async (count) => (version += count) - count, save: tick },
    growth: { prepare: toChange.prepare, maxBytes: 200 },
    sink: { write },
  });

  expect([sent, mostOpen]).toEqual([[0, 1], 2]);
});

test("a record that asks for more than fits in memory fails, and the next goes on", async () => {
  const service = doubler({ bytes: 2 ** 20 });
  const work = (item) => mapWaiting(item === 0 ? range(5000).map((n) => 100 + n) : [5099], service.double);

  expect(plain((await Array.fromAsync(inStage(2, work))).flat())).toEqual(["fault", [10_198]]);
  expect(service.requests.flat().length).toBeLessThan(200);
});

test("a list that repeats a key whose match is large is refused", async () => {
  const [step] = transforms.parse([lookup("match", "doc.keys")]);
  const find = async () => [[{ text: "x".repeat(2 ** 20) }]];
  const transform = compileTransforms([
    inputOf(step, 0).carrying({ content: new CachedLookup(step.lookup, { find }) }),
  ]);

  const results = await allInStage([10, 1000], (length) => transform({ keys: Array(length).fill("a") }, () => ({})));

  expect(results.map(({ match, message }) => message ?? match.length)).toEqual([
    10,
    expect.stringContaining("more than 16.0MiB"),
  ]);
});

test("a delete goes through only the steps that its address needs", () => {
  const steps = transforms.parse([
    { rename: { Sku: "sku" } },
    lookup("customer", "doc.customer_id"),
    { set: { tier: "doc.customer.tier" } },
    lookup("product", "doc.sku"),
    { filter: "doc.tier != ''" },
    { set: { code: "doc.product.code" } },
  ]);
  const needed = (idExpression) => addressSteps(steps, { idExpression }).map((step) => steps.indexOf(step));

  expect([needed("doc.code"), needed("doc.sku"), needed("meta.key")]).toEqual([[0, 3, 5], [0], []]);
});

test.for([
  [lookup(".", "doc.a"), "only with `fields`"],
  [lookup("t", "doc.a", { key: {} }), "1 to 8 parts"],
  [lookup("t", "doc.a", { orderBy: ["b"] }), "needs matches"],
  [lookup("t", "doc.a", { index: "a,tributary-state-other" }), "reserved"],
  [lookup("t", "doc.a", { timeZone: "UTC" }), "only to a query"],
  [lookup("t", "a"), "Write a field as doc.name"],
])("refuses a lookup that cannot work: %$", ([step, problem]) => {
  expect(() => compileChanges(transforms.parse([step]), { index: "i" })).toThrow(problem);
});
