// The cheap part of test/release: what the package says of itself.
import { globSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { output } from "../stack/output.ts";
import { local, root } from "../stack/processes.ts";

const read = (path) => readFileSync(`${root}/${path}`, "utf8");
const manifest = JSON.parse(read("package.json"));

test("the built code imports nothing that only the checkout has", () => {
  const imports = globSync("dist/**/*.js", { cwd: root }).flatMap((file) =>
    [...read(file).matchAll(/(?:^(?:import|export) .*from |import\()"(?!node:)((?:@[\w-]+\/)?\w[\w-]*)/gm)].map(
      ([, name]) => name,
    ),
  );

  expect(imports).toEqual(expect.arrayContaining(["zod", "@kubernetes/client-node"]));
  expect(imports.filter((name) => !manifest.dependencies[name])).toEqual([]);
});

test("the lock file names no registry, and agrees with the package and the chart", () => {
  const { packages } = JSON.parse(read("package-lock.json"));
  const { version, bin, dependencies, devDependencies } = manifest;

  expect(Object.values(packages).filter(({ resolved }) => resolved)).toEqual([]);
  expect(packages[""]).toMatchObject({ version, bin, dependencies, devDependencies });
  expect(parse(read("charts/tributary/Chart.yaml")).appVersion).toBe(version);
});

test("the release workflow passes actionlint", async () => {
  expect(await output([local("actionlint/bin/actionlint"), ".github/workflows/release.yaml"], { cwd: root })).toBe("");
});
