import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { timestampDecoder } from "../../src/connectors/jdbc/values.ts";
import { range } from "../../src/core/collections.ts";
import { hashOfBoth, quickHash } from "../../src/core/quick-hash.ts";
import { Spool } from "../../src/core/spool.ts";
import { TextSet } from "../../src/core/text-set.ts";
import { packPage, unpackPage } from "../../src/kinds/jdbc-sync/key-page.ts";

describe("a spool", () => {
  const texts = range(40).map((number) => `${number} ação ${randomBytes(1000).toString("base64")}`);
  const drained = (spool) => range(50).flatMap(() => spool.shift() ?? []);

  test("refuses more at its limit, has room again once it is read, and keeps its order", () => {
    using spool = new Spool(5000);
    expect(texts.findIndex((text) => !spool.push(text))).toBe(4);

    const first = [spool.shift(), spool.shift()];

    expect(texts.slice(4).findIndex((text) => !spool.push(text))).toBe(2);
    expect([...first, ...drained(spool)]).toEqual(texts.slice(0, 6));
  });
});

test("a hash of rows ignores their order, and tells every other difference", () => {
  const hashOf = (rows, seed = 1) => rows.map((row) => quickHash(seed, row)).reduce(hashOfBoth);
  const long = "x".repeat(600);
  const variants = [
    [["a", "b"]],
    [["b", "a"]],
    [["ab", ""]],
    [["ab", null]],
    [["a\0", "b"]],
    [
      ["a", "b"],
      ["a", "b"],
    ],
    [
      ["a", "b"],
      ["c", "d"],
    ],
    [
      ["a", "d"],
      ["c", "b"],
    ],
    [[`${long}1`]],
    [[`${long}2`]],
    ...range(200_000).map((number) => [[String(number % 1000), `${Math.floor(number / 1000)}.00`]]),
  ];

  expect(new Set(variants.map((rows) => hashOf(rows))).size).toBe(variants.length);
  expect(hashOf([["a"], ["b"], ["c"]])).toBe(hashOf([["c"], ["a"], ["b"]]));
  expect(hashOf([["a"]], 2)).not.toBe(hashOf([["a"]]));
});

test("a set of texts keeps them all as it grows, and finds no others", () => {
  const set = new TextSet();
  for (const number of range(20_000)) set.add(String(2 * (number % 10_000)));

  expect(set.size).toBe(10_000);
  expect(range(20_000).filter((number) => set.has(String(number)) !== (number % 2 === 0))).toEqual([]);
});

test("a set of texts forgets those that are deleted, and only those", () => {
  const set = new TextSet();
  for (const number of range(20_000)) {
    set.add(String(number));
    if (number % 2 === 1) {
      expect([set.delete(String(number - 1)), set.delete(String(number - 1))]).toEqual([true, false]);
    }
  }

  expect(set.size).toBe(10_000);
  expect(range(20_000).filter((number) => set.has(String(number)) !== (number % 2 === 1))).toEqual([]);
});

test("a set of texts takes in a larger one that was made like it, without what that has deleted", () => {
  const set = new TextSet();
  const other = new TextSet(set);
  for (const number of range(10)) set.add(String(number));
  for (const number of range(20_000)) other.add(String(number));
  for (const number of [5, 50]) other.delete(String(number));

  set.addAll(other);

  expect([set.size, range(20_001).filter((number) => !set.has(String(number)))]).toEqual([19_999, [50, 20_000]]);
  expect(() => set.addAll(new TextSet())).toThrow("hash differently");
});

test("a page of keys gives back its entries, in either of its forms", () => {
  const lastWrite = { digest: "abcdefghijk", version: 1_798_878_943_000_001, held: "0123" };
  const entries = [
    { keyedBy: "k", name: "1", cells: ["1"], index: "a", id: "1" },
    { keyedBy: "j", name: "x,:y", cells: ["x,", "y"], index: "b", id: "other", routing: "r", lastWrite },
  ];
  const stored = (all) => JSON.parse(JSON.stringify(packPage(all).value));
  const withRows = [...entries, { ...entries[0], lastWrite: { ...lastWrite, rowsDigest: 2 ** 53 - 1 } }];

  expect(unpackPage(stored(withRows))).toEqual(withRows);
  expect(unpackPage(stored(entries.slice(1)))).toEqual(entries.slice(1));
  expect(
    unpackPage([
      ["k", "a", "1", null, null, null],
      ["j", "b", "x,:y", "other", ["x,", "y"], "r", ...Object.values(lastWrite)],
    ]),
  ).toEqual(entries);
});

test.for([
  ["2024-02-03 04:05:06", "2024-02-03T04:05:06Z"],
  ["2024-02-03 04:05:06.100+00", "2024-02-03T04:05:06.100Z"],
  ["2024-02-29 04:05:06.000+01", "2024-02-29T03:05:06.000Z"],
  ["2024-00-03 04:05:06", "2024-00-03 04:05:06"],
])("the timestamp %s is %s", ([text, decoded]) => {
  expect([undefined, "UTC"].map((zone) => timestampDecoder(zone)(text))).toEqual([decoded, decoded]);
});
