import * as fc from "fast-check";
import { expect, test } from "vitest";
import { groupOf, Regex } from "../../src/transforms/regex/regex.ts";

function groups(source, text, options) {
  const regex = new Regex(source, options);
  const match = regex.find(text);
  return match && regex.names.map((_, group) => groupOf(text, match, group));
}

function spans(source, text) {
  const found = [];
  new Regex(source).forEach(text, (start, end) => found.push([start, end]));
  return found;
}

// A repeated part always takes a character, since dialects differ on a turn that takes none.
const { pattern } = fc.letrec((tie) => ({
  character: fc.constantFrom("a", "b", "ab", "é", "😀", ".", "[ab]", "[^a]", "\\w", "\\pL", " "),
  solid: fc.oneof(
    { maxDepth: 3, depthIdentifier: "pattern" },
    tie("character"),
    tie("character"),
    fc.tuple(tie("solid"), tie("solid")).map(([first, second]) => `(?:${first}|${second})`),
    fc.tuple(tie("pattern"), tie("solid")).map(([first, second]) => `(?:${first}${second})`),
  ),
  part: fc.oneof(
    { maxDepth: 3, depthIdentifier: "pattern" },
    tie("solid"),
    fc
      .tuple(tie("solid"), fc.constantFrom("*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{0,2}?", "{2,}"))
      .map(([body, count]) => body + count),
    fc.constantFrom("^", "$", "\\b"),
    fc.tuple(fc.constantFrom("=", "!", "<=", "<!"), tie("character")).map(([kind, body]) => `(?${kind}${body})`),
  ),
  pattern: fc.array(tie("part"), { minLength: 1, maxLength: 3 }).map((parts) => parts.join("")),
}));
const native = (source) => new RegExp(source.replaceAll("\\pL", "\\p{L}"), "gu");
const text = fc.string({ unit: fc.constantFrom("a", "a", "b", " ", "é", "😀"), maxLength: 12 });
// Uses up the steps that are taken before choices are noted, and matches nothing.
const DETOUR = ["(?:-|-)+\\+|", "-".repeat(14)];

test("finds the matches and the groups that JavaScript's own engine does, before and after choices are noted", async () => {
  const property = fc.property(pattern, pattern, text, fc.boolean(), (first, second, tail, isNoted) => {
    const [detour, head] = isNoted ? DETOUR : ["", ""];
    const [source, line] = [`${detour}(${first})(${second})`, head + tail];
    // V8 can try an empty match between the halves of a character.
    const isWhole = ({ index }) => line.slice(0, index).isWellFormed();
    const expected = [...line.matchAll(native(`(${first})(${second})`))].filter(isWhole);

    expect(spans(source, line)).toEqual(expected.map((match) => [match.index, match.index + match[0].length]));
    expect(groups(source, line)).toEqual(expected[0] && [...expected[0]]);
  });
  await fc.assert(property, { seed: 19, numRuns: 3000 });
});

test.for([
  ["(?>a+)ab", "aaab", undefined],
  ["(?>a|ab)c", "abc ac", ["ac"]],
  ['"[^"]*+"', 'x "y"', ['"y"']],
  ["a++a", "aaa", undefined],
  ["(?=(\\w+))\\w", "abc", ["a", "abc"]],
  ["(?!(a))\\w", "ab", ["b", undefined]],
  ["(?<=ab|c)d", "bd cd", ["d"]],
  ["(a*)*b", "aab", ["aab", ""]],
  ["(?i)straße(?-i)X", "STRAßEx STRAßEX", ["STRAßEX"]],
  ["(?i:É)\\h+", "é0fg", ["é0f"]],
  ["(?x) a \\  b # words\n c", "a bc", ["a bc"]],
  ["(?m)^b$", "a\nb\nc", ["b"]],
  ["^b$", "a\nb\nc", undefined],
  ["(?s)a.b\\Z", "a\nb\n", ["a\nb"]],
  ["(?U)a+", "aaa", ["a"]],
  ["\\Qa.b\\E+", "a.bb", ["a.bb"]],
  ["[[:alpha:][]+[]]", "1a[]", ["a[]"]],
  ["[[[:digit:]]_-]+", "a1_-", ["1_-"]],
  ["[a-z&&[^b]]+", "bacb", ["ac"]],
  ["\\p{Greek}+\\P{L}\\x{41}\\u0042\\103", "aβγ-ABC", ["βγ-ABC"]],
  ["a{,2}{x}", "aaa{x}", ["aa{x}"]],
  ["(?P<a>.)(?<b>.)(?'c'.)(?#note)", "xyz", ["xyz", "x", "y", "z"]],
])("%s in %j", ([source, line, expected]) => {
  expect(groups(source, line)).toEqual(expected);
});

test.for([
  ["(a", "a group has no )"],
  ["a)", "a ) closes no group"],
  ["[a", "a class has no ]"],
  ["[b-a]", "a range runs backwards"],
  ["*a", "nothing to repeat"],
  ["(a)\\1", "back-reference"],
  ["(?<=a+)b", "look-behind must have a bounded length"],
  ["\\p{Klingon}", "no class is called Klingon"],
  ["a{1001}", "at most 1000"],
  ["(((?:){1000}){1000}){1000}", "more than 100000 parts"],
  ["(".repeat(600), "levels deep"],
])("refuses %s", ([source, message]) => {
  expect(() => new Regex(source)).toThrow(message);
});

// Each of these would pass the limit on steps if its time grew faster than its text.
test.for(["^(a+)+$", "(a|a)*b", "(a*)*b", ".*.*.*.*b", ".*?.*?.*?b", "(?:a{1,9}){1,9}b", "(?:(?<!b)a(?!b)|a)+b"])(
  "%s fails in linear time",
  (source) => {
    expect(groups(source, `${"a".repeat(20_000)}!`)).toBeUndefined();
  },
);

test("finds every match in linear time, though each search first runs to the end", () => {
  expect(spans("a*b|a", "a".repeat(20_000))).toHaveLength(20_000);
});

test("blames the record if look-around takes too many steps, and then matches again", () => {
  const regex = new Regex("(?=(a+)+b)");

  expect(() => regex.find("a".repeat(60))).toThrow(
    expect.objectContaining({ blame: "record", message: expect.stringContaining("too many steps") }),
  );
  expect(regex.find("ab")).toBeDefined();
});
