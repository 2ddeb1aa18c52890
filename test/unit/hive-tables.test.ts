// What the metastore's description of a table means.
import { expect, test } from "vitest";
import { hdfsAddress } from "../../src/connectors/hdfs/address.ts";
import { hiveLocator, registeredFileSystem } from "../../src/tables/hive/cluster.ts";
import { formatOf, HIVE_TEXT } from "../../src/tables/hive/serdes.ts";
import { readAll } from "../support/memory-files.ts";

const columns = [
  { name: "city", type: "string" },
  { name: "scores", type: "map<string,int>" },
];
const textFormat = (serdeParameters) => formatOf({ ...HIVE_TEXT, columns, serdeParameters }, {});
const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(typeof part === "number" ? [part] : part)));

test.for([
  ["-2", 0xfe],
  ["þ", 0xfe],
  ["-", 0x2d],
  ["9", 0x09],
  ["+124", 0x7c],
  ["254", 0x32],
])("field.delim=%s is the byte that Hive means", async ([delimiter, byte]) => {
  const format = textFormat({ "field.delim": delimiter });

  expect(await readAll(bytes("São þ", byte, "é\x031"), format)).toEqual([{ city: "São þ", scores: { é: 1 } }]);
});

test("every delimiter can be a byte, and a value that is not UTF-8 is still a dead letter", async () => {
  const format = textFormat({
    ...{ "field.delim": "-2", "collection.delim": "-3", "mapkey.delim": "-4", "escape.delim": "-5" },
    "serialization.null.format": "∅",
  });

  expect(await readAll(bytes("a-", 0xfb, "nb", 0xfe, "x", 0xfc, "-1", 0xfd, "y", 0xfc, "∅\n", 0xe9), format)).toEqual([
    { city: "a-\nb", scores: { x: -1, y: null } },
    expect.stringContaining("not valid UTF-8"),
  ]);
});

test("Hive text may end its lines in CR, and is refused if it plainly has another delimiter", async () => {
  expect(await readAll("Faro\rBraga\r", textFormat({}))).toEqual(
    ["Faro", "Braga"].map((city) => ({ city, scores: null })),
  );
  await expect(readAll("Faro,a\nBraga,b\n", textFormat({}))).rejects.toThrow(
    String.raw`separated by ",", not "\u0001"`,
  );
});

const lake = { name: "lake", namenodes: ["http://nn1.example.com:9870", "http://nn2.example.com:9870"] };
const check = (fileSystems, rpcAddress, fileSystem) => () =>
  fileSystems.map(hiveLocator({ table: "t", fileSystem }, "hdfs://home/warehouse", hdfsAddress(lake, rpcAddress)));

test.for([
  [["hdfs://Prod", "hdfs://nn2:8020", "webhdfs://nn1.example.com:9870"], "prod"],
  [["hdfs://nn1", "hdfs://nn1.example.com:8020"], "10.0.0.1:8020"],
  [["viewfs://all", "hdfs://prod"], "prod", "viewfs://all"],
  [["hdfs://home"], undefined],
  [["hdfs://away"], undefined, "hdfs://away"],
  [[], "prod"],
])("files on %j belong to the cluster that calls itself %s", (names) => {
  expect(check(...names)).not.toThrow();
});

test.for([
  [["hdfs://prod", "hdfs://backup"], "prod", 'hdfs://backup, but Connection "lake" is hdfs://prod.'],
  [["hdfs://nn1:8021"], "nn1:8020", 'hdfs://nn1:8021, but Connection "lake" is hdfs://nn1:8020.'],
  [["hdfs://nn1.example.org"], "prod", "hdfs://nn1.example.org, but"],
  [["hdfs://away"], undefined, 'hdfs://away, but Connection "lake" is taken to be hdfs://home.'],
])("files on %j are refused by the cluster that calls itself %s", ([fileSystems, rpcAddress, message]) => {
  expect(check(fileSystems, rpcAddress)).toThrow(message);
});

test("an export is not registered on its database's cluster if its files are on another", () => {
  expect(registeredFileSystem({ table: "t" }, "hdfs://prod/warehouse", hdfsAddress(lake, "prod"))).toBe("hdfs://prod");
  expect(() => registeredFileSystem({ table: "t" }, "hdfs://home/warehouse", hdfsAddress(lake, "prod"))).toThrow(
    /is on hdfs:..home, but .* is hdfs:..prod/,
  );
});
