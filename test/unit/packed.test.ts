import * as fc from "fast-check";
import { expect, test } from "vitest";
import { PackedList } from "../../src/core/packed.ts";

test("a packed list gives back what it was given, as often as it is asked", async () => {
  const item = fc.record({ path: fc.string({ unit: "binary" }), length: fc.maxSafeNat() });
  const lists = fc
    .constantFrom(0, 1, 99, 100, 101, 200, 257)
    .chain((count) => fc.array(item, { minLength: count, maxLength: count }));
  await fc.assert(
    fc.property(lists, (given) => {
      const list = new PackedList();
      list.pushAll(given);
      expect([list.length, [...list], [...list]]).toEqual([given.length, given, given]);
    }),
    { seed: 20_261_231, numRuns: 50 },
  );
});

test("a page may be larger than zlib's buffer", () => {
  const [list, given] = [new PackedList(), Array.from({ length: 250 }, (_, index) => `/${index}é`.repeat(2000))];
  list.pushAll(given);
  expect([...list]).toEqual(given);
});
