// Hive's text format, its folders, and the codecs of whole files.
import { deflateSync, gzipSync, zstdCompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { parseHiveType } from "../../src/formats/hive/types.ts";
import { avroFile, fixture, typesRow } from "../support/container-files.ts";
import { jsonLines, numbered } from "../support/manifests.ts";
import { decoded, readAll, readTexts, recordsOf, storedFile } from "../support/memory-files.ts";

const columnsOf = (types) => Object.entries(types).map(([name, type]) => ({ name, type }));
const hiveText = (types, options) => ({ hiveText: { columns: columnsOf(types), ...options } });

test("every value that Hive's own SerDe wrote is exact", async () => {
  const format = hiveText({
    n: "int",
    outlier: "bigint",
    patched: "BIGINT",
    falling: "bigint",
    flag: "boolean",
    ratio: "float",
    exact: "decimal(38, 9)",
    price: "decimal(10,2)",
    text: "varchar(9)",
    bytes: "binary",
    day: "date",
    time: "timestamp",
    lists: "array<array<bigint>>",
    nested: "map<string, struct<a:bigint,`b`:array<string>>>",
  });

  expect(await readTexts(fixture("types.deflate"), { path: "/t/000000_0.deflate", format })).toEqual(
    range(300).map((n) => typesRow(n)),
  );
});

test.for([
  ["x\t1\ty,z\tk:1,j", { a: "x", b: 1, c: ["y", "z"], d: { k: 1, j: null } }],
  ["\t\t\t", { a: "", b: null, c: [], d: {} }],
  ["\\N\t\\N\t\\N,\\\\N\t\\N", { a: null, b: null, c: [null, "\\N"], d: null }],
  ["a\\\tb\\nc\\\\\t+07\ty\\,z\tk\\::1", { a: "a\tb\nc\\", b: 7, c: ["y,z"], d: { "k:": 1 } }],
  ["older", { a: "older", b: null, c: null, d: null }],
  ["x\t1.5", 'Column "b" holds "1.5", which is no int.'],
  ["x\t1\t\t\tsurplus", "The row has 5 fields, but its type has 4."],
])("the line %j is read with the declared delimiters", async ([line, expected]) => {
  const options = { fieldDelimiter: "\t", collectionDelimiter: ",", mapKeyDelimiter: ":", escape: "\\", skipLines: 1 };
  const format = hiveText({ a: undefined, b: "int", c: "array<string>", d: "map<string,int>" }, options);

  expect(await readAll(`\uFEFFheader\r\n${line}\r\n\r\n`, format)).toEqual([expected]);
});

test.for(["", "array<int", "map<int>", "struct<int>", "int int", "interval", `${"array<".repeat(30)}int`])(
  "%j is refused as a type",
  (text) => expect(() => parseHiveType(text, "here")).toThrow(/^here: .* is not a Hive type/),
);

const PATH = "/t/d=2020%2F01/N=7/none=__HIVE_DEFAULT_PARTITION__/x=y.json";
const [ONE] = numbered(1);

test("folders are columns unasked only for the formats of Hive tables", async () => {
  const read = async (content, source) => JSON.parse(await readTexts(content, { path: PATH, ...source }));
  const found = { d: "2020/01", N: "7", none: null };

  expect(await read(jsonLines([ONE]))).toEqual(ONE);
  expect(await read(avroFile([ONE]))).toEqual({ ...ONE, ...found });
  expect(await read("kept", { format: hiveText({ d: "string" }) })).toEqual({ ...found, d: "kept" });
  expect(await read(avroFile([ONE]), { partitionColumns: [] })).toEqual(ONE);
  expect(await read(jsonLines([ONE]), { partitionColumns: columnsOf({ n: "int", none: "date" }) })).toEqual({
    ...ONE,
    n: 7,
    none: null,
  });
  await expect(read("{}", { partitionColumns: columnsOf({ d: "date" }) })).rejects.toThrow(
    /"2020\/01", which is no date/,
  );
  await expect(read("{}", { partitionColumns: columnsOf({ x: "string" }) })).rejects.toThrow(/in no folder "x=/);
});

const compressed = (extension) =>
  extension === "zst" ? zstdCompressSync(jsonLines(numbered(500))) : fixture(`lines.json.${extension}`);

test.for(["zst", "bz2", "snappy", "lz4"])(
  "%s is known by its content, concatenated too, and never read in part",
  async (extension) => {
    const whole = compressed(extension);

    expect(await readAll(Buffer.concat([whole, whole]), {}, 100)).toEqual([...numbered(500), ...numbered(500)]);
    for (const length of [20, whole.length >> 1, whole.length - 5, whole.length - 1]) {
      await expect(readTexts(whole.subarray(0, length), { path: `/a.${extension}` })).rejects.toMatchObject({
        blame: "file",
        message: expect.stringContaining("truncated or corrupt"),
      });
    }
  },
);

test.for([
  ["gz", gzipSync],
  ["zst", zstdCompressSync],
  ["deflate", deflateSync],
])("nothing but padding is left unread at the end of a .%s file", async ([extension, compress]) => {
  const [stream, padding] = [compress('{"n":1}\n'), Buffer.alloc(9)];
  const read = async (parts, chunkSize) => {
    const file = { ...storedFile(Buffer.concat(parts), chunkSize), path: `/a.${extension}` };
    return (await recordsOf(file)).flatMap((records) => decoded(records));
  };
  const refusal = { blame: "file", message: expect.stringContaining("truncated or corrupt") };

  for (const chunkSize of [1, 2, 3, 7, stream.length, 1000]) {
    expect(await read([stream, padding], chunkSize)).toEqual([{ n: 1 }]);
    await expect(read([stream, padding, stream], chunkSize)).rejects.toMatchObject(refusal);
    await expect(read([stream, Buffer.from('{"n":2}\n')], chunkSize)).rejects.toMatchObject(refusal);
    const twice = read([stream, stream], chunkSize);
    if (extension === "deflate") await expect(twice).rejects.toMatchObject(refusal);
    else expect(await twice).toEqual([{ n: 1 }, { n: 1 }]);
  }
});

test("a file that expands or declares past the limits is refused", async () => {
  const bomb = Buffer.concat(Array(80).fill(zstdCompressSync(Buffer.alloc(2 ** 20, "x"))));

  await expect(readAll(bomb, {})).rejects.toThrow(/past the limit of 2000 times/);
  await expect(readTexts(Buffer.from("7fffffff0000000100", "hex"), { path: "/a.lz4" })).rejects.toThrow(
    /block of 2.0GiB, past the limit/,
  );
});
