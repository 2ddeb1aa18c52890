import { encode } from "@msgpack/msgpack";
import avro from "avsc";
import * as fc from "fast-check";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { recordOf } from "../../src/connectors/fluentd/chunk.ts";
import { Inbox } from "../../src/connectors/streams/inbox.ts";
import { chunks, sum } from "../../src/core/collections.ts";
import { AvroTypes } from "../../src/formats/avro/schema.ts";
import { ByteReader, Truncated } from "../../src/formats/byte-reader.ts";
import { readValue, valueSplitter } from "../../src/formats/message-pack.ts";

const seeded = { seed: 20_240_331, numRuns: 300 };
const asParsed = (value) => JSON.parse(JSON.stringify(value));

test("MessagePack values are framed and read alike however the stream is cut", async () => {
  const values = fc.array(fc.jsonValue({ stringUnit: "grapheme" }).map(asParsed), { maxLength: 6 });
  const property = fc.property(values, fc.integer({ min: 1, max: 40 }), (sent, size) => {
    const bytes = Buffer.concat(sent.map((value) => encode(value)));
    const pieces = [...chunks(bytes, size)].map((piece) => Buffer.from(piece));
    const split = valueSplitter(() => Infinity);
    const framed = pieces.flatMap((piece) => [...split(piece)]);
    expect(framed.map((value) => asParsed(readValue(new ByteReader(value))))).toEqual(sent);
  });
  await fc.assert(property, seeded);
});

test("maps that are the keys of maps are read to 4 levels, and refused beyond", () => {
  const nested = (keys) => Buffer.from(`${"81".repeat(keys + 1)}a161${"01".repeat(keys + 1)}`, "hex");
  const read = (keys) => readValue(new ByteReader(nested(keys)));

  expect(read(1)).toEqual({ '{"a":1}': 1 });
  expect(Object.values(read(4))).toEqual([1]);
  for (const keys of [5, 60]) expect(() => read(keys)).toThrow("more than 4 levels deep");
});

test("arbitrary bytes are a bad Fluentd entry or bad Avro, and never another error", async () => {
  const node = {
    type: "record",
    name: "Node",
    fields: [
      { name: "next", type: ["null", "Node", { type: "array", items: "null" }, { type: "map", values: "string" }] },
    ],
  };
  const read = new AvroTypes().compile(node);
  const property = fc.property(fc.uint8Array({ maxLength: 40 }), (bytes) => {
    const attempts = [
      () => recordOf(Buffer.of(0x92, 0, 0x81, ...bytes)),
      () => read(new ByteReader(Buffer.from(bytes.map((byte, at) => (at ? byte : byte & 6)))), 0),
    ];
    const errors = attempts.map((attempt) => {
      try {
        return void attempt();
      } catch (error) {
        return error;
      }
    });
    expect(errors.filter((error) => error && error.blame !== "record" && !(error instanceof Truncated))).toEqual([]);
  });
  await fc.assert(property, { ...seeded, numRuns: 5000 });
});

test("Avro that an independent library wrote reads back the same", async () => {
  const fields = {
    flag: "boolean",
    count: "long",
    ratio: "double",
    name: ["null", "string"],
    tags: { type: "array", items: "int" },
  };
  const schema = {
    type: "record",
    name: "Row",
    fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
  };
  const [type, read] = [avro.Type.forSchema(schema), new AvroTypes().compile(schema)];
  const row = fc.record({
    flag: fc.boolean(),
    count: fc.integer({ min: -(2 ** 52), max: 2 ** 52 - 1 }),
    ratio: fc.double({ noNaN: true, noDefaultInfinity: true }),
    name: fc.option(fc.string({ unit: "grapheme" })),
    tags: fc.array(fc.integer()),
  });
  await fc.assert(
    fc.property(
      row,
      (value) => void expect(asParsed(read(new ByteReader(type.toBuffer(value)), 0))).toEqual({ ...value }),
    ),
    seeded,
  );
});

test("an inbox acknowledges each entry once and in order, wherever its attempts fail", async () => {
  const fates = fc.array(fc.constantFrom("stored", "failed", "reply lost"), { maxLength: 12 });
  const property = fc.asyncProperty(
    fc.array(fc.integer({ min: 1, max: 7 }), { maxLength: 20 }),
    fates,
    async (counts, ahead) => {
      const inbox = new Inbox({ maxBytes: 1e6, maxRecords: 10, concurrency: 1, maxWait: 1 });
      const [acknowledged, stored] = [[], { sequence: 0, read: 0 }];
      counts.forEach((count, entry) => inbox.add({ records: { count }, done: () => acknowledged.push(entry) }));

      for (let isOver = false; !isOver;) {
        const reading = {
          sequence: stored.sequence,
          failed: new AbortController().signal,
          ended: AbortSignal.abort("closing"),
        };
        for await (const { parts, resumeAt, acknowledge, closing } of inbox.batches(reading)) {
          const fate = ahead.pop() ?? "stored";
          if (fate !== "failed") {
            Object.assign(stored, {
              sequence: resumeAt.sequence ?? stored.sequence,
              read: stored.read + sum(parts, ({ count }) => count),
            });
          }
          if (fate !== "stored") break;
          await acknowledge([]);
          isOver = closing;
        }
      }

      expect([acknowledged, stored.read]).toEqual([counts.map((_, entry) => entry), sum(counts, Number)]);
    },
  );
  await fc.assert(property, seeded);
});

test("an inbox waits for as many senders as it last answered, and no longer", async () => {
  const inbox = new Inbox({ maxBytes: 1e6, maxRecords: 10, concurrency: 1, maxWait: 3_600_000, countsSenders: true });
  const never = new AbortController().signal;
  const batches = inbox.batches({ sequence: 0, failed: never, ended: never });
  const send = () => inbox.add({ records: { count: 1 } });

  send();
  const first = (await batches.next()).value;
  send();
  send();
  await first.acknowledge([]);
  const next = batches.next();
  await setImmediate();
  send();

  expect([first.parts.length, (await next).value.parts.length]).toEqual([1, 3]);
});
