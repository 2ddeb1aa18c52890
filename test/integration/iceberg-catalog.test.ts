// pyiceberg's tables in SeaweedFS, through its REST catalog. That asks for no token, so a proxy in front of it does.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { sharedSeaweed } from "../stack/object-stores.ts";
import { createTableBucket } from "../stack/table-bucket.ts";
import { startPythonWriter } from "../stack/table-writers.ts";
import { proxied, s3Connection, storeError } from "../support/buckets.ts";
import { resource, secret, secretKey, uniqueName } from "../support/manifests.ts";
import { jsonReply, startProxy } from "../support/proxy.ts";
import { expectSameRows, openTableSync } from "../support/table-source.ts";

const TABLE = "sales.europe.orders";
let python, bucket, table;

beforeAll(async () => {
  python = startPythonWriter();
  bucket = await createTableBucket(await sharedSeaweed(), uniqueName());
  table = python.iceberg(TABLE, bucket.catalog);
  await table.create({ columns: { id: "long", city: "string", price: "decimal(9,2)" }, partitionBy: ["city"] });
  await table.append({ rows: ["Oslo", "São Paulo/SP", null].map((city, id) => ({ id, city, price: "1.10" })) });
  await table.tag({ name: "first" });
  await table.renameColumn({ name: "price", to: "amount" });
  await table.delete({ where: "id = 0" });
});
afterAll(() => python[Symbol.asyncDispose]());

async function open(settings, source, login = bucket) {
  const catalog = await startProxy(bucket.catalogUrl);
  onTestFinished(() => catalog[Symbol.dispose]());
  const icebergRest = { url: catalog.url, prefix: bucket.bucket, ...settings };
  const connections = [...s3Connection(login), resource("Connection", "rest", { icebergRest })];
  const iceberg = { catalog: "rest", table: TABLE, ...source };
  const sync = await openTableSync({ connections, source: { connection: "lake", iceberg } });
  const setSecret = (value) => (sync.others = [secret("rest", { value })]);
  return Object.assign(sync, { catalog, iceberg, setSecret });
}

test("a table in a nested namespace is mirrored with OAuth2, under the prefix that the catalog gives", async () => {
  const oauth2 = { clientId: "etl", clientSecret: secretKey("rest", "value"), scope: "read all" };
  const sync = await open({ oauth2, prefix: undefined, warehouse: "s3://w/" });
  const [granted, valid] = [[], new Set()];
  sync.catalog.on(
    () => true,
    ({ url, headers, body }, pass) => {
      if (url === "/v1/oauth/tokens") {
        const form = Object.fromEntries(new URLSearchParams(body.toString()));
        if (form.client_secret !== "a&b=c") return jsonReply(401, { error: "invalid_client", form });
        valid.add(`Bearer token-${granted.push(form)}`);
        return jsonReply(200, { access_token: `token-${granted.length}`, token_type: "bearer", expires_in: 3600 });
      }
      if (!valid.has(headers.authorization)) return jsonReply(419, {});
      const { pathname, searchParams } = new URL(url, sync.catalog.url);
      if (pathname === "/v1/config" && searchParams.get("warehouse") === "s3://w/") {
        return jsonReply(200, { defaults: { prefix: "wrong" }, overrides: { prefix: bucket.bucket } });
      }
      return pass({ headers: {} });
    },
  );

  sync.setSecret("wrong-secret");
  const refused = await sync.runToFailure();
  expect(refused.stdout).toContain("AuthenticationFailed");
  expect(refused.stdout + refused.stderr).not.toContain("wrong-secret");

  sync.setSecret("a&b=c");
  expect((await sync.run()).snapshot.id).toBe((await table.describe()).snapshot);
  expectSameRows(await sync.documents(), await table.read());
  expect(granted).toEqual([
    { grant_type: "client_credentials", client_id: "etl", client_secret: "a&b=c", scope: "read all" },
  ]);

  valid.clear();
  await sync.run();
  expect(granted).toHaveLength(2);
});

test("a tag is mirrored with its own columns, with a bearer token, and a missing table is waited for", async () => {
  const sync = await open({ token: secretKey("rest", "value") }, { ref: "first" });
  sync.setSecret("token");
  sync.catalog.on(
    () => true,
    ({ headers }, pass) => (headers.authorization === "Bearer token" ? pass({ headers: {} }) : jsonReply(401, {})),
  );
  await sync.run();
  expectSameRows(
    await sync.documents(),
    ["Oslo", "São Paulo/SP", null].map((city, id) => ({ id, city, price: 1.1 })),
  );

  sync.iceberg.table = "sales.europe.no/such?table";
  expect((await sync.runToFailure()).ready.reason).toBe("TableNotFound");
  expect(sync.catalog.requests.map(({ url }) => url).join()).toContain("/sales%1Feurope/tables/no%2Fsuch%3Ftable?");
});

test.for([
  { "required-row-filter": { type: "eq", term: "city", value: "Oslo" } },
  { "required-column-projections": [{ "field-id": 2, action: "replace-with-null" }] },
])("a table that the catalog restricts with %j is refused, and nothing of it is indexed", async (given) => {
  const sync = await open();
  let restrictions = given;
  sync.catalog.on(
    ({ url }) => url.includes("/tables/"),
    async (_, pass) => jsonReply(200, { ...JSON.parse((await pass()).body), "read-restrictions": restrictions }),
  );
  const { ready } = await sync.runToFailure();
  expect(ready).toMatchObject({ reason: "TableUnsupported", message: expect.stringContaining("read-restrictions") });
  expect(sync.proxy.requests.filter(sync.isBulk)).toEqual([]);

  restrictions = { "required-row-filter": null, "required-column-projections": [] };
  await sync.run();
});

test("a run that waits for an archived file goes on once the table has dropped it", async () => {
  const own = python.iceberg("sales.europe.archived", bucket.catalog);
  await own.create({ columns: { id: "long", year: "string" }, partitionBy: ["year"] });
  await own.append({ rows: ["old", "new"].map((year, id) => ({ id, year })) });
  const store = await proxied(bucket);
  store.on(
    ({ method, url }) => method === "GET" && /year(=|%3D)old\/.*parquet/.test(url),
    () => storeError(403, "InvalidObjectState"),
  );
  const sync = await open({}, { table: "sales.europe.archived" }, store.login);
  expect((await sync.runToFailure()).ready.reason).toBe("FileArchived");

  await own.delete({ where: "year = 'old'" });
  await sync.run();
  expectSameRows(await sync.documents(), await own.read());
});
