import { expect, test } from "vitest";
import { absorb, handOver } from "../../src/core/memory.ts";

const filled = (letter) => Buffer.alloc(3, letter);

test("only a part that was handed over, and has its memory to itself, is freed", () => {
  const shared = filled("c");
  const parts = [handOver(filled("a")), filled("b"), handOver(shared.subarray(1)), handOver(filled("d")).subarray(0)];

  expect(absorb(parts).toString()).toBe("aaabbbccddd");
  expect([...parts, shared].map(({ length }) => length)).toEqual([0, 3, 2, 3, 3]);
});
