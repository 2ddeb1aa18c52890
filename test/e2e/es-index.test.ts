import { expect, test } from "vitest";
import { openNamespace } from "../support/cluster.ts";
import { resource, searchConnection } from "../support/manifests.ts";
import { HANG_UP, startProxy } from "../support/proxy.ts";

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

const isLift = ({ url, body }) => url.includes("/_settings") && body.includes("blocks.write");
const isCount = ({ url }) => url.includes("/_count");

test.for([
  [
    "an edit has the API server refuse its status",
    async ({ name, search, patch }) => {
      await patch("EsIndex", { migration: { keepPrevious: 3 } });
      // Only a status that has changed is written.
      await search.call("PUT", `/${name}/_doc/1?refresh=true`, {});
    },
  ],
  ["a later request of it fails", (_, proxy) => proxy.on(isCount, () => HANG_UP)],
])("records what a pass did, although %s", async ([, interfere]) => {
  const namespace = await openNamespace();
  const { name, server, search } = namespace;
  using proxy = await startProxy(server.url);
  await namespace.apply([
    resource("EsIndex", name, { connection: "search" }),
    ...searchConnection({ ...server, url: proxy.url }),
  ]);
  await namespace.reaches("EsIndex", "InSync");
  const lifting = proxy.onNth(1, isLift, async (_, pass) => (await interfere(namespace, proxy), pass()));

  // The marker of a write block whose worker has died.
  await search.call("PUT", `/${name}-000001/_alias/${name}-tributary-blocked-1`);
  await lifting;

  await expect.poll(namespace.events).toContainEqual(expect.objectContaining({ reason: "BlockLifted" }));
});
