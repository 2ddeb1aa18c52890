import { expect, test } from "vitest";
import { parseDocument } from "yaml";
import { errorIn, PARSE_OPTIONS } from "../../src/cli/yaml-errors.ts";

test.each([
  ["a: 1\nb: 2\na: 3", "DUPLICATE_KEY"],
  ['{"a": [{"b": 1, "b": 2}]}', "DUPLICATE_KEY"],
  ["a: {b: 1}\nb: {b: 1}", undefined],
  ["1: a\n'1': b", undefined],
  ["a: &a {x: 1}\nb: &b {y: 1}\nc:\n  <<: *a\n  <<: *b\n  x: 2", undefined],
  ["a: 1\n\tb: 2", "TAB_AS_INDENT"],
])("%j has the error that the parser's own check finds", (text, code) => {
  const found = errorIn(parseDocument(text, { version: "1.1", ...PARSE_OPTIONS }));
  const [expected] = parseDocument(text, { version: "1.1" }).errors;

  expect([found?.code, found?.pos[0]]).toEqual([code, expected?.pos[0]]);
});
