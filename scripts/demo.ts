// Applies examples/news through the real operator on the local stack, and searches the result.
import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { apply, installChart, restrictedNamespace } from "../test/stack/chart.ts";
import { clientCommand, kubectl } from "../test/stack/kubernetes.ts";
import { root } from "../test/stack/processes.ts";
import { openStack } from "../test/stack/stack.ts";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { lakeConnection, searchConnection } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";

const EXAMPLE = `${root}/examples/news`;
const MORE_STORIES = 150_000;
const inDemo = (...args) => kubectl([...args, "-n", "demo"]);
const step = (text) => console.log(`\n$ ${text}`);

/** Enough other news for the progress to be worth watching. */
function archive() {
  const story = (n) =>
    `Boletim ${n} de ${n % 10 ? "Campinas" : "Santos"}|<p>Resumo do dia</p>|https://noticias.example/boletim-${n}|arquivo\n`;
  return Array.from({ length: MORE_STORIES }, (_, n) => story(n)).join("");
}

await using stack = await openStack(["kubernetes", "opensearch", "hdfs"]);
const [hdfs, search] = [hdfsAdmin(stack.hdfs), searchAdmin(stack.opensearch)];
await search.deleteIndices("santos");
await hdfs.put("/news/arquivo.txt", archive());
for (const file of readdirSync(`${EXAMPLE}/data`)) {
  await hdfs.put(`/news/${file}`, readFileSync(`${EXAMPLE}/data/${file}`));
}

step("helm install tributary charts/tributary");
await installChart();
await apply([restrictedNamespace("demo")]);
console.log((await apply([...searchConnection(stack.opensearch), lakeConnection(stack.hdfs.url)], "demo")).trim());

step("kubectl apply -f examples/news");
console.log((await inDemo("apply", "-f", EXAMPLE)).trim());

step("kubectl get hdfstoessync -w");
const [program, ...args] = clientCommand("kubectl", ["get", "hdfstoessync", "-n", "demo", "--watch"]);
const watch = spawn(program, args, { stdio: "inherit" });
await inDemo("wait", "--for=condition=Ready", "--timeout=5m", "hdfstoessync/santos").finally(() => watch.kill());

step("curl 'SEARCH/santos/_search?q=description:navio'");
const hits = await search.hits("santos", { match: { description: "navio" } });
for (const { _source } of hits) console.log(`${_source.title}\n  ${_source.description}`);
if (hits.length === 0) throw new Error("The search found nothing.");

await kubectl(["delete", "namespace", "demo"]);
