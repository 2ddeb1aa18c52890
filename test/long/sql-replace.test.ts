// A JdbcSync under `mode: Replace`, and the edits that enter and leave that mode.
import { expect, test } from "vitest";
import { resource } from "../support/manifests.ts";
import { sqlSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

async function openItems(capture = "Poll") {
  const schema = "CREATE TABLE items (n int PRIMARY KEY); INSERT INTO items VALUES (1), (2), (3), (4)";
  const source = { query: "SELECT n FROM items", key: ["n"], capture, ...(capture === "Log" && { keepSlot: true }) };
  const sync = await openSync(sqlSource("postgres", schema, source));
  const { manifests, name, search } = sync;
  return Object.assign(sync, {
    manifests() {
      const all = manifests();
      Object.assign(all.at(-1).spec.target, { connection: undefined, index: undefined, indexRef: name });
      return [resource("EsIndex", name, { connection: "search" }), ...all];
    },
    numbers: async (index = name) => (await search.hits(index)).map(({ _source }) => _source.n).sort(),
    aliases: async () =>
      Object.values(await search.call("GET", `/${name}-0*/_alias`)).map(({ aliases }) => Object.keys(aliases).join()),
  });
}

const REPLACE = { target: { mode: "Replace" } };

test("a row that goes while the mode is taken off is still deleted", async () => {
  const sync = await openItems();
  sync.spec = REPLACE;
  await sync.run();
  await sync.sql("DELETE FROM items WHERE n = 2");
  sync.spec = {};

  await sync.run();

  expect(await sync.numbers()).toEqual([1, 3, 4]);
  expect((await sync.aliases()).join()).not.toContain("writer");
});

test.for(["Poll", "Log"])(
  "an edit that is taken back leaves the old index right, and no other (%s)",
  async (capture) => {
    const sync = await openItems(capture);
    await sync.run();
    await sync.sql("DELETE FROM items WHERE n = 2");
    sync.spec = { ...REPLACE, transforms: [{ set: { share: "1 / (doc.n - 1)" } }] };
    expect((await sync.runToFailure()).ready.reason).toBe("ReplacementNeedsApproval");
    expect(await sync.numbers()).toEqual([1, 2, 3, 4]);
    sync.spec = {};

    await sync.run();

    expect(await sync.numbers()).toEqual([1, 3, 4]);
    expect(await sync.aliases()).toEqual([sync.name]);
  },
);

test("an output loses the documents that a new index lacks", async () => {
  const sync = await openItems();
  const copy = `${sync.name}_copy`;
  const outputs = [{ name: "copy", index: { connection: "search", index: copy } }];
  sync.spec = { outputs };
  await sync.run();
  sync.spec = { ...REPLACE, outputs, transforms: [{ filter: "doc.n != 1" }] };
  await sync.sql("DELETE FROM items WHERE n = 2");

  await sync.run();

  expect([await sync.numbers(), await sync.numbers(copy)]).toEqual([
    [3, 4],
    [3, 4],
  ]);
  expect(await sync.numbers(`${sync.name}-000001`)).toEqual([1, 2, 3, 4]);
});

test("an empty index takes the place of a full one only with approval", async () => {
  const sync = await openItems();
  await sync.run();
  await sync.sql("DELETE FROM items");
  sync.spec = { ...REPLACE };

  const { ready, load } = await sync.runToFailure();

  expect([ready.reason, await sync.numbers()]).toEqual(["ReplacementNeedsApproval", [1, 2, 3, 4]]);
  sync.spec.approveLoad = load.id;
  await sync.run();
  expect(await sync.numbers()).toEqual([]);
});
