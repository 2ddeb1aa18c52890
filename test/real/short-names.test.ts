import { expect, onTestFinished, test } from "vitest";
import { OPERATOR_NAMESPACE } from "../stack/chart.ts";
import { kubectl } from "../stack/kubernetes.ts";
import { readStack } from "../stack/stack.ts";
import { openNamespace } from "../support/cluster.ts";
import { resource } from "../support/manifests.ts";
import { startProxy } from "../support/proxy.ts";
import { expose, portOf } from "./services.ts";

async function teamAt(url) {
  const team = await openNamespace("opensearch");
  const connection = resource("Connection", "search", { elasticsearch: { url } });
  await team.apply([connection, resource("EsIndex", team.name, { connection: "search" })]);
  return team;
}

/** Makes the Service `search`, and gives the requests that reach it. */
async function serveSearch(namespace) {
  const proxy = await startProxy(readStack().opensearch.url);
  onTestFinished(() => proxy[Symbol.dispose]());
  await expose(namespace, "search", 9200, portOf(proxy.url));
  return () => proxy.requests.map(({ url }) => url).join("\n");
}

test("one short name is each namespace's own Service, and never the operator's", async () => {
  onTestFinished(() => kubectl(["delete", "service/search", "-n", OPERATOR_NAMESPACE]));
  const atOperator = await serveSearch(OPERATOR_NAMESPACE);
  const [shop, blog, bare] = await Array.fromAsync(Array(3).fill("http://search:9200"), teamAt);
  const [atShop, atBlog] = [await serveSearch(shop.name), await serveSearch(blog.name)];
  const guest = await teamAt(`http://search.${shop.name}:9200`);

  for (const team of [shop, blog, guest]) {
    await team.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "tributary", "--all");
  }
  const { ready } = await bare.reaches("Connection", "Unreachable", "search");

  expect(ready.message).toContain(`"search" does not resolve in namespace "${bare.name}"`);
  const teamsIn = (requests) => [shop, blog, bare, guest].filter(({ name }) => requests().includes(name));
  expect([teamsIn(atShop), teamsIn(atBlog), atOperator()]).toEqual([[shop, guest], [blog], ""]);
});
