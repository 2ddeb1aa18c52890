import { readFileSync } from "node:fs";
import { sharedSeaweed } from "../stack/object-stores.ts";
import { root } from "../stack/processes.ts";
import { createTableBucket } from "../stack/table-bucket.ts";

/** Writes the sample data of examples/shop/orders to an Iceberg table, in a new bucket with a REST catalog. */
export async function createOrders(python, bucket) {
  const { rows, ...definition } = JSON.parse(readFileSync(`${root}/examples/shop/orders/data/orders.json`, "utf8"));
  const lake = await createTableBucket(await sharedSeaweed(), bucket);
  const table = python.iceberg("sales.orders", lake.catalog);
  await table.create(definition);
  await table.append({ rows });
  return { lake, table, rows };
}
