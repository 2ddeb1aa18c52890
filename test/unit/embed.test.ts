import { describe, expect, test } from "vitest";
import { transforms } from "../../src/api/transforms.ts";
import { retryAfter, vectorsIn } from "../../src/connectors/web/embeddings-reply.ts";
import { range } from "../../src/core/collections.ts";
import { allInStage } from "../../src/engine/stage.ts";
import { embeddedFields } from "../../src/transforms/embedded-fields.ts";
import { inputOf } from "../../src/transforms/inputs.ts";
import { passagesOf } from "../../src/transforms/passages.ts";
import { compileTransforms } from "../../src/transforms/transforms.ts";
import { seededRandom } from "../support/random.ts";

const EMBED = { connection: "models", model: "m", text: "doc.text", target: "v" };
const cut = (text, size, overlap = 0) => [...passagesOf(text, { size, overlap })];

describe("passages", () => {
  test.each([
    ["a paragraph", "One two three four.\n\nFive. Six seven eight", ["One two three four.", "Five. Six seven eight"]],
    ["a sentence", 'He said "no, not now." It was 3.5 kg', ['He said "no, not now."', "It was 3.5 kg"]],
    ["a word", "alpha beta gamma delta epsilon zeta", ["alpha beta gamma delta", "epsilon zeta"]],
    [
      "a Chinese sentence",
      "这是一顶很轻的帐篷，适合两个人使用。它有两根支架，很容易搭起来。",
      ["这是一顶很轻的帐篷，适合两个人使用。", "它有两根支架，很容易搭起来。"],
    ],
    ["a Hindi sentence", "यह तम्बू बहुत हल्का है। इसे लगाना आसान है।", ["यह तम्बू बहुत हल्का है।", "इसे लगाना आसान है।"]],
    ["a Thai word", "ฉันชอบกินข้าวผัดกับไข่ดาวมากที่สุด", ["ฉันชอบกินข้าวผัดกับไข่ดาวมาก", "ที่สุด"]],
    ["a whole emoji", "👨‍👩‍👧".repeat(5), ["👨‍👩‍👧".repeat(3), "👨‍👩‍👧".repeat(2)]],
  ])("end after %s", (_, text, passages) => expect(cut(text, 29)).toEqual(passages));

  test("overlap by whole words", () => {
    expect(cut("alpha beta gamma delta epsilon zeta", 24, 8)).toEqual(["alpha beta gamma delta", "delta epsilon zeta"]);
  });

  test.each(range(40))("lose nothing, split no character and keep to their size (seed %i)", (seed) => {
    const { below, pick } = seededRandom("passages", seed);
    const between = range(1 + below(4)).map(() =>
      pick(["", "", " ", ". ", "\n\n", "。", ", ", " ".repeat(70), "\u0301"]),
    );
    // Each letter comes once, so that a passage has one place in the text.
    const letters = range(below(600)).map((n) => String.fromCodePoint(pick([0x4e00, 0x2_0000]) + n));
    const text = letters.map((letter) => letter + pick(between)).join("");
    const size = 20 + below(100);
    const overlap = pick([0, below(size >> 1), size >> 1]);

    const passages = cut(text, size, overlap);

    for (const passage of passages) {
      expect(passage).toSatisfy((each) => each && each.length <= size && each.isWellFormed() && text.includes(each));
    }
    const found = passages.join("").match(/\p{Script=Han}/gu) ?? [];
    expect(overlap ? [...new Set(found)] : found).toEqual(letters);
    expect(passages.length).toBeLessThanOrEqual(1 + (5 * text.length) / size);
  });
});

describe("the text", () => {
  /** What the step asks for, or its fault. */
  async function textsOf(embed, doc) {
    const asked = [];
    const ask = async (texts) =>
      texts.map(({ text }) => (asked.push(text), { result: { numbers: () => [1] }, bytes: 0 }));
    const content = { batchSize: 9, concurrency: 1, cached: () => undefined, countUses: () => undefined, ask };
    const [step] = transforms.parse([{ embed: { ...EMBED, ...embed } }]);
    const transform = compileTransforms([inputOf(step, 0).carrying({ content })]);
    const [result] = await allInStage([doc], (each) => transform({ ...each }, () => ({})));
    return result.reason ?? asked;
  }

  test.each([
    ["doc.text", {}, []],
    ["doc.a.b", { a: null }, []],
    ['"passage: " + doc.text', { text: null }, []],
    [
      "[doc.title, doc.body, doc.tags, doc.year]",
      { title: "A", tags: ["b", null, "c"], year: 2020 },
      ["A\nb\nc\n2020"],
    ],
    ['has(doc.body) ? doc.body : doc.title + "!"', { title: "A" }, ["A!"]],
    ['doc.?body.orValue("none")', {}, ["none"]],
    ['doc.title + "\\n" + doc.body', { title: "A", body: null }, "ExpressionFailed"],
    ["doc.text", { text: { a: 1 } }, "ExpressionFailed"],
    ["doc.text", { text: "a\ud800" }, ["a\ufffd"]],
  ])("of %s in %j is %j", async (text, doc, wanted) => expect(await textsOf({ text }, doc)).toEqual(wanted));

  test("is refused before any call if it makes too many passages", async () => {
    expect(await textsOf({ passages: { size: 20 } }, { text: "word ".repeat(20_000) })).toBe("TextRefused");
  });
});

test("a vector is followed through later steps, and may not lose the name of its model", () => {
  const fieldsAfter = (...steps) => embeddedFields(transforms.parse([{ embed: EMBED }, ...steps]));

  expect(fieldsAfter({ rename: { v: "ml.v" } }, { keep: ["ml", "v_meta"] })).toMatchObject([
    { name: "ml.v", meta: "v_meta" },
  ]);
  expect(fieldsAfter({ remove: ["v"] })).toBeUndefined();
  expect(() => fieldsAfter({ keep: ["v"] })).toThrow('drops "v_meta"');
});

describe("a reply", () => {
  const read = (data) => vectorsIn(Buffer.from(`{"data":${data}}`), 2);

  test.each([
    ['[{"index":1,"embedding":[2]},{"index":0,"embedding":"AACAPw=="}]', [[1], [2]]],
    ['[{"index":1,"embedding":[2]},{"embedding":[1]}]', [[1], [2]]],
    [
      '[{"embedding":[NaN, 1]},{"embedding":[null, -Infinity]}]',
      [
        [NaN, 1],
        [NaN, NaN],
      ],
    ],
  ])("%s is read", (data, vectors) => expect(read(data).map((vector) => [...vector])).toEqual(vectors));

  test.each([
    '[{"index":1,"embedding":[1]},{"index":2,"embedding":[1]}]',
    '[{"embedding":"AACA"},{"embedding":"AACA"}]',
    '[{"embedding":"AA<>CAPw=="},{"embedding":[1]}]',
    '[{"embedding":[[1]]},{"embedding":[[1]]}]',
    '[{"embedding":[]},{"embedding":[]}]',
    "[null,7]",
    "[",
  ])("%s is refused", (data) => expect(read(data)).toBeTypeOf("string"));

  test.each([
    [{ "retry-after": "2" }, 2000],
    [{ "retry-after": "2", "retry-after-ms": "1500" }, 1500],
    [{ "retry-after": "Thu, 01 Jan 1970 00:00:07 GMT" }, 7000],
    [{ "retry-after": "999999" }, 3_600_000],
    [{ "retry-after": "soon" }, undefined],
    [{}, undefined],
  ])("with %j asks for a wait of %s ms", (headers, wait) => expect(retryAfter(headers, 0)).toBe(wait));
});
