import { describe, expect, test } from "vitest";
import { readStack } from "../stack/stack.ts";
import { inProcess } from "../support/in-process.ts";
import { ready, resource, searchConnection } from "../support/manifests.ts";
import { openProxiedSearch } from "../support/proxied-search.ts";
import { searchAdmin } from "../support/search.ts";
import { SEARCH_SERVERS } from "../support/sync.ts";

const MAPPINGS = {
  properties: { price: { type: "long" }, title: { type: "text", index: true }, "user.name": { type: "keyword" } },
};
const withFields = (properties) => ({ properties: { ...MAPPINGS.properties, ...properties } });

describe.each(SEARCH_SERVERS)("on %s", (serverName) => {
  const server = readStack()[serverName];
  const search = searchAdmin(server);

  async function open() {
    const { name, proxy } = await openProxiedSearch(server);
    async function run(spec, resourceName = name) {
      const index = resource("EsIndex", resourceName, { connection: "search", name, mappings: MAPPINGS, ...spec });
      const { stdout } = await inProcess(
        ["run", "-o", "json"],
        [...searchConnection({ ...server, url: proxy.url }), index],
      );
      const result = JSON.parse(stdout).at(-1);
      return { ...result.status, ...ready(result) };
    }
    const live = async () => (await search.call("GET", `/${name}?flat_settings=true`))[`${name}-000001`];
    return { name, proxy, run, live };
  }

  test("creates the first index behind its alias, and reports health, documents and size", async () => {
    const { name, run, live } = await open();
    await run({ settings: { number_of_replicas: 0 }, mappings: { ...MAPPINGS, _meta: { team: "data" } } });
    await search.call("PUT", `/${name}/_doc/1?refresh=true`, { price: 1 });

    const status = await run({
      settings: { number_of_replicas: 0 },
      mappings: { ...MAPPINGS, _meta: { team: "data" } },
    });

    expect(status).toMatchObject({ reason: "InSync", index: `${name}-000001`, health: "green", documents: 1 });
    expect(status.sizeBytes).toBeGreaterThan(0);
    expect(await live()).toMatchObject({
      aliases: { [name]: { is_write_index: true } },
      mappings: { _meta: { team: "data" } },
    });
  });

  test("writes nothing on a second pass, whatever the server has defaulted or added", async () => {
    const { name, proxy, run } = await open();
    const analysis = { analyzer: { plain: { tokenizer: "standard", filter: ["lowercase"] } } };
    const settings = { index: { refresh_interval: "5s", analysis }, number_of_shards: 2, "mapping.coerce": false };
    await run({ settings });
    await search.call("PUT", `/${name}/_doc/1`, { dynamic: true });
    proxy.requests.length = 0;

    expect((await run({ settings })).reason).toBe("InSync");
    expect(proxy.requests.filter(({ method }) => method !== "GET")).toEqual([]);
  });

  test("does not migrate for what the server merely spells otherwise, or can update", async () => {
    const { name, run } = await open();
    const respelt = {
      suggestion: { type: "completion" },
      blob: { type: "binary", doc_values: false },
      time: { type: "date", format: "strict_date_optional_time||epoch_millis" },
      body: { type: "text", store: false, analyzer: "standard", search_analyzer: "simple" },
    };
    const settings = { codec: "default", "sort.field": ["price"], number_of_routing_shards: 4 };
    await run({ settings, mappings: withFields({ ...respelt, tag: { type: "keyword" } }) });

    const status = await run({
      settings,
      mappings: withFields({ ...respelt, tag: { type: "keyword", eager_global_ordinals: true } }),
    });

    expect(status).toMatchObject({ reason: "InSync", index: `${name}-000001` });
  });

  test("adds fields, and changes, repairs and resets dynamic settings", async () => {
    const { name, run, live } = await open();
    await run({ settings: { refresh_interval: "5s", max_result_window: 50, number_of_shards: 1 } });
    await search.setSettings(name, { refresh_interval: "1h" });

    await run({
      settings: { refresh_interval: "5s", number_of_replicas: 2 },
      mappings: withFields({ tag: { type: "keyword" } }),
    });

    const { settings, mappings } = await live();
    expect(settings).toMatchObject({ "index.refresh_interval": "5s", "index.number_of_replicas": "2" });
    expect(settings).not.toHaveProperty(["index.max_result_window"]);
    expect(mappings.properties.tag).toEqual({ type: "keyword" });
  });

  test.for([
    [{ mappings: withFields({ price: { type: "keyword" } }) }, '"price" is long in the index but keyword in the spec'],
    [{ mappings: withFields({ title: { type: "text", analyzer: "whitespace" } }) }, 'analyzer of "title"'],
    [{ mappings: withFields({ price: { type: "long", null_value: 0 } }) }, /\[price\].*null_value/s],
    [{ settings: { number_of_shards: 3 } }, "number_of_shards"],
    [{ settings: { analysis: { analyzer: { extra: { tokenizer: "standard" } } } } }, "analysis.analyzer.extra"],
  ])(
    "under strategy: Block, stalls on the breaking change %j, and recovers when it is reverted",
    async ([change, message]) => {
      const { name, run, live } = await open();
      await run();
      const before = await live();

      expect(await run({ ...change, migration: { strategy: "Block" } })).toMatchObject({
        reason: "BreakingChange",
        message: expect.stringMatching(message),
        index: `${name}-000001`,
      });
      expect(await live()).toEqual(before);
      expect((await run()).reason).toBe("InSync");
    },
  );

  test.for([
    ["an index of its name", (name) => [`/${name}`, {}]],
    ["an index of its first index's name", (name) => [`/${name}-000001`, {}]],
    ["an alias of its name", (name) => [`/${name}-theirs`, { aliases: { [name]: {} } }]],
  ])("never takes over %s", async ([, theirs]) => {
    const { name, run } = await open();
    await search.call("PUT", ...theirs(name));
    const before = await search.call("GET", `/${name}*`);

    const status = await run();

    expect(status.reason).toBe("IndexNotOwned");
    expect(status.index).toBeUndefined();
    expect(await search.call("GET", `/${name}*`)).toEqual(before);
  });

  test("names the owner when another EsIndex has the name", async () => {
    const { name, run } = await open();
    await run();

    expect(await run({}, "rival")).toMatchObject({
      reason: "IndexNotOwned",
      message: expect.stringContaining(`EsIndex/${name}`),
    });
  });

  test.for([
    [{ properties: { title: { type: "string" } } }, /^spec.mappings.properties.title.type: .*`text`.*`keyword`/],
    [{ item: { properties: { title: { type: "text" } } } }, /^spec.mappings.item: mapping types no longer exist/],
    [{ properties: { title: { type: "txet" } } }, /txet.*title/],
  ])("explains the mappings %j", async ([mappings, message]) => {
    const { run } = await open();

    expect(await run({ mappings })).toMatchObject({ reason: "InvalidSpec", message: expect.stringMatching(message) });
  });
});
