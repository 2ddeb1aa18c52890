import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { root } from "../stack/processes.ts";

test("parsing a query again and again, as each look at the catalog does, takes little memory", () => {
  const script = `
    const { parseSelect } = await import("./dist/connectors/jdbc/rules/syntax.js");
    await (await import("libpg-query")).loadModule();
    const before = process.memoryUsage().rss;
    for (let count = 0; count < 500; count++) {
      parseSelect({ respell: (text) => text }, "SELECT a, (SELECT max(x) FROM c WHERE c.b = b.id) FROM b JOIN d USING (id)");
    }
    setTimeout(() => console.log((process.resourceUsage().maxRSS * 1024 - before) / 2 ** 20), 1500);`;
  const megabytes = Number(execFileSync(process.execPath, ["--input-type=module", "-e", script], { cwd: root }));

  expect(megabytes).toBeLessThan(40);
});
