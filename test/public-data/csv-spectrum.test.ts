// Max Ogden's csv-spectrum (BSD-2-Clause), each file beside its right answer.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readAll } from "../support/memory-files.ts";

const folder = `${process.env.PUBLIC_DATA}/csv`;

test.for(readdirSync(folder).filter((name) => name.endsWith(".csv")))("%s", async (name) => {
  const expected = JSON.parse(readFileSync(`${folder}/${name.replace(".csv", ".json")}`, "utf8"));

  // A checkout can turn the line ends that these files are named for into LF.
  const content = readFileSync(`${folder}/${name}`, "utf8").replace(/\r?\n/g, name.includes("crlf") ? "\r\n" : "\n");

  expect(await readAll(content, { delimited: { header: true } })).toEqual(expected);
});
