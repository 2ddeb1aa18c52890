// The code that handles bytes by hand, against JSON.parse.
import * as fc from "fast-check";
import { isUtf8 } from "node:buffer";
import { expect, test } from "vitest";
import { numberedIds } from "../../src/core/records.ts";
import { BulkBody } from "../../src/elasticsearch/bulk-body.ts";
import { isJsonObject } from "../../src/formats/json-syntax.ts";

const SEEDED = { seed: 20_240_331, numRuns: 5000 };

function parsesAsObject(bytes) {
  try {
    return isUtf8(bytes) && JSON.parse(bytes) && bytes.toString().trimStart().startsWith("{");
  } catch {
    return false;
  }
}

test("the syntax check agrees with JSON.parse, on objects and on damaged ones", async () => {
  const damage = fc.array(
    fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom("", "\\u00e9", "\xff", ...'{}[]":,\\ \t\r\0-+.0e1Eutn')),
    { maxLength: 2 },
  );
  const property = fc.property(fc.json({ maxDepth: 3, stringUnit: "binary" }), damage, (value, edits) => {
    const characters = [...Buffer.from(`{"a":${value},"b":-1.5e+3}`).toString("latin1")];
    for (const [place, removed, inserted] of edits) characters.splice(place % characters.length, removed, inserted);
    const bytes = Buffer.from(characters.join(""), "latin1");

    expect(isJsonObject(bytes)).toBe(parsesAsObject(bytes));
  });
  await fc.assert(property, SEEDED);
});

test("numbered ids are spelled in full, in any order", async () => {
  const idOf = numberedIds("key-", 7);
  const property = fc.property(fc.oneof(fc.nat(3000), fc.maxSafeNat()), (number) => {
    expect(idOf(number)).toBe(`key-${String(number).padStart(7, "0")}`);
  });
  await fc.assert(property, SEEDED);
});

test("every id and version reads back from a bulk body that is used again", async () => {
  const item = fc.record({
    id: fc.oneof(fc.string(), fc.string({ unit: "binary" })),
    version: fc.oneof(fc.maxSafeNat(), fc.integer({ min: 999_990, max: 1_000_200 })),
  });
  const property = fc.property(fc.array(item), fc.array(item, { minLength: 1 }), (earlier, items) => {
    const body = new BulkBody(1);
    for (const request of [earlier, items]) {
      body.clear();
      for (const each of request) body.add({ ...each, action: "index", index: "i", source: '{"é":1}' });
    }

    const lines = body
      .bytesOf(body.items)
      .toString()
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(lines).toEqual(
      items.flatMap(({ id, version }) => [{ index: { _id: id, version, version_type: "external_gte" } }, { é: 1 }]),
    );
  });
  await fc.assert(property, { ...SEEDED, numRuns: 1000 });
});
