// Each reader and writer on records of odd shapes, in this process. A cost is given as a multiple of that of JSON.parse
// and JSON.stringify on the same records, so one that grows faster than its input stands out at the larger size.
import avro from "avsc";
import { mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import protobuf from "protobufjs";
import { chunks, range } from "../src/core/collections.ts";
import { loadBuilt } from "../test/support/builds.ts";
import { avroBlock, avroHeader } from "../test/support/container-files.ts";
import { storedFile } from "../test/support/memory-files.ts";
import { builds, RECORDS } from "./measure.ts";
import { writeRows } from "./peers/duckdb.ts";
import { scattered } from "./sink-runs.ts";

const INPUT_BYTES = 3 * RECORDS;
const CUTS = { splitSize: Infinity, maxBytes: 2 ** 21, maxRecords: 20_000 };

const fraction = (n) => (Math.floor(scattered(n) * 1e6) + 0.5) / 1000;
const words = (n, count, stem = "word") =>
  range(count)
    .map((word) => `${stem}${(n * 31 + word) % 997}`)
    .join(" ");
const nested = (n, depth) => ({ level: depth, name: `n${n}`, ...(depth > 1 && { inner: nested(n, depth - 1) }) });
const fields = (count, valueOf) => Object.fromEntries(range(count).map((field) => [`field_${field}`, valueOf(field)]));

/** The nth record, at a scale of 1 or 10. */
export const SHAPES = {
  Wide: (n, scale) => fields(150 * scale, (field) => [n + field, words(n + field, 1), fraction(n + field)][field % 3]),
  Long: (n, scale) => ({ text: `${words(n, 2000 * scale)}\n"quoted"` }),
  Numeric: (n, scale) => ({ values: range(300 * scale).map((item) => fraction(n * 3000 + item)) }),
  "Non-ASCII": (n, scale) => fields(8, (field) => words(n + field, 3 * scale, "données日本語🌊")),
  Nested: (n, scale) => nested(n, 3 * scale),
  Skewed: (n, scale) => ({ tags: range(n % 500 === 0 ? 5000 * scale : 1).map((item) => words(n + item, 1)) }),
};

/** In the form of an export's columns. */
function typeOf(value) {
  if (Array.isArray(value)) return { kind: "array", of: typeOf(value[0]) };
  if (typeof value !== "object") {
    return { kind: value.length ? "string" : Number.isInteger(value) ? "bigint" : "double" };
  }
  return { kind: "struct", fields: Object.entries(value).map(([name, item]) => ({ name, type: typeOf(item) })) };
}

function avroSchema({ kind, of, fields }, depth = 0) {
  if (kind !== "struct") return of ? { type: "array", items: avroSchema(of) } : kind.replace("bigint", "long");
  const members = fields.map(({ name, type }) => ({ name, type: avroSchema(type, depth + 1) }));
  return { type: "record", name: `level${depth}`, fields: members };
}

function protoMessages({ fields }, depth = 0) {
  const nameOf = ({ kind, of }) =>
    of ? `repeated ${nameOf(of)}` : kind.replace("bigint", "int64").replace("struct", `Level${depth + 1}`);
  const inner = fields.find(({ type }) => type.fields);
  const members = fields.map(({ name, type }, place) => `${nameOf(type)} ${name} = ${place + 1};`).join(" ");
  return `message Level${depth} { ${members} } ${inner ? protoMessages(inner.type, depth + 1) : ""}`;
}

const built = (file) => loadBuilt(`${builds.current}/dist`, file);

/** Makes each record's change, as a load does. */
function loading(content, format, transforms = []) {
  const toChange = built("engine/addressing.js").compileChanges(transforms, { index: "i" });
  const stored = storedFile(content);
  const options = { format: built("api/format.js").format.parse(format) };
  return async () => {
    const file = await built("formats/record-file.js").openRecordFile(stored, options);
    for await (const piece of file.pieces({ offset: 0 }, { from: 0, to: Infinity }, CUTS)) {
      const read = piece.records(String);
      const records = (await toChange.split?.(read)) ?? read;
      for (let record = 0; record < records.count; record++) toChange(records, record, 0);
      read.releaseEarlier?.();
    }
  };
}

function decodingMessages(format, schema, messages) {
  const { decode } = built(`connectors/kafka/registry/${format}.js`).compile(schema, [], "ISO8601");
  return () => messages.forEach((message) => JSON.stringify(decode(message).value));
}

function exporting(format, { lines, type }) {
  const [{ rowOf }, { parseRecordJson }] = [built("formats/writing/fit.js"), built("core/json.js")];
  const columns = type.fields.map(({ name, type }) => ({
    name,
    from: name,
    type: format.delimited && (type.of ?? type.fields) ? { kind: "text" } : type,
  }));
  return async () => {
    const encoder = await built("formats/writing/open-encoder.js").openEncoder({ format }, columns);
    for (const line of lines) encoder.add(rowOf(parseRecordJson(line), columns, false));
    await encoder.flush();
  };
}

/** Each gives the work to be timed. */
const PATHS = {
  "JSON lines": ({ lines }) => loading(lines.join("\n"), { jsonLines: {} }),
  "JSON lines, with a step": ({ lines }) => loading(lines.join("\n"), { jsonLines: {} }, [{ remove: ["id"] }]),
  "A JSON array": ({ lines }) => loading(`[${lines}]`, { jsonLines: {} }),
  "Delimited text": ({ fileOf }) => loading(fileOf("csv"), { delimited: { header: true, delimiter: "," } }),
  "Multi-line text": ({ lines }) =>
    loading(lines.join("\n").replace(/(.{80,}?[ ,])/g, "$1\n\t"), { text: { multiline: { pattern: "^\\s" } } }),
  "split, 20 to a record": ({ lines }) =>
    loading(Array.from(chunks(lines, 20), (some) => `{"id":1,"items":[${some}]}`).join("\n"), { jsonLines: {} }, [
      { split: { field: "items", target: "." } },
    ]),
  Parquet: ({ fileOf }) => loading(fileOf("parquet"), {}),
  ORC: ({ fileOf }) => loading(fileOf("orc"), {}),
  "Avro files"({ type, inAvro }) {
    const blocks = Array.from(chunks(inAvro, 100), (some) => avroBlock(some.length, Buffer.concat(some)));
    return loading(Buffer.concat([avroHeader(avroSchema(type)), ...blocks]), {});
  },
  "Avro messages": ({ type, inAvro }) => decodingMessages("avro", JSON.stringify(avroSchema(type)), inAvro),
  "Protobuf messages"({ type, records }) {
    const schema = `syntax = "proto3"; ${protoMessages(type)}`;
    const writer = protobuf.parse(schema, { keepCase: true }).root.lookupType("Level0");
    const messages = records.map((record) => Buffer.concat([Buffer.of(0), writer.encode(record).finish()]));
    return decodingMessages("protobuf", schema, messages);
  },
  "JSON Schema messages": ({ lines }) =>
    decodingMessages(
      "json-schema",
      '{"type":"object"}',
      lines.map((line) => Buffer.from(line)),
    ),
  "Parquet export": (input) => exporting({ parquet: {} }, input),
  "Delimited export": (input) => exporting({ delimited: { delimiter: "," } }, input),
};

async function inputOf(recordOf, folder) {
  const [records, lines] = [[], []];
  for (let bytes = 0; bytes < INPUT_BYTES; bytes += Buffer.byteLength(lines.at(-1))) {
    records.push({ id: records.length, ...recordOf(records.length) });
    lines.push(JSON.stringify(records.at(-1)));
  }
  writeFileSync(`${folder}/rows.json`, lines.join("\n"));
  const query = `FROM read_json('${folder}/rows.json', map_inference_threshold = -1)`;
  await writeRows(query, ...["csv", "parquet", "orc"].map((format) => `${folder}/rows.${format}`));
  const type = typeOf(records[0]);
  const writer = avro.Type.forSchema(avroSchema(type));
  const fileOf = (format) => readFileSync(`${folder}/rows.${format}`);
  return { records, lines, type, fileOf, inAvro: records.map((record) => writer.toBuffer(record)) };
}

/** The least of a few rounds, since the first also compiles the code. */
async function cpuOf(work, rounds) {
  let least = Infinity;
  for (let round = 0; round <= rounds; round++) {
    const before = process.cpuUsage();
    await work();
    const { user, system } = process.cpuUsage(before);
    least = Math.min(least, user + system);
  }
  return least;
}

/** `ODD_INPUTS` is a pattern that picks some of the paths. */
export async function oddInputs(_stack, _front, rounds) {
  using folder = mkdtempDisposableSync(`${tmpdir()}/tributary-bench-`);
  const paths = Object.entries(PATHS).filter(([name]) => new RegExp(process.env.ODD_INPUTS ?? "").test(name));
  const costs = new Map(paths.map(([name]) => [name, []]));
  for (const shape of Object.values(SHAPES)) {
    for (const scale of [1, 10]) {
      const input = await inputOf((n) => shape(n, scale), folder.path);
      const bytes = input.lines.map((line) => Buffer.from(line));
      const plain = await cpuOf(() => bytes.forEach((line) => JSON.stringify(JSON.parse(line.toString()))), rounds + 2);
      for (const [name, prepare] of paths) {
        costs.get(name).push(((await cpuOf(prepare(input), rounds)) / plain).toFixed(1));
      }
    }
  }
  console.log("CPU as a multiple of JSON.parse and JSON.stringify; then the same for records ten times as large:\n");
  console.log(`| | ${Object.keys(SHAPES).join(" | ")} |\n|${"---|".repeat(Object.keys(SHAPES).length + 1)}`);
  for (const [name, ratios] of costs) {
    console.log(`| ${name} | ${Array.from(chunks(ratios, 2), (pair) => pair.join("; ")).join(" | ")} |`);
  }
}
