import { expect, test } from "vitest";
import { sqlSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

test("pages by an unsigned key in the upper half of its range", async () => {
  const schema = "CREATE TABLE t (id bigint unsigned PRIMARY KEY)";
  const sync = await openSync(sqlSource("mysql", schema, { query: "SELECT id FROM t", key: ["id"] }));
  const ids = Array.from({ length: 9 }, (_, n) => String(2n ** 64n - 9n + BigInt(n)));
  await sync.sql(`INSERT INTO t VALUES (${ids.join("), (")})`);
  // The stack's build of Elasticsearch has no unsigned_long, and a long cannot hold these.
  await sync.search.call("PUT", `/${sync.name}`, { mappings: { properties: { id: { type: "keyword" } } } });
  sync.spec = { batch: { maxRecords: 2 } };

  expect((await sync.run()).counters).toMatchObject({ read: 9, written: 9 });
  expect(Object.keys(await sync.search.byId(sync.name)).sort()).toEqual(ids);
});
