// Seeded properties of splitting, framing and resuming.
import { parse } from "csv-parse/sync";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { frames, lineFraming } from "../../src/formats/framing.ts";
import { decoded, readAll, recordsOf, storedFile } from "../support/memory-files.ts";
import { playRun } from "../support/split-run.ts";

const SEEDED = { seed: 20_240_331, numRuns: 300 };
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 12 });
const newline = fc.constantFrom("\n", "\r\n");

const csvFile = fc
  .tuple(
    fc.array(fc.tuple(textOf("a", "é", "🌊", '"', ",", "\n", "\r\n"), textOf("b", '"', "\n")), { maxLength: 30 }),
    newline,
  )
  .map(([rows, end]) => {
    const cell = (value) => (/[",\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);
    return ["n,x,y", ...rows.map((row, n) => [String(n), ...row].map(cell).join(","))].join(end);
  });
const CSV = { delimited: { header: true, delimiter: "," } };

const logFile = fc.record({
  content: fc.array(textOf("a", "日", " ", "\\", "\n", "\n", "\r\n")).map((parts) => parts.join("")),
  format: fc
    .record({
      pattern: fc.constantFrom("^ ", "^a", String.raw`\\$`),
      negate: fc.boolean(),
      what: fc.constantFrom("Previous", "Next"),
      maxLines: fc.constantFrom(undefined, 3),
    })
    .map((multiline) => ({ text: { multiline } })),
});

const FILES = fc.oneof(
  logFile,
  fc.record({
    content: fc.array(textOf("a", "日", "🌊", " ", "\n", "\r\n")).map((parts) => parts.join("")),
    format: fc.constant({ text: {} }),
  }),
  fc.record({ content: csvFile, format: fc.constant(CSV) }),
  // Broken quoting too: every reader must still agree on where the rows are.
  fc.record({
    content: fc.array(textOf("a", '"', ",", "\n")).map((parts) => parts.join("")),
    format: fc.constant({ delimited: { delimiter: ",", columns: ["x", "y"] } }),
  }),
);
const WAYS = fc.record({
  splitSize: fc.integer({ min: 1, max: 64 }),
  pods: fc.integer({ min: 1, max: 5 }),
  maxRecords: fc.integer({ min: 1, max: 9 }),
  chunkSize: fc.integer({ min: 1, max: 50 }),
});

test("however a file is split, shared and resumed, each record is read once, under ids that sort in order", async () => {
  const property = fc.asyncProperty(FILES, WAYS, async ({ content, format }, ways) => {
    const written = await playRun(new Map(), new Map(), Buffer.from(content), format, ways);

    expect(written.map(([, document]) => document)).toEqual(await readAll(content, format));
    const ids = written.map(([id]) => id);
    expect(ids).toEqual([...new Set(ids)].sort());
  });
  await fc.assert(property, SEEDED);
});

test("however often a run is divided anew, each record is counted once, under the same id", async () => {
  const replans = fc.array(fc.record({ pods: fc.integer({ min: 1, max: 4 }), batches: fc.nat(4) }), { maxLength: 3 });
  const property = fc.asyncProperty(FILES, WAYS, replans, async ({ content, format }, ways, replans) => {
    const [bytes, index] = [Buffer.from(content), new Map()];
    const straight = await playRun(new Map(), new Map(), bytes, format, ways);

    const counted = await playRun(new Map(), index, bytes, format, { ...ways, replans });

    expect(counted).toHaveLength(straight.length);
    expect(index).toEqual(new Map(straight));
  });
  await fc.assert(property, SEEDED);
});

test("wherever an append cuts a file, the index ends as if the file had been read whole", async () => {
  const property = fc.asyncProperty(
    FILES,
    WAYS,
    fc.array(fc.nat(), { maxLength: 3 }),
    async ({ content, format }, ways, cuts) => {
      const bytes = Buffer.from(content);
      const [ledger, index] = [new Map(), new Map()];
      const headerLength = format === CSV ? "n,x,y".length : 0;
      const lengths = cuts
        .map((cut) => Math.max(headerLength, cut % (bytes.length + 1)))
        .sort((first, second) => first - second);
      for (const length of [...lengths, bytes.length]) {
        await playRun(ledger, index, bytes.subarray(0, length), format, ways);
      }

      expect(index).toEqual(new Map(await playRun(new Map(), new Map(), bytes, format, ways)));
    },
  );
  await fc.assert(property, SEEDED);
});

test("well-formed CSV reads as an independent parser reads it", async () => {
  const property = fc.asyncProperty(csvFile, async (content) => {
    expect(await readAll(content, CSV)).toEqual(parse(content, { columns: true }));
  });
  await fc.assert(property, SEEDED);
});

test("lines are joined as a reader that takes them one by one would join them", async () => {
  const property = fc.asyncProperty(logFile, async ({ content, format }) => {
    const { pattern, negate, what, maxLines } = format.text.multiline;
    const isJoined = (line) => new RegExp(pattern).test(line) !== negate;
    const records = [];
    for (const line of content.split(/\r?\n/).filter(Boolean)) {
      const last = records.at(-1);
      if (last && last.length !== maxLines && isJoined(what === "Next" ? last.at(-1) : line)) last.push(line);
      else records.push([line]);
    }
    const messages = records.map((lines) => lines.join("\n")).filter((message) => message.trim());

    expect(await readAll(content, format)).toEqual(messages.map((message) => ({ message })));
  });
  await fc.assert(property, SEEDED);
});

test.for([
  ["Previous", "^ ", "head\n", ` ${"x".repeat(999)}\n`, ""],
  ["Next", ",$", "", `${"x".repeat(999)},\n`, "tail\n"],
])(
  "under %s, joined lines past the limit are one bad record, and their neighbours stay",
  async ([what, pattern, head, line, tail]) => {
    const format = { text: { multiline: { pattern, what } } };
    const lengthsIn = async (content, chunkSize) =>
      (await recordsOf(storedFile(content, chunkSize), { format }))
        .flatMap((records) => decoded(records))
        .map(({ message }) => message?.length);

    // One ends just past the limit, and one far past it.
    for (const [lines, chunkSize] of [
      [16_762, 65_536],
      [40_000, 99_991],
    ]) {
      expect(await lengthsIn(`ab\n${head}${line.repeat(lines)}${tail}abc`, chunkSize)).toEqual([2, undefined, 3]);
    }
    expect(await lengthsIn(`ab\n${"y".repeat(17 * 2 ** 20)}\nabc\n`)).toEqual([2, undefined, 3]);
  },
);

test("records and quoted newlines survive the seams between windows", async () => {
  const rows = Array.from({ length: 9000 }, (_, n) => ({
    n: String(n),
    text: `"line"\r\n`.repeat(n === 4000 ? 90_000 : n % 31),
  }));
  const content = `n,text\r\n${rows.map(({ n, text }) => `${n},"${text.replaceAll('"', '""')}"\r\n`).join("")}`;

  for (const chunkSize of [997, 65_536, 262_145]) expect(await readAll(content, CSV, chunkSize)).toEqual(rows);
});

test("records that release the earlier ones' memory leave their own and the later ones' whole", async () => {
  const lines = Array.from({ length: 60_000 }, (_, n) =>
    n === 30_000 ? "x".repeat(17 * 2 ** 20) : `line ${n} of the file`,
  );
  const parts = await recordsOf(storedFile(lines.join("\n")), { format: { text: {} } });

  const read = parts.flatMap((records) => (records.releaseEarlier(), decoded(records)));

  expect(read.map(({ message }) => message)).toEqual(lines.with(30_000, undefined));
  expect(() => parts[0].raw(0)).toThrow(/detached/);
});

test("a line of 400 MiB is passed over, with only its beginning handed on", async () => {
  const mebibyte = Buffer.alloc(2 ** 20, "x");
  async function* chunks() {
    for (let count = 0; count < 400; count++) yield mebibyte;
    yield Buffer.from("\nnext\n");
  }
  const cuts = { splitSize: Infinity, maxBytes: Infinity, maxRecords: 10 };

  const [huge, next] = await Array.fromAsync(frames(chunks(), { offset: 0, midLine: false }, lineFraming(10), cuts));

  expect(huge).toMatchObject({ oversize: true, next: 400 * 2 ** 20 + 1 });
  expect(huge.bytes).toHaveLength(4096);
  expect(next.bytes.toString()).toBe("next\n");
});
