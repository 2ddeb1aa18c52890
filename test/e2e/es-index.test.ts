import { expect, test } from "vitest";
import { openNamespace } from "../support/cluster.ts";
import { resource, searchConnection } from "../support/manifests.ts";

async function deployed(spec, prepare = () => undefined) {
  const namespace = await openNamespace();
  const { name, search } = namespace;
  await prepare(namespace);
  await namespace.apply([
    resource("EsIndex", name, { connection: "search", ...spec }),
    ...searchConnection(namespace.server),
  ]);
  const indicesAfterDeletion = async () => {
    await namespace.kubectl("delete", "esindex", name);
    return Object.keys(await search.call("GET", `/${name}*`));
  };
  return { ...namespace, indicesAfterDeletion };
}

test("deleting the resource keeps the index by default", async () => {
  const index = await deployed({});
  await index.reaches("EsIndex", "InSync");

  expect(await index.indicesAfterDeletion()).toEqual([`${index.name}-000001`]);
});

test("deletionPolicy: Delete deletes an index that the resource owns", async () => {
  const index = await deployed({ deletionPolicy: "Delete" });
  await index.reaches("EsIndex", "InSync");

  expect(await index.indicesAfterDeletion()).toEqual([]);
});

test("deletionPolicy: Delete leaves an index that the resource does not own", async () => {
  const index = await deployed({ deletionPolicy: "Delete" }, ({ name, search }) =>
    search.call("PUT", `/${name}-000001`),
  );
  await index.reaches("EsIndex", "IndexNotOwned");

  expect(await index.indicesAfterDeletion()).toEqual([`${index.name}-000001`]);
});

test("repairs a drifted setting at the next resync, with an Event", async () => {
  const index = await deployed({ settings: { refresh_interval: "7s" } });
  await index.reaches("EsIndex", "InSync");

  await index.search.setSettings(index.name, { refresh_interval: "1h" });

  await expect
    .poll(index.events)
    .toContainEqual(
      expect.objectContaining({ reason: "Updated", message: expect.stringContaining("refresh_interval") }),
    );
  expect(await index.search.text("GET", `/${index.name}/_settings`)).toContain('"refresh_interval":"7s"');
});
