// A sync into an EsIndex of its own whose loads are lean however small, and ways to look at and interrupt such a load.
import { expect } from "vitest";
import { asJson } from "../contract/records.ts";
import { openClusterSync } from "./cluster-sync.ts";
import { byNumber, numbered, resource } from "./manifests.ts";
import { openSync } from "./sync.ts";

export const ROWS = numbered(600);
export const DECLARED = { number_of_shards: 2, number_of_replicas: 1, refresh_interval: "2s" };
export const AS_DECLARED = { replicas: "1", refresh: "2s", marker: undefined };
export const LEAN = { replicas: "0", refresh: "30s", marker: "loading" };

/** The requests that change something during a lean load, in their order. */
export const STEPS = {
  marking: ({ url, body }) => url === "/_aliases" && body.includes("-loading-") && !body.includes("remove"),
  droppingReplicas: ({ url }) => /-loading-\w+\/_settings/.test(url),
  writing: ({ url }) => url.includes("/_bulk") && !url.startsWith("/tributary-"),
  ending: ({ url, body }) => url === "/_aliases" && body.includes("-loading-") && body.includes("-replicating-"),
  flushing: ({ url }) => /-replicating-\w+\/_flush/.test(url),
  restoring: ({ url }) => /-replicating-\w+\/_settings/.test(url),
  unmarking: ({ url, body }) => url === "/_aliases" && body.includes("-replicating-") && !body.includes('"add"'),
};

export function leanInspector(search, name) {
  const describe = async (index) => Object.entries(await search.call("GET", `/${index}?flat_settings=true`))[0];
  const markerOf = ({ aliases }) => Object.entries(aliases).find(([alias]) => /-(loading|replicating)-/.test(alias));
  return {
    async leanState(index = name) {
      const [, described] = await describe(index);
      const { "index.number_of_replicas": replicas, "index.refresh_interval": refresh } = described.settings;
      const autoExpand = described.settings["index.auto_expand_replicas"];
      return { replicas, refresh, autoExpand, marker: markerOf(described)?.[0].split("-").at(-2) };
    },
    /** Moves the end of the load's lease to so many milliseconds from now, and gives where it was. */
    async moveLease(fromNow) {
      const [index, described] = await describe(name);
      const [alias, { filter }] = markerOf(described);
      const marker = JSON.parse(filter.ids.values[0]);
      const values = [JSON.stringify({ ...marker, deadline: Date.now() + fromNow })];
      await search.call("POST", "/_aliases", { actions: [{ add: { index, alias, filter: { ids: { values } } } }] });
      return marker.deadline - Date.now();
    },
  };
}

/** Resolves once the nth matching request has come, with a function that sends it on. */
export function holdNth(proxy, n, matches) {
  const [arrived, released] = [Promise.withResolvers(), Promise.withResolvers()];
  const hold = async (_, pass) => (arrived.resolve(released.resolve), await released.promise, pass());
  proxy.onNth(n, matches, hold).catch(() => undefined);
  return arrived.promise;
}

export async function openLeanSync(source, { serverName, server, target, rows = ROWS, ...spec } = {}) {
  const sync = await openSync(source, serverName, server);
  const index = { connection: "search", settings: DECLARED, leanLoads: { when: "Always" }, ...spec };
  sync.others.push(resource("EsIndex", sync.name, index));
  sync.spec = {
    target: { indexRef: sync.name, connection: undefined, index: undefined, ...target },
    batch: { maxRecords: Math.ceil(rows.length / 6), concurrency: 1 },
  };
  await sync.produce(asJson(rows));
  return Object.assign(sync, leanInspector(sync.search, sync.name), {
    index,
    /** With no refresh, since what is Ready must be searchable. */
    async expectSearchable(count = rows.length) {
      expect((await sync.search.call("GET", `/${sync.name}/_count`)).count).toBe(count);
    },
  });
}

/** The same under the operator. It resolves once the load is held after its first batch, and its EsIndex says so. */
export async function heldClusterLoad(source, kind) {
  const sync = await openClusterSync(source, kind);
  await sync.produce(asJson(ROWS));
  const release = sync.holdBulksAfter(1);
  await sync.deploy(
    { batch: { maxRecords: 100, concurrency: 1 } },
    { settings: DECLARED, leanLoads: { when: "Always" } },
  );
  const { leanLoad } = await sync.reaches("EsIndex", "Loading");
  expect(leanLoad).toEqual({ alias: sync.name, index: `${sync.name}-000001`, phase: "Loading" });
  const { leanState, moveLease } = leanInspector(sync.search, sync.name);
  const becomes = (state) => expect.poll(() => leanState()).toMatchObject(state);
  await becomes(LEAN);
  async function expectLoaded(reason) {
    await sync.says(reason);
    expect(await leanState()).toEqual(AS_DECLARED);
    expect((await sync.reaches("EsIndex", "InSync")).leanLoad).toBeUndefined();
    expect(byNumber(await sync.documents())).toEqual(ROWS);
  }
  return { ...sync, release, moveLease, becomes, expectLoaded };
}
