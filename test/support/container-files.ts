// Parquet, ORC and Avro files from writers that share no code with the product's readers.
import avro from "avsc";
import { parquetWriteBuffer } from "hyparquet-writer";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { readFileSync } from "node:fs";
import { crc32, deflateRawSync, zstdCompressSync } from "node:zlib";
import { chunks } from "../../src/core/collections.ts";

export const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url));

/** A row of the `types` fixtures, as JSON text. */
export function typesRow(
  n,
  times = ["2024-07-01T01:30:00.123456Z", "1960-01-01T00:00:00.500Z", "1000-01-01T00:00:00Z"],
) {
  return JSON.stringify({
    n,
    outlier: n % 97 === 0 ? JSON.rawJSON(String(2n ** 63n - 1n - BigInt(n))) : (n % 50) - 20,
    patched: n % 89 === 0 ? 1_000_000 + n : ((n * 7) % 50) - 20,
    falling: -n * n,
    flag: n % 5 === 0 ? null : n % 2 === 0,
    ratio: JSON.rawJSON(`${n}.1`),
    exact: JSON.rawJSON("12345678901234567890123456789.123456789"),
    price: JSON.rawJSON(`${n}.00`),
    text: `日本🌊${n % 3}`,
    bytes: "aGk=",
    day: n % 2 === 0 ? "2024-02-29" : "1000-01-01",
    time: times[n % 3],
    lists: n % 4 === 0 ? null : [[n, null], [1], null].slice(0, n % 4),
    nested: { ["__proto__"]: { a: n, b: ["x", "y"] }, none: null },
  });
}

export function parquetFile(records, rowGroupSize = 100, options = {}) {
  const column = (name, type) => ({ name, type, data: records.map((record) => record[name]) });
  const columnData = [column("n", "INT32"), column("text", "STRING")];
  return Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize, ...options }));
}

const MARKER = Buffer.from("0123456789abcdef");
const long = avro.Type.forSchema("long");
export const avroRecord = (fields) => ({
  type: "record",
  name: "r",
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});
const NUMBERED = avroRecord({ n: "int", text: "string" });

const AVRO_CODECS = {
  null: (bytes) => bytes,
  deflate: deflateRawSync,
  zstandard: zstdCompressSync,
  snappy(bytes) {
    const checksum = Buffer.alloc(4);
    checksum.writeUInt32BE(crc32(bytes));
    return Buffer.concat([snappyCompress(bytes), checksum]);
  },
};

export function avroHeader(schema = NUMBERED, codec = "null", marks = {}) {
  const metadata = { "avro.schema": JSON.stringify(schema), "avro.codec": codec, ...marks };
  const map = avro.Type.forSchema({ type: "map", values: "string" });
  return Buffer.concat([Buffer.from("Obj\x01"), map.toBuffer(metadata), MARKER]);
}

export const avroBlock = (count, bytes, size = bytes.length) =>
  Buffer.concat([long.toBuffer(count), long.toBuffer(size), bytes, MARKER]);

export function avroBlocks(records, perBlock = 100, codec = "null") {
  const type = avro.Type.forSchema(NUMBERED);
  const blockOf = (own) =>
    avroBlock(own.length, AVRO_CODECS[codec](Buffer.concat(own.map((record) => type.toBuffer(record)))));
  return Buffer.concat([...chunks(records, perBlock)].map(blockOf));
}

export const avroFile = (records, perBlock, codec) =>
  Buffer.concat([avroHeader(NUMBERED, codec), avroBlocks(records, perBlock, codec)]);
