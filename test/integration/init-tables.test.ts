import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { sharedAzurite, sharedSeaweed } from "../stack/object-stores.ts";
import { createTableBucket } from "../stack/table-bucket.ts";
import { folderCatalog, startPythonWriter } from "../stack/table-writers.ts";
import { azureAdmin, s3Admin } from "../support/buckets.ts";
import { openInit } from "../support/init.ts";
import { scratchFolder } from "../support/scratch.ts";
import { inFullSuite } from "../support/suite.ts";

let python;
beforeAll(() => void (python = startPythonWriter()));
afterAll(() => python[Symbol.asyncDispose]());

function setVariables(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

const forS3 = ({ url, accessKeyId, secretAccessKey }) => ({
  AWS_ENDPOINT_URL_S3: url,
  AWS_ACCESS_KEY_ID: accessKeyId,
  AWS_SECRET_ACCESS_KEY: secretAccessKey,
  AWS_SESSION_TOKEN: "",
});

test("a folder of tables gives a sync for each, with mappings even for an empty one", async () => {
  const [{ init, attempt, documents }, root] = [openInit(), scratchFolder()];
  const columns = { "order id": "long", region: "string", code: "string", placed: "timestamp" };
  const orders = python.delta(`${root}/db/orders`);
  await orders.create({ columns });
  await orders.append({ rows: [{ "order id": 7, region: "a:b", code: "c" }] });
  await python.iceberg("db.returns", folderCatalog(root)).create({ columns });

  const all = await init(`${root}/db`);
  expect(all.syncOf("orders").source.delta).toEqual({ path: "/orders" });
  expect(all.syncOf("returns").source.iceberg).toEqual({ path: "/returns", guessVersion: true });
  expect(all.mappingsOf("returns")).toMatchObject({ "order id": { type: "long" }, placed: { type: "date" } });
  expect(all.stderr).toContain("orders: the table declares no key");

  await (await init(`${root}/db/orders`, "--key", "order id,region,code")).run();
  expect(Object.keys(await documents("orders"))).toEqual(['[7,"a:b","c"]']);
  expect((await attempt(`${root}/db/orders`, "--key", "id")).stderr).toContain('orders has no column "id"');
});

test("a table in a REST catalog, on S3, takes its id from its identifier fields", async () => {
  const { init, documents, name } = openInit();
  const lake = await createTableBucket(await sharedSeaweed(), name);
  setVariables(forS3(lake));
  const table = python.iceberg("sales.lines", lake.catalog);
  await table.create({ columns: { order: "long", sku: "string", n: "int" }, identifiers: ["order", "sku"] });
  await table.append({ rows: [{ order: 1, sku: "tent", n: 2 }] });

  const made = await init(`s3://${name}`, "--catalog", `${lake.catalogUrl}?prefix=${name}`, "--table", "sales.lines");
  await made.run();

  expect(made.stdout + made.stderr).not.toContain(lake.secretAccessKey);
  expect(await documents("lines")).toEqual({ "1:tent": { order: 1, sku: "tent", n: 2 } });
});

const BUCKETS = {
  async s3() {
    const server = await sharedSeaweed();
    return [await s3Admin(server), `s3://${server.bucket}`, forS3(server)];
  },
  async azure() {
    const { url, account, container, accountKey } = await sharedAzurite();
    const variables = { AZURE_STORAGE_SERVICE_ENDPOINT: url, AZURE_STORAGE_KEY: accountKey };
    return [await azureAdmin(await sharedAzurite()), `abfss://${container}@${account}.dfs.core.windows.net`, variables];
  },
};

test.for(inFullSuite("s3", "azure"))("plain files in a bucket of %s", async (type) => {
  const { init, documents, name } = openInit();
  const [bucket, url, variables] = await BUCKETS[type]();
  setVariables(variables);
  await bucket.put(`/${name}/people/a.csv`, "name,age\nAna,31\n");
  onTestFinished(() => bucket.remove(`/${name}`));

  await (await init(`${url}/${name}/people/`)).run();

  expect(Object.values(await documents("people"))).toEqual([{ name: "Ana", age: 31 }]);
});
