import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { openClusterSync } from "../support/cluster-sync.ts";
import { fileSource } from "../support/file-source.ts";
import { resource, secret, secretKey } from "../support/manifests.ts";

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

  await sync.apply([
    secret("keys", { key: "k" }),
    resource("Connection", "key", { hashKey: { key: secretKey("keys", "key") } }),
  ]);

  await sync.says("Completed");
  const to = createHmac("sha256", "k").update("ana").digest("hex");
  expect(await sync.documents()).toEqual([{ to, country: "Portugal", area: { zone: 1 } }]);
});
