import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { readAll } from "../support/memory-files.ts";

const CLEAN = 'city,note\nSão Paulo,"big, busy"\nSantos,port\n';
const ROWS = [
  { city: "São Paulo", note: "big, busy" },
  { city: "Santos", note: "port" },
];
const csv = (content, options) => readAll(content, { delimited: { header: true, ...options } });

test("in a typed table, a comma with no space may be a value's own", async () => {
  expect(await csv("city, people\nSantos, 418,000\nIlhabela,35000\n")).toEqual([
    { city: "Santos", people: "418,000" },
    { city: "Ilhabela", people: "35000" },
  ]);
});

describe("a table as people save it gives the clean result", () => {
  test.for([
    ["semicolons", "city;note\nSão Paulo;big, busy\nSantos;port\n"],
    ["tabs", "city\tnote\nSão Paulo\tbig, busy\nSantos\tport"],
    ["Excel's sep line", "sep=|\r\ncity|note\r\nSão Paulo|big, busy\r\nSantos|port\r\n"],
    ["a BOM and CRLF", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`],
    ["lone CRs", CLEAN.replaceAll("\n", "\r")],
    ["empty rows", `\n${CLEAN.replace("Santos", ",\n\n  \nSantos")},\n`],
    ["a title", `Cities of the coast\n\n${CLEAN}`],
    ["a padded title", "Cities;\n;\ncity;note\nSão Paulo;big, busy\nSantos;port\n"],
    ["a trailing delimiter", CLEAN.replaceAll("\n", ",\n")],
    ["spaces in the header", CLEAN.replace("city,note", " city , note")],
    ["a repeated header", CLEAN.replace("Santos", "city,note\nSantos")],
    ["a space after each comma", 'city, note\nSão Paulo, "big, busy"\nSantos, port\n'],
    ["a space after each comma but before a quote", 'city, note\nSão Paulo,"big, busy"\nSantos, port\n'],
    ["a space after most commas", 'city, note\nSão Paulo, "big, busy"\nSantos,port\n'],
    ["a space after each comma but a trailing one", 'city, note,\nSão Paulo, "big, busy",\nSantos, port,\n'],
    ["spaces, and an overflow column", "city, note\nSão Paulo, big, busy\nSantos, port\n", { overflowColumn: "note" }],
    ["gzip", gzipSync(CLEAN)],
    [
      "another order and case, with named columns",
      'Report,2024\nNOTE,id,City\n"big, busy",1,São Paulo\nport,2,Santos\n',
      { columns: ["city", "note"] },
    ],
    ["a header that was not announced", CLEAN, { header: false, columns: ["city", "note"] }],
    ["windows-1252", Buffer.from(CLEAN, "latin1"), { encoding: "windows-1252" }],
    ["UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le"), { encoding: "utf-16le" }],
    ["a long delimiter", "city::note\nSão Paulo::big, busy\nSantos::port\n", { delimiter: "::" }],
    [
      "a thorn in latin1",
      Buffer.from("cityþnote\nSão Pauloþbig, busy\nSantosþport\n", "latin1"),
      { delimiter: "þ", encoding: "latin1" },
    ],
    ["skipped lines", `a,b,c\nd,e,f\n${CLEAN}`, { skipLines: 2 }],
  ])("with %s", async ([, content, options]) => {
    expect(await csv(content, options)).toEqual(ROWS);
  });
});

test.for([
  ["a;b\n1;2\n", { delimiter: "," }, 'separated by ";", not ","'],
  ["a,b;c\n1,2;3\n", {}, 'could be "," or ";"'],
  ["tags\na;b\nc;d\n", {}, "fewer fields than the rows below"],
  ["Report,2024\na,b,c\n1,2,3\n", {}, "set skipLines"],
  ["a,b,a\n1,2,3\n", {}, "columns 1 and 3 have the same name"],
  ["a,b\n1,2\n", { columns: ["a", "c"] }, "No row at its top names all of a, c. The first lacks c."],
  [Buffer.from("Região,b\n1,2\n", "latin1"), {}, "Declare the file's encoding"],
  [Buffer.from("\uFEFFa,b\n1,2\n", "utf16le"), {}, "encoding: utf-16le"],
  [Buffer.from("PAR1\x15\x04"), {}, "Parquet file"],
  [gzipSync(CLEAN).subarray(0, -3), {}, "truncated or corrupt"],
])("an ambiguous or wrong file is refused with its cause: %s", async ([content, options, cause]) => {
  await expect(csv(content, options)).rejects.toMatchObject({ blame: "file", message: expect.stringContaining(cause) });
});

test.for([
  ["private,private\n1,2\n", {}],
  ["private,1\na,b,c\n1,2,3\n", {}],
  ["private,1\n1,2\n", { columns: ["a", "b"] }],
])("the refusal of a file that lacks its header quotes no record: %j", async ([content, options]) => {
  const refusal = { blame: "file", message: expect.not.stringContaining("private") };
  await expect(csv(content, options)).rejects.toMatchObject(refusal);
});

test.for([
  ['5" nail,x', { a: '5" nail', b: "x" }],
  ['"Yes" he said,x', { a: '"Yes" he said', b: "x" }],
  ['"never closed,x', expect.stringContaining("never closes")],
  ['"a \\"b\\"",x', expect.stringContaining("Set escape")],
  ["1,2,3", expect.stringContaining("3 fields")],
  ["1", expect.stringContaining("1 field ")],
])("the row %s leaves its neighbours alone", async ([row, expected]) => {
  const neighbour = { a: "1", b: "two" };

  expect(await csv(`a,b\n1,two\n${row}\n1,"two"\n1,two\n`)).toEqual([neighbour, expected, neighbour, neighbour]);
});

test("honours a declared escape, no quoting, and an overflow column", async () => {
  expect(await csv('a,b\n"say \\"hi\\" \\\\",x\n', { escape: "\\" })).toEqual([{ a: 'say "hi" \\', b: "x" }]);
  expect(await csv('a,b\n"x,y"\n', { quote: "" })).toEqual([{ a: '"x', b: 'y"' }]);
  expect(await csv("a,b,c\n1,x,y,z,2\n", { overflowColumn: "b" })).toEqual([{ a: "1", b: "x,y,z", c: "2" }]);
});

test("reads doubled quotes under a declared escape too, as Hive does", async () => {
  expect(await csv('a,b\n"say ""hi"",\n\\"you\\"",""\n', { escape: "\\" })).toEqual([{ a: 'say "hi",\n"you"', b: "" }]);
});

test("keeps a column called __proto__, and names one that has no name", async () => {
  expect(JSON.stringify(await csv(",__proto__\n0,x\n"))).toBe('[{"column1":"0","__proto__":"x"}]');
});

test("decodes the characters that windows-1252 adds to latin1", async () => {
  expect(await readAll(Buffer.from([0x80, 0x93, 0x94]), { text: { encoding: "windows-1252" } })).toEqual([
    { message: "€“”" },
  ]);
});
