import { onTestFinished } from "vitest";
import { uniqueName } from "./manifests.ts";
import { startProxy } from "./proxy.ts";
import { searchAdmin } from "./search.ts";

/** A fault proxy in front of a search server, and a name whose indices are deleted when the test ends. */
export async function openProxiedSearch(server, name = uniqueName()) {
  const [search, proxy] = [searchAdmin(server), await startProxy(server.url)];
  onTestFinished(async () => {
    proxy[Symbol.dispose]();
    await search.deleteIndices(name);
  });
  return { name, search, proxy };
}
