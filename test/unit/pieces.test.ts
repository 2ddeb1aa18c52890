import * as fc from "fast-check";
import { expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { compilePieces } from "../../src/engine/pieces.ts";
import { bySize } from "../../src/engine/portions.ts";

const recordsOf = (documents) => ({
  count: documents.length,
  id: (record) => `r${record}`,
  raw: () => Buffer.alloc(0),
  meta: (record) => ({ record }),
  document: (record) => structuredClone(documents[record]),
});

test("each piece of two splits knows its record, rank and item, in whatever order the pieces are asked for", async () => {
  const split = compilePieces([{ split: { field: "list" } }, { split: { field: "list" } }]);
  const lists = fc.array(fc.array(fc.array(fc.nat(), { maxLength: 3 }), { maxLength: 3 }), { minLength: 1 });
  const property = fc.asyncProperty(lists, fc.array(fc.nat(), { minLength: 20 }), async (all, picks) => {
    const ofInner = (inner, place) =>
      inner.length > 0
        ? inner.map((list, own) => ({ item: `${place}.${own}`, result: { list } }))
        : { item: `${place}` };
    const expected = all.flatMap((outer, record) =>
      (outer.length > 0 ? outer.flatMap(ofInner) : [{}]).map((piece, rank) => ({ ...piece, record, rank })),
    );

    const pieces = await split(recordsOf(all.map((list) => ({ list }))));

    expect(pieces.count).toBe(expected.length);
    for (const piece of picks.map((pick) => pick % pieces.count)) {
      const { item, result, record, rank } = pieces.pieceOf(piece);
      expect({ item, result, record, rank }).toEqual(expected[piece]);
      expect([pieces.id(piece), pieces.meta(piece)]).toEqual([`r${record}`, { record, item }]);
    }
  });
  await fc.assert(property, { seed: 20_270_102, numRuns: 200 });
});

test("a portion of tiny documents or of deletes is bounded by their number", () => {
  const changes = range(2500).map((version) => ({ version, source: version % 2 ? "{}" : undefined }));

  expect(Array.from(bySize(changes, 200_000), (portion) => [...portion].length)).toEqual([1000, 1000, 500]);
});
