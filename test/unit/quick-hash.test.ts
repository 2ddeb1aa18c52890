import { expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { quickHashOfBytes } from "../../src/core/quick-hash.ts";

test("the hash of bytes changes with any one bit and with the length, but not with where they lie", () => {
  const hashes = [];
  for (const length of [...range(14), 255, 2047, 2048]) {
    const bytes = Buffer.alloc(length + 3, 0xff)
      .fill(0, 3)
      .subarray(3);
    hashes.push(quickHashOfBytes(7, bytes));
    expect(quickHashOfBytes(7, Buffer.alloc(length))).toBe(hashes.at(-1));
    for (const bit of range(8 * length)) {
      bytes[bit >> 3] = 1 << (bit & 7);
      hashes.push(quickHashOfBytes(7, bytes));
      bytes[bit >> 3] = 0;
    }
  }

  expect(new Set(hashes).size).toBe(hashes.length);
});
