// Seeded properties of the engine's order of work.
import * as fc from "fast-check";
import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { Fault } from "../../src/core/fault.ts";
import { NOTHING_COUNTED } from "../../src/engine/counters.ts";
import { deliver } from "../../src/engine/deliver.ts";
import { Outputs } from "../../src/engine/outputs.ts";

const FATES = ["written", "superseded", "filtered", "undecodable", "rejected"];

test("a checkpoint covers only durable records and counts each once, whatever finishes first or fails", async () => {
  const batchesOf = fc.array(fc.array(fc.constantFrom(...FATES), { maxLength: 5 }), { minLength: 1, maxLength: 12 });
  const hazards = fc.array(fc.record({ ticks: fc.nat(6), fails: fc.nat(7).map((roll) => roll === 0) }), {
    maxLength: 60,
    size: "max",
  });

  const property = fc.asyncProperty(
    batchesOf,
    hazards,
    fc.integer({ min: 1, max: 4 }),
    fc.boolean(),
    async (batches, script, concurrency, mayRunAhead) => {
      const durable = new Set();
      const steps = script.values();
      async function unreliably(effect) {
        const { ticks = 0, fails = false } = steps.next().value ?? {};
        for (let waited = 0; waited < ticks; waited++) await tick();
        if (fails && ticks % 2 === 0) throw new Fault("environment", "Injected", "Before the effect.");
        const result = effect();
        if (fails) throw new Fault("environment", "Injected", "After the effect.");
        return result;
      }

      let nextVersion = 1;
      const claim = {
        position: 0,
        counters: NOTHING_COUNTED,
        reserveVersions: async (count) => (nextVersion += count) - count,
        save: ({ position, counters }) =>
          unreliably(() => {
            const behind = batches
              .slice(0, position)
              .flatMap((fates, batch) => fates.map((fate, record) => ({ fate, id: `${batch}/${record}` })));
            const count = (...fates) => behind.filter(({ fate }) => fates.includes(fate)).length;
            expect(position).toBe(claim.position + 1);
            expect(behind.filter(({ fate, id }) => fate !== "filtered" && !durable.has(id))).toEqual([]);
            expect(counters).toEqual({
              read: behind.length,
              written: count("written"),
              superseded: count("superseded"),
              filtered: count("filtered"),
              deadLettered: count("undecodable", "rejected"),
            });
            Object.assign(claim, { position, counters });
          }),
      };
      const bad = new Fault("record", "InvalidRecord", "Bad.");
      const delivery = {
        claim,
        concurrency,
        policy: { check: () => undefined },
        onCheckpoint: () => undefined,
        toChange({ fates, id }, record, version) {
          if (fates[record] === "undecodable") throw bad;
          return fates[record] === "filtered" ? undefined : { version, id: id(record), fate: fates[record] };
        },
        sink: {
          write(changes) {
            const { written = [], superseded = [], rejected = [] } = Object.groupBy(changes, ({ fate }) => fate);
            return unreliably(() => {
              for (const { id } of [...written, ...superseded]) durable.add(id);
              return {
                written: written.length,
                superseded: superseded.length,
                rejections: rejected.map(({ version }) => ({ version, fault: bad })),
              };
            });
          },
        },
        storeDeadLetters: (letters) =>
          unreliably(() => letters.forEach(({ records, record }) => durable.add(records.id(record)))),
      };
      async function* read(from) {
        for (let batch = from; batch < batches.length; batch++) {
          const records = { count: batches[batch].length, fates: batches[batch], id: (record) => `${batch}/${record}` };
          yield await unreliably(() => ({ parts: [records], resumeAt: batch + 1, mayRunAhead }));
        }
      }

      while (claim.position < batches.length) {
        await deliver(() => read(claim.position), {
          ...delivery,
          outputs: new Outputs([]),
          admit: async () => undefined,
        }).catch((error) => expect(error).toMatchObject({ reason: "Injected" }));
      }
    },
  );
  await fc.assert(property, { seed: 20_240_331, numRuns: 400 });
});

test.each([
  ["as many as the concurrency", { concurrency: 3, mayRunAhead: false }, 3],
  ["twice as many if they may run ahead", { concurrency: 3, mayRunAhead: true }, 6],
  ["only itself if the concurrency is 1", { concurrency: 1, mayRunAhead: true }, 1],
])("while the first batch is unanswered, the batches written are %s", async (_, { concurrency, mayRunAhead }, most) => {
  const [first, saved] = [Promise.withResolvers(), []];
  let [sent, open, mostOpen] = [0, 0, 0];
  async function write(changes) {
    const written = [...changes].length;
    mostOpen = Math.max(mostOpen, ++open);
    await (++sent === 1 ? first.promise : tick());
    open--;
    return { written, superseded: 0, rejections: [] };
  }
  async function* read() {
    for (const resumeAt of range(10)) yield { parts: [{ count: 1 }], resumeAt, mayRunAhead };
  }
  const delivered = deliver(read, {
    claim: { counters: NOTHING_COUNTED, reserveVersions: async () => 1, save: ({ position }) => saved.push(position) },
    concurrency,
    sink: { write },
    toChange: () => ({}),
    policy: { check: () => undefined },
    outputs: new Outputs([]),
    ...Object.fromEntries(["admit", "storeDeadLetters", "onCheckpoint"].map((name) => [name, () => undefined])),
  });

  for (let waited = 0; waited < 20; waited++) await tick();
  expect([sent, saved]).toEqual([most, []]);
  first.resolve();
  await delivered;
  expect([saved, mostOpen]).toEqual([range(10), concurrency]);
});
