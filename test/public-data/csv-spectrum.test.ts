// Max Ogden's csv-spectrum (BSD-2-Clause), each file beside its right answer.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readAll } from "../support/memory-files.ts";

const folder = `${process.env.PUBLIC_DATA}/csv`;

test.for(readdirSync(folder).filter((name) => name.endsWith(".csv")))("%s", async (name) => {
  const expected = JSON.parse(readFileSync(`${folder}/${name.replace(".csv", ".json")}`, "utf8"));

  expect(await readAll(readFileSync(`${folder}/${name}`), { delimited: { header: true } })).toEqual(expected);
});
