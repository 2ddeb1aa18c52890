import Ajv from "ajv";
import { globSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { editorSchemas } from "../../scripts/editor-schemas.ts";
import { KINDS } from "../../src/kinds/registry.ts";
import { objectsIn } from "../stack/chart.ts";
import { root } from "../stack/processes.ts";

const ajv = new Ajv({ strict: false, allErrors: true, validateFormats: false, unicodeRegExp: false });
for (const [name, schema] of editorSchemas(KINDS)) ajv.addSchema(schema, name);
const read = (file) => objectsIn(readFileSync(`${root}/${file}`, "utf8"));

function problemsOf(manifest) {
  ajv.validate("tributary.json", manifest);
  return (ajv.errors ?? [])
    .filter(({ keyword }) => keyword !== "if")
    .map((each) => `${each.instancePath} ${each.keyword}`);
}

test("an editor accepts every example, with its Secrets", () => {
  // The one that is left out is a patch, and no whole manifest.
  const manifests = globSync("examples/**/*.yaml", { cwd: root, exclude: ["examples/blog/more/outputs.yaml"] }).flatMap(
    read,
  );

  expect(new Set(manifests.map(({ kind }) => kind)).isSupersetOf(new Set(KINDS.map(({ kind }) => kind)))).toBe(true);
  expect(manifests.flatMap(problemsOf)).toEqual([]);
});

test("an editor marks a misspelt field or kind, a wrong value and a missing field", () => {
  const [sync] = read("examples/blog/sync.yaml");
  const withSource = (change) => ({ ...sync, spec: { ...sync.spec, source: { ...sync.spec.source, ...change } } });

  expect(problemsOf(withSource({ querry: "" }))).toEqual(["/spec/source additionalProperties"]);
  expect(problemsOf(withSource({ interval: "soon" }))).toEqual(["/spec/source/interval pattern"]);
  expect(problemsOf(withSource({ key: undefined }))).toEqual(["/spec/source required"]);
  expect(problemsOf({ ...sync, kind: "JDBCSync" })).toEqual(["/kind enum"]);
});
