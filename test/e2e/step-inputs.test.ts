import { createHmac, hash } from "node:crypto";
import { expect, test } from "vitest";
import { openClusterSync } from "../support/cluster-sync.ts";
import { fileSource } from "../support/file-source.ts";
import { degraded, resource, secret, secretKey } from "../support/manifests.ts";
import { sqlSource } from "../support/sql-source.ts";
import { startWebServer } from "../support/web-server.ts";

const KEY = resource("Connection", "key", { hashKey: { key: secretKey("keys", "key") } });
const hashWith = (key) => createHmac("sha256", key).update("ana").digest("hex");

test("a sync waits for a step's Connection, and its pod then gets the key and the data file", async () => {
  const sync = await openClusterSync(fileSource, "HdfsToEsSync");
  await sync.put("a.json", '{"to":"ana","country":"pt"}');
  await sync.put("countries.csv", "pt,Portugal");
  const transforms = [
    { hash: { fields: ["to"], connection: "key" } },
    { dictionary: { field: "country", file: { connection: "lake", path: `${sync.folder}/countries.csv` } } },
    { dictionary: { field: "country", target: "area", entries: { Portugal: { zone: 1 } } } },
  ];
  await sync.deploy({ source: { path: `${sync.folder}/a.json` }, transforms });
  await sync.says("ReferenceNotFound");

  await sync.apply([secret("keys", { key: "k" }), KEY]);

  await sync.says("Completed");
  expect(await sync.documents()).toEqual([{ to: hashWith("k"), country: "Portugal", area: { zone: 1 } }]);
});

test("a running pod takes up a new key, and status says which data file it uses and when that is stale", async () => {
  const schema = "CREATE TABLE t (n int PRIMARY KEY, who text); INSERT INTO t VALUES (1, 'ana')";
  const sync = await openClusterSync(
    sqlSource("postgres", schema, { query: "SELECT * FROM t", key: ["n"] }),
    "JdbcSync",
  );
  const web = await startWebServer(() => ({ body: "1,one" }));
  const file = { connection: "web", path: "names.csv", refreshInterval: "200ms" };
  const transforms = [
    { hash: { fields: ["who"], connection: "key" } },
    { dictionary: { field: "n", target: "name", file } },
  ];
  const inUse = (body) => [
    { step: "spec.transforms[0].hash" },
    { step: "spec.transforms[1].dictionary", sha256: hash("sha256", body) },
  ];
  await sync.apply([secret("keys", { key: "old" }), KEY, resource("Connection", "web", { http: { url: web.url } })]);
  await sync.deploy({ reconcile: { interval: "1s" }, transforms });
  await sync.says("CaughtUp");
  expect(await sync.documents()).toEqual([{ n: 1, who: hashWith("old"), name: "one" }]);

  web.answer = () => ({ status: 404 });
  await sync.apply([secret("keys", { key: "new" })]);

  // Both are read at once, since a pass that gets no answer from the pod shows neither.
  const shown = () => sync.status().then((status) => [degraded(status)?.reason, status.stepInputs]);
  await expect.poll(shown).toMatchObject(["StaleStepInput", inUse("1,one")]);
  await expect.poll(sync.documents).toEqual([{ n: 1, who: hashWith("new"), name: "one" }]);

  web.answer = () => ({ body: "1,um" });

  await expect.poll(shown).toEqual([undefined, inUse("1,um")]);
});
