import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

/** The npm packages that a fresh process loads when it imports these modules. */
function packagesLoadedBy(...modules) {
  const script = `
    const names = new Set();
    (await import("node:module")).registerHooks({
      load(url, context, next) {
        names.add(/.*node_modules\\/((@[^/]+\\/)?[^/]+)/.exec(url)?.[1]);
        return next(url, context);
      },
    });
    for (const path of ${JSON.stringify(modules)}) await import(path);
    names.add(process.moduleLoadList.join().match(/undici/)?.[0]);
    console.log(JSON.stringify([...names].filter(Boolean)));`;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" }));
}

test("the registry of connectors loads no library but zod", () => {
  expect(packagesLoadedBy("./dist/connectors/registry.js")).toEqual(["zod"]);
});

test("a load of files starts without the logger, the progress bars, CEL or Node's WebSocket client", () => {
  const modules = ["cli/run", "kinds/file-sync/reconcile", "kinds/file-sync/worker"];
  const loaded = packagesLoadedBy(...modules.map((name) => `./dist/${name}.js`));

  expect(loaded.filter((name) => /pino|cli-progress|cel-js|undici/.test(name))).toEqual([]);
  expect(packagesLoadedBy("node:http")).toEqual(["undici"]);
});

test("a stream's worker loads no client library until it opens its source and outputs", () => {
  const clients = ["@platformatic/kafka", "amqplib", "nodemailer", "feedsmith", "@msgpack/msgpack", "pg", "mysql2"];
  const loaded = packagesLoadedBy("./dist/kinds/stream-ingest/worker.js");

  expect(loaded.filter((name) => clients.includes(name))).toEqual([]);
});
