import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { root } from "../stack/processes.ts";
import { cli } from "../support/cli.ts";

// The live table's folder declares the index of "weblogs" again, with more in it.
test.for(["weblogs", "weblogs/live"])("every example is valid, with %s", async (weblogs) => {
  const parts = [
    "",
    "applogs",
    "blog",
    "blog/more/events.yaml",
    "folder",
    "news",
    "news/feed",
    "shop",
    "shop/clicks",
    "shop/orders",
    weblogs,
  ];
  const { exitCode, stderr } = await cli(["validate", ...parts.flatMap((part) => ["-f", `examples/${part}`])]);

  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: "" });
});

test("the blog's sync is valid with its outputs", async () => {
  const [sync, patch] = ["sync.yaml", "more/outputs.yaml"].map((file) =>
    parse(readFileSync(`${root}/examples/blog/${file}`, "utf8")),
  );

  expect((await cli(["validate"], [{ ...sync, spec: { ...sync.spec, ...patch.spec } }])).stdout).toContain("is valid");
});
