// The metadata of Iceberg and Delta tables. Each target damages one file of a real table, and reads the whole table.
import avro from "avsc";
import { gunzipSync, inflateRawSync } from "node:zlib";
import { Fault } from "../../src/core/fault.ts";
import { variantOf } from "../../src/formats/variant.ts";
import { parseVector } from "../../src/tables/shared/deletion-vector.ts";
import { memoryStore, readTable, recorded } from "../support/table-reading.ts";

const ENOUGH_PIECES = 20;
const isRefusal = (error) => error instanceof Fault;

/** The same Avro file with no compression, so that damage reaches its entries. */
function inflated(bytes) {
  const [marker, long] = [bytes.subarray(-16), avro.Type.forSchema("long")];
  let offset = bytes.indexOf(marker) + 16;
  const parts = [Buffer.from(bytes.toString("latin1", 0, offset).replace("\x0edeflate", "\x08null"), "latin1")];
  while (offset < bytes.length) {
    const rows = long.decode(bytes, offset);
    const size = long.decode(bytes, rows.offset);
    const block = inflateRawSync(bytes.subarray(size.offset, size.offset + size.value));
    parts.push(long.toBuffer(rows.value), long.toBuffer(block.length), block, marker);
    offset = size.offset + size.value + 16;
  }
  return Buffer.concat(parts);
}

/** `step` is one of `recorded`. The last of its files that match is the one that is damaged. */
function fileOf({ source, files }, pattern, unpack = (bytes) => bytes) {
  const path = [...files.keys()].sort().findLast((each) => pattern.test(each));
  const parse = (bytes) => readTable(source, { store: memoryStore(new Map(files).set(path, bytes)) }, ENOUGH_PIECES);
  return { samples: [unpack(files.get(path))], parse, isRefusal };
}

function vector() {
  const [, bytes] = [...recorded("large-vectors").delta.files].find(([path]) => path.includes("deletion_vector"));
  return { samples: [bytes.subarray(5, -4)], parse: (given) => parseVector(given, 148_157), isRefusal };
}

/** The names "a" and "b", and then an object of a decimal and of a list of text, a date and null. */
const VARIANT = Buffer.from(
  "0102000102" + "6162" + "02020001000615" + "20026e000000" + "0303000308090968692c0100000000",
  "hex",
);

const [iceberg, delta] = [recorded("iceberg-types").avro, recorded("delta-types")];

export const TABLE_TARGETS = {
  "iceberg-metadata": fileOf(recorded("iceberg-imported").parquet, /metadata\.json/, gunzipSync),
  "iceberg-manifest": fileOf(iceberg, /-m0\.avro/, inflated),
  "iceberg-deletes": fileOf(recorded("iceberg-equality")["an upsert in one partition, in avro"], /-m1\.avro/, inflated),
  "delta-schema": fileOf(delta.types, /0{20}\.json/),
  "delta-commit": fileOf(recorded("delta-log").vectors, /1\.json/),
  "delta-checkpoint": fileOf(delta["partitions in a checkpoint"], /checkpoint\.parquet/),
  "deletion-vector": vector(),
  variant: {
    samples: [VARIANT],
    parse: (bytes) => variantOf({ metadata: bytes.toString("base64", 0, 7), value: bytes.toString("base64", 7) }),
    isRefusal,
  },
};
