import { expect, test } from "vitest";
import { compileSplits } from "../../src/transforms/split.ts";

const split = compileSplits([{ split: { field: "text" } }]);
const piecesOf = (lines) =>
  split(
    () => ({ text: "line\n\n".repeat(lines) }),
    () => ({}),
  );

test("a text's empty pieces neither count towards the limit nor hide what lies beyond it", () => {
  expect(piecesOf(100_000).length).toBe(100_000);
  expect(piecesOf(100_001)[0].result.message).toContain("more than 100000 records");
});
