// Looks into Elasticsearch or OpenSearch for tests. It shares no code with the product's client.
import { chunks } from "../../src/core/collections.ts";
import { basicAuth } from "../stack/search.ts";

const PAGE_SIZE = 5000;

export function searchAdmin(server) {
  async function text(method, path, body) {
    const headers = { ...basicAuth(server), "content-type": "application/json" };
    const response = await fetch(server.url + path, {
      method,
      headers,
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    const reply = await response.text();
    if (!response.ok && response.status !== 404) throw new Error(`${method} ${path}: ${reply}`);
    return response.ok ? reply : undefined;
  }
  const call = async (...request) => JSON.parse((await text(...request)) ?? "null");

  async function* eachHit(index, query = { match_all: {} }) {
    // The product may delete one of a pattern's indices just after the server has resolved it.
    const options = index.includes("*") ? "?ignore_unavailable=true" : "";
    await call("POST", `/${index}/_refresh${options}`);
    const search = { query, size: PAGE_SIZE, sort: "_doc", version: true };
    // Most results fit one page, which saves the three requests of a scroll.
    const only = (await call("POST", `/${index}/_search${options}`, search))?.hits.hits ?? [];
    if (only.length < PAGE_SIZE) return yield* only;

    let page = await call("POST", `/${index}/_search?scroll=1m`, search);
    while (page?.hits.hits.length) {
      yield* page.hits.hits;
      page = await call("POST", "/_search/scroll", { scroll: "1m", scroll_id: page._scroll_id });
    }
    if (page?._scroll_id) await call("DELETE", "/_search/scroll", { scroll_id: page._scroll_id });
  }

  async function hits(index, query) {
    return (await Array.fromAsync(eachHit(index, query))).sort((first, second) => (first._id < second._id ? -1 : 1));
  }

  return {
    call,
    text,
    eachHit,
    hits,
    sources: async (index) => (await hits(index)).map(({ _source }) => _source),
    byId: async (index) => Object.fromEntries((await hits(index)).map(({ _id, _source }) => [_id, _source])),
    setSettings: (index, settings) => call("PUT", `/${index}/_settings`, settings),
    /**
     * With `stall`, the one that shows what the sync stalls on, and otherwise the others. It names one namespace's index,
     * because a search of them all can fail while another test deletes its own.
     */
    async deadLetters(name, { namespace = "default", stall = false } = {}) {
      const all = await hits(`tributary-dead-letters-${namespace}`, { wildcard: { sync: `*/${name}` } });
      return all.filter(({ _id }) => _id.endsWith("-_stall") === stall).map(({ _source }) => _source);
    },
    /** Also deletes the state and dead letters of namespaces with this prefix. Every index left slows the server. */
    async deleteIndices(prefix) {
      const patterns = ["", "tributary-state-", "tributary-dead-letters-"].map((start) => `${start}${prefix}*`);
      const names = Object.keys(await call("GET", `/${patterns}/_alias`));
      // The server refuses a request line of more than 4 kB.
      for (const some of chunks(names, 40)) await call("DELETE", `/${some.join(",")}`);
    },
  };
}
