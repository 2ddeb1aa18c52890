import { expect, test } from "vitest";
import { compareCells, compileFolding } from "../../src/connectors/jdbc/fold.ts";

const columns = ["id", "variant", "currency", "tier", "store", "tag"].map((name) => ({
  name,
  kind: "other",
  type: "text",
  decode: (text) => text,
}));
const objectsOf = (column) => ({ columns: { name: column }, distinctBy: [column] });
const valuesOf = (column) => ({ column, distinctBy: [column] });
const FOLD = {
  "variants.prices.tiers": valuesOf("tier"),
  "variants.prices": objectsOf("currency"),
  "variants.tags": valuesOf("store"),
  variants: objectsOf("variant"),
  tags: valuesOf("tag"),
};

const compile = (fold, maxChildren = 10) => compileFolding({ fold, maxChildren }, columns, [columns[0]]);

function folded(fold, lines, maxChildren) {
  const [first, ...rest] = lines.map((line) => line.split(" ").map((cell) => (cell === "-" ? null : cell)));
  const accumulator = compile(fold, maxChildren).begin(first);
  for (const row of rest) accumulator.add(row);
  return accumulator.result();
}

const ROWS = ["new", "red"].flatMap((tag) =>
  ["a EUR 1 x", "a EUR 2 x", "a USD - x", "a EUR 1 y", "a EUR 2 y", "a USD - y", "b EUR 3 -", "c - - x"].map(
    (line) => `1 ${line} ${tag}`,
  ),
);

test("folds nest, whatever the order of the rows that the joins multiply", () => {
  const document = {
    id: "1",
    tags: ["new", "red"],
    variants: [
      {
        name: "a",
        prices: [
          { name: "EUR", tiers: ["1", "2"] },
          { name: "USD", tiers: [] },
        ],
        tags: ["x", "y"],
      },
      { name: "b", prices: [{ name: "EUR", tiers: ["3"] }], tags: [] },
      { name: "c", prices: [], tags: ["x"] },
    ],
  };

  expect(folded(FOLD, ROWS)).toEqual(document);
  expect(JSON.stringify(folded(FOLD, ROWS.toReversed()))).toBe(JSON.stringify(document));
  expect(folded(FOLD, ["1 - - - - -"])).toEqual({ id: "1", tags: [], variants: [] });
});

test("a nested fold's columns give the types of its fields", () => {
  const text = (name) => ({ name, type: "text" });

  expect(compile(FOLD).fields.at(-1)).toEqual({
    name: "variants",
    type: [text("name"), { name: "prices", type: [text("name"), text("tiers")] }, text("tags")],
  });
});

test("maxChildren bounds an inner array too", () => {
  expect(() => folded(FOLD, ["1 a EUR - - -", "1 a USD - - -"], 1)).toThrow('"variants.prices" has more than 1');
});

test("a dot that follows no fold's name is part of the field's name", () => {
  expect(folded({ "meta.tags": valuesOf("tag") }, ["1 - - - - new"])["meta.tags"]).toEqual(["new"]);
});

test.for([
  [{ tags: valuesOf("tag"), "tags.stores": valuesOf("store") }, /^spec.source.fold.tags.stores: needs objects/],
  [{ tags: objectsOf("tag"), "tags.name": valuesOf("store") }, /^spec.source.fold.tags.name: is also among/],
])("%j is refused", ([fold, message]) => {
  expect(() => compile(fold)).toThrow(message);
});

test.for([
  ["integer", ["-9007199254740993", "-9007199254740992", "-2", "9", "10"]],
  [
    "number",
    [
      "-0.10000000000000000002",
      "-0.10000000000000000001",
      "1.0",
      "1.00",
      "99999999999999999.9",
      "100000000000000000.0",
      "NaN",
    ],
  ],
])("values of the kind %s are ordered exactly, even where a double cannot tell them apart", ([kind, ordered]) => {
  expect(ordered.toReversed().sort((first, second) => compareCells({ kind }, first, second))).toEqual(ordered);
});
