// The operator skips the pass over a settled resource whose inputs are as before. No change may slip past that.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { nextStatus } from "../../src/api/conditions.ts";
import { SearchClient } from "../../src/elasticsearch/client.ts";
import { esIndex } from "../../src/kinds/es-index/kind.ts";
import { Inputs, Rounds } from "../../src/runtime/kubernetes/settled.ts";
import { runPass } from "../../src/runtime/pass.ts";
import { ensureStateIndex, StateTable } from "../../src/state/store.ts";
import { readStack } from "../stack/stack.ts";
import { resource, searchConnection } from "../support/manifests.ts";
import { openProxiedSearch } from "../support/proxied-search.ts";
import { searchAdmin } from "../support/search.ts";
import { SEARCH_SERVERS } from "../support/sync.ts";

describe.each(SEARCH_SERVERS)("on %s", (serverName) => {
  const server = readStack()[serverName];
  const search = searchAdmin(server);

  async function open() {
    const { name, proxy } = await openProxiedSearch(server);
    const objects = searchConnection({ ...server, url: proxy.url });
    const [secrets, resources] = [{ password: server.password, ca: server.ca, token: "first" }, [objects.at(-1)]];
    const namespace = {
      installation: "default",
      find: ({ kind }, wanted) => resources.find((each) => each.kind === kind && each.metadata.name === wanted),
      all: () => resources,
      readSecret: async ({ key }) => secrets[key] ?? Promise.reject(new Error("no such key")),
    };
    const timeouts = { timeout: 60_000 };
    const rounds = new Rounds(namespace.readSecret, timeouts, 60_000);
    const endpoint = { name: "search", ...objects.at(-1).spec.elasticsearch };
    const identity = `default/${name}/HdfsToEsSync/a`;
    const clientOf = (host) => new SearchClient(endpoint, host.namespace.readSecret, host.timeouts);

    /** Gives a function that tells whether `pass` would find the same again. */
    async function noted(pass, requeueAfter) {
      const inputs = new Inputs();
      await pass(inputs.noting({ namespace, timeouts, workers: { removeJobs: async () => undefined } }));
      inputs.settle(requeueAfter);
      return () => inputs.areUnchanged(namespace, rounds);
    }
    const states = (host = { namespace, timeouts }) => new StateTable(clientOf(host), identity, "run");
    const createState = () => ensureStateIndex(clientOf({ namespace, timeouts }), identity);
    return { name, proxy, secrets, resources, noted, states, createState };
  }

  test("notices each change to an EsIndex's index, Connection and namespace", async () => {
    const { name, proxy, resources, noted } = await open();
    const settings = { number_of_replicas: 0, refresh_interval: "7s" };
    const index = resource("EsIndex", name, { connection: "search", settings });
    index.metadata.namespace = name;
    const kind = { crd: esIndex.crd, reconciler: await esIndex.loadReconciler() };
    async function pass(host) {
      const outcome = await runPass(kind, index, host);
      index.status = nextStatus(index, outcome, Date.now());
      expect(outcome).toMatchObject({ reason: "InSync", isSettled: true });
    }
    const first = `${name}-000001`;
    const changes = {
      setting: () => search.setSettings(name, { refresh_interval: "1h" }),
      field: () => search.call("PUT", `/${name}/_mapping`, { properties: { added: { type: "long" } } }),
      document: () => search.call("PUT", `/${name}/_doc/1?refresh=true`, { added: 1 }),
      alias: () => search.call("DELETE", `/${first}/_alias/${name}`),
      deletion: () => search.call("DELETE", `/${first}`),
      connection: () => (resources[0] = structuredClone(resources[0])),
      sync: () => resources.push({ kind: "JdbcSync", metadata: { name: "new", uid: "1", generation: 1 }, spec: {} }),
      outage: () => proxy.cutOff(),
    };
    for (const [what, change] of Object.entries(changes)) {
      let isUnchanged;
      // The pass that repairs something cannot be repeated, and an index's size changes for a moment after a write.
      await expect.poll(async () => (isUnchanged = await noted(pass))(), { message: what }).toBe(true);
      await change();
      expect(await isUnchanged(), what).toBe(false);
    }
  });

  test("reads many syncs' state in one request, and tells whose was written, made or deleted", async () => {
    const { name, proxy, noted, states, createState } = await open();
    const names = ["same", "written", "deleted", "made"];
    await createState();
    await states().putAll(names.slice(0, 3).map((each) => ({ name: each, value: 1 })));
    const checks = await Promise.all(names.map((each) => noted((host) => states(host).get(each))));
    const look = () => Promise.all(checks.map((check) => check()));

    proxy.requests.length = 0;
    expect(await look()).toEqual([true, true, true, true]);
    expect(proxy.requests).toEqual([{ method: "POST", url: "/_mget" }]);

    await states().putAll(["written", "made"].map((each) => ({ name: each, value: 2 })));
    await states().removeAll([{ name: "deleted" }]);
    expect(await look()).toEqual([true, false, false, false]);

    await search.call("DELETE", `/tributary-state-${name}`);
    expect(await look()).toEqual([false, false, false, false]);
  });

  test("never stands in for a pass that wrote, searched or met an error", async () => {
    const { proxy, noted, states, createState } = await open();
    await createState();
    async function failedRead(host) {
      const reconnect = proxy.cutOff();
      await expect(states(host).get("a")).rejects.toThrow("cannot reach");
      reconnect();
    }
    const passes = [(host) => states(host).swap("a", 1), (host) => states(host).ranked(0, 1), failedRead];
    for (const pass of passes) {
      const isUnchanged = await noted(pass);
      proxy.requests.length = 0;
      expect([await isUnchanged(), proxy.requests]).toEqual([false, []]);
    }
  });

  test("notices a Secret that is changed or deleted, and a time that has come", async () => {
    const { secrets, noted } = await open();
    const pass = ({ namespace }) => namespace.readSecret({ name: "other", key: "token" });
    const isUnchanged = await noted(pass, 3_600_000);
    for (const token of ["second", undefined, "first"]) {
      secrets.token = token;
      expect(await isUnchanged()).toBe(token === "first");
    }

    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 3_600_000);
    onTestFinished(() => clock.mockRestore());
    expect(await isUnchanged()).toBe(false);
  });
});
