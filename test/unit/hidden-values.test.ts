// What a dead letter holds of a record that a hash or mask step applies to, and what a replay then makes of it.
import { expect, test } from "vitest";
import { invalidRecord } from "../../src/core/fault.ts";
import { DeadLetterContents } from "../../src/state/dead-letter-content.ts";
import { isOutdated } from "../../src/state/hidden-values.ts";
import { resuming } from "../../src/transforms/hiding.ts";
import { compileSplits, firstAfterSplits, withItem } from "../../src/transforms/split.ts";
import { compileTransforms } from "../../src/transforms/transforms.ts";
import { stepsWith } from "../support/steps.ts";

const SECRET = "ana@example.com";
const hash = (...fields) => ({ hash: { fields, connection: "key" } });
const grok = (pattern) => ({ grok: { field: "line", patterns: [pattern] } });
const SPLIT = { split: { field: "l", target: "." } };
const NUMBER = { convert: { n: "integer" } };

function documentsOf(steps, json, meta = {}) {
  const first = firstAfterSplits(steps);
  const rest = compileTransforms(steps.slice(first), first);
  return compileSplits(steps)(
    () => JSON.parse(json),
    () => meta,
  ).map(({ result, item }) => {
    if (result instanceof Error) throw result;
    return rest(result, () => withItem(meta, item));
  });
}

/** A record that passes the steps is taken to be rejected by the index. */
async function deadLetterOf(given, document, meta = {}) {
  const [transforms, json] = [await stepsWith(given, { key: "k" }), JSON.stringify(document)];
  let fault = invalidRecord("The index rejects it.");
  try {
    documentsOf(transforms, json);
  } catch (error) {
    fault = error;
  }
  const records = {
    count: 1,
    id: () => "1",
    place: () => "1",
    meta: () => meta,
    raw: () => Buffer.from(json),
    json: () => json,
  };
  const content = new DeadLetterContents({ transforms, target: {}, outputs: [] }).of({ records, record: 0, fault });
  const kept = content.raw?.toString() ?? content.decoded;
  return { ...content, transforms, json, kept, text: JSON.stringify([kept, content.message, content.position]) };
}

test.for([
  ["a field", "raw", [hash("to")], { to: SECRET }],
  ["a mask", "raw", [{ mask: { fields: ["to"], keepLast: 4 } }], { to: SECRET }],
  ["part of a text", "raw", [{ mask: { fields: ["t"], pattern: "\\S+@\\S+" } }], { t: `mail ${SECRET} now` }],
  ["two steps on one field", "raw", [{ mask: { fields: ["to"], keepFirst: 2 } }, hash("to")], { to: SECRET }],
  ["lists and dotted keys", "raw", [hash("a.to")], { "a.to": SECRET, a: [{ to: [SECRET] }] }],
  [
    "a renamed field",
    "raw",
    [{ lowercaseNames: {} }, { rename: { user: "u" } }, hash("u.to")],
    { User: { to: SECRET } },
  ],
  ["a key that lost its dots", "raw", [{ dedot: {} }, hash("a_to")], { "a.to": SECRET }],
  ["JSON text", "raw", [{ parseJson: { field: "b", target: "." } }, hash("to")], { b: JSON.stringify({ to: SECRET }) }],
  ["a pair", "raw", [{ kv: { field: "line" } }, hash("to"), { remove: ["line"] }], { line: `a=1 to=${SECRET}` }],
  ["each piece", "raw", [SPLIT, hash("to")], { l: [{ to: SECRET }, { to: "b" }] }],
  [
    "an id that is spelled like its neighbours",
    "raw",
    [SPLIT, hash("to")],
    { l: [{ to: SECRET }, { to: 7, n: 7, sku: "A7" }] },
  ],
  ["a piece that meta.item picks", "raw", [SPLIT, { ...hash("to"), when: "has(meta.item)" }], { l: [{ to: SECRET }] }],
  [
    "a piece of a piece",
    "raw",
    [SPLIT, { split: { field: "to" } }, { ...hash("to"), when: 'meta.item == "0.1"' }],
    { l: [{ to: ["b", SECRET] }] },
  ],
  ["a copy", "raw", [{ set: { id: "doc.to" } }, hash("id"), { remove: ["to"] }], { to: SECRET }],
  ["a value that a step reads", "decoded", [{ set: { at: 'doc.to.split("@")[1]' } }, hash("to")], { to: SECRET }],
  ["a value that a step changes", "decoded", [{ set: { to: "doc.to.upper()" } }, hash("to")], { to: SECRET }],
  ["a capture", "decoded", [grok("%{EMAILADDRESS:to}"), hash("to"), { remove: ["line"] }], { line: `to ${SECRET}` }],
])("%s is hidden, in %s, and a replay makes the same document", async ([, field, steps, document]) => {
  const deadLetter = await deadLetterOf(steps, document, { key: `k-${SECRET}`, headers: { to: SECRET, n: "1" } });
  const { transforms, json, kept, position } = deadLetter;

  expect(deadLetter.text.toLowerCase()).not.toContain(SECRET);
  expect(deadLetter).toMatchObject({ isWhole: true, withheld: true, [field]: expect.anything() });
  expect(documentsOf(resuming(transforms), kept, position)).toEqual(documentsOf(transforms, json));
  expect(isOutdated(position, [...transforms, NUMBER])).toBe(false);
  expect(isOutdated(position, [NUMBER, ...transforms])).toBe(field === "decoded");
});

test("a record that fails before its hash is hashed once, by the mended steps", async () => {
  const { text, kept, json, position, message, transforms } = await deadLetterOf([NUMBER, hash("to")], {
    n: "x",
    to: SECRET,
  });
  const mended = transforms.slice(1);

  expect(text).not.toContain(SECRET);
  expect(message).toContain('"x" is not an integer');
  expect(documentsOf(resuming(mended), kept, position)).toEqual(documentsOf(mended, json));
});

test.for([
  [
    "the step that finds it fails",
    [grok("^%{INT} %{NOTSPACE:to}"), hash("to"), { remove: ["line"] }],
    { line: `to ${SECRET}` },
  ],
  ["its JSON is broken", [{ parseJson: { field: "b" } }, hash("b.to")], { b: `{"to":"${SECRET}` }],
  ["a step fails on it", [{ convert: { to: "integer" } }, hash("to")], { to: SECRET }],
  ["an expression's error names it", [{ set: { a: '{"b": 1}[doc.to]' } }, hash("to")], { to: SECRET }],
  ["its list is only text", [SPLIT, hash("to")], { l: JSON.stringify([{ to: SECRET }]) }],
  ["its rename fails", [{ rename: { to: "n.to" } }, hash("n.to")], { to: SECRET }],
  [
    "its mask's pattern takes too long",
    [{ mask: { fields: ["to"], pattern: "(?=(a+)+b)" } }],
    { to: "a".repeat(60) + SECRET },
  ],
  ["its condition fails", [{ ...hash("to"), when: "doc.missing" }], { to: SECRET }],
  [
    "its condition rests on a failed step",
    [{ set: { a: "doc.missing" } }, { ...hash("to"), when: "has(doc.a)" }],
    { to: SECRET },
  ],
])("leaves a value out, and cannot be replayed, if %s", async ([, steps, document]) => {
  const { text, kept, isWhole } = await deadLetterOf(steps, { n: 1, ...document });

  expect(text).not.toContain(SECRET);
  expect([kept, isWhole]).toEqual(['{"n":1}', false]);
});

test.for([
  ["only a copy is hashed", [{ set: { id: "doc.to" } }, hash("id")]],
  ["the condition does not hold", [{ ...hash("to"), when: "doc.n == 2" }]],
  ["the field is missing", [{ set: { a: "doc.missing" } }, { ...hash("cc"), when: "has(doc.cc)" }]],
])("keeps the record whole if %s", async ([, steps]) => {
  const { kept, json, withheld } = await deadLetterOf(steps, { n: 1, to: SECRET });

  expect([kept, withheld]).toEqual([json, undefined]);
});

test.for([
  [[{ dedot: {} }, { remove: ["l.a_to"] }], { l: { "a.to": SECRET, "a.b": 1 } }],
  [[{ split: { field: "l", target: "item" } }, { remove: ["item.to"] }], { l: [{ to: SECRET, n: 1 }] }],
  [[SPLIT, { keep: ["n"] }], { l: [{ to: SECRET, n: 1 }] }],
  [[SPLIT, { remove: ["to"], when: "has(meta.item)" }], { l: [{ to: SECRET, n: 1 }] }],
  [[{ split: { field: "t" } }, { kv: { field: "t" } }, { remove: ["t", "to"] }], { t: "a=1\nb=2", to: SECRET }],
  [[{ dictionary: { field: "a", entries: {}, default: "doc.b" } }, { keep: ["a"] }], { a: 1, b: 2, to: SECRET }],
])("%j leaves out what it drops, and keeps what it reads", async ([steps, document]) => {
  const { text, kept, json, isWhole, transforms } = await deadLetterOf(steps, document);

  expect([text.includes(SECRET), isWhole]).toEqual([false, true]);
  expect(documentsOf(transforms, kept)).toEqual(documentsOf(transforms, json));
});
