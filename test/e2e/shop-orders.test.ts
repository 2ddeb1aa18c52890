import { expect, onTestFinished, test } from "vitest";
import { root } from "../stack/processes.ts";
import { startPythonWriter } from "../stack/table-writers.ts";
import { s3Connection } from "../support/buckets.ts";
import { openNamespace } from "../support/cluster.ts";
import { resource, searchConnection } from "../support/manifests.ts";
import { createOrders } from "../support/shop-orders.ts";

const INDEX = "shop-orders";

test("examples/shop/orders, applied unchanged, mirrors an Iceberg table on S3", async () => {
  await using python = startPythonWriter();
  const namespace = await openNamespace();
  const { lake, table, rows } = await createOrders(python, namespace.name);
  await namespace.search.deleteIndices(INDEX);
  onTestFinished(() =>
    namespace.kubectl("delete", "tributary", "--all").then(() => namespace.search.deleteIndices(INDEX)),
  );

  const [keys, { spec }] = s3Connection(lake);
  await namespace.kubectl("apply", "-f", `${root}/examples/shop/orders`);
  await namespace.apply([
    ...searchConnection(namespace.server),
    keys,
    resource("Connection", "warehouse", spec),
    resource("Connection", "catalog", { icebergRest: { url: lake.catalogUrl, prefix: lake.bucket } }),
  ]);
  const loaded = await namespace.reaches("HdfsToEsSync", "WaitingForSchedule", "orders");
  expect(loaded).toMatchObject({
    snapshot: { id: (await table.describe()).snapshot },
    nextRunTime: expect.any(String),
  });
  const first = await namespace.search.byId(INDEX);
  expect(Object.keys(first)).toEqual(["1001", "1002", "1003", "1004"]);
  expect(first[1001]).toEqual({ ...rows[0], email: undefined, total: 189 });

  await table.overwrite({ rows: [{ ...rows[2], status: "shipped" }], where: "order_id = 1003" });
  await table.delete({ where: "order_id = 1004" });
  const patch = { spec: { requests: { trigger: { token: "now" } } } };
  await namespace.kubectl("patch", "h2es", "orders", "--type=merge", "-p", JSON.stringify(patch));

  const { snapshot } = await table.describe();
  await expect.poll(() => namespace.kubectl("get", "h2es", "orders", "-o=wide")).toContain(` ${snapshot} `);
  const { run, pendingSnapshot } = await namespace.reaches("HdfsToEsSync", "WaitingForSchedule", "orders");
  expect([run.counters.read, pendingSnapshot]).toEqual([1, undefined]);
  expect(await namespace.search.byId(INDEX)).toEqual({
    1001: first[1001],
    1002: first[1002],
    1003: { ...first[1003], status: "shipped" },
  });
});
