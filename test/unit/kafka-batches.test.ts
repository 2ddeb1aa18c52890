import { expect, test } from "vitest";
import { TARGETS } from "../fuzz/targets.ts";

const { samples, repair, parse } = TARGETS.kafka;
const UNREADABLE = expect.objectContaining({ reason: "BatchUnreadable" });

test.for([-100, 0, 20])("a batch that gives its length as %i is named as unreadable", (length) => {
  const batch = Buffer.from(samples[0]);
  batch.writeInt32BE(length, 8);

  expect(() => parse(batch)).toThrow(UNREADABLE);
});

test("so is a control batch whose key is too short for a marker", () => {
  const batch = Buffer.from(samples[0]);
  batch.writeInt16BE(0x30, 21);

  expect(() => parse(repair(batch))).toThrow(UNREADABLE);
});
