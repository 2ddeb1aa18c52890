// The paths that take one HTTP request for each record.
import { once } from "node:events";
import http from "node:http";
import { range } from "../src/core/collections.ts";
import { freePort } from "../test/stack/processes.ts";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { lakeConnection, resource, uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { syncInto, syncManifests, TWO_SHARDS } from "./loads.ts";
import { interleave, median, medianOf, printResults, printTarget, RECORDS } from "./measure.ts";
import { running } from "./running.ts";
import { expectedOf, weblog, weblogLines } from "./weblogs.ts";

const { mappings } = expectedOf([0]);

/** Gives each run a fresh index, which must then hold `count` documents. */
async function intoFreshIndices(stack, rounds, count, run) {
  const search = searchAdmin(stack.elasticsearch);
  const results = await interleave({ Tributary: run }, rounds, async (contender) => {
    const index = uniqueName();
    await search.call("PUT", `/${index}`, { settings: TWO_SHARDS, mappings });
    const result = await contender(index);
    await search.call("POST", `/${index}/_refresh`);
    if ((await search.call("GET", `/${index}/_count`)).count !== count) throw new Error(`${index} lacks documents.`);
    await search.call("DELETE", `/${index}`);
    return result;
  });
  printResults(results);
  for (const [name, runs] of Object.entries(results)) {
    console.log(`${name}: ${(count / medianOf(runs, "cpu")).toFixed(0)} requests a CPU second`);
  }
  return results;
}

/** Each sender waits for its reply before it sends the next record. Gives the milliseconds of each request. */
async function post(port, senders, count) {
  const [agent, waits] = [new http.Agent({ keepAlive: true }), []];
  let next = 0;
  async function send() {
    while (next < count) {
      const start = performance.now();
      const request = http.request({ host: "127.0.0.1", port, method: "POST", agent });
      const [reply] = await once(request.end(JSON.stringify(weblog(next++))), "response");
      await once(reply.resume(), "end");
      if (reply.statusCode !== 200) throw new Error(`A request got ${reply.statusCode}.`);
      waits.push(performance.now() - start);
    }
  }
  await Promise.all(range(senders).map(send)).finally(() => agent.destroy());
  return waits;
}

export async function httpSenders(stack, front, rounds) {
  for (const [senders, count] of [
    [1, RECORDS / 2000],
    [50, RECORDS / 20],
  ]) {
    console.log(`## HTTP: ${count} requests of one record, from ${senders} at a time\n`);
    const results = await intoFreshIndices(stack, rounds, count, async (index) => {
      const port = await freePort();
      const spec = { source: { http: { port, allowAnonymous: true } } };
      await using sync = await running(syncManifests(front, "StreamIngest", [], spec, index), "Flowing");
      let waits;
      const spent = await sync.during(async () => (waits = await post(port, senders, count)));
      return { ...spent, wait: median(waits) };
    });
    for (const [name, runs] of Object.entries(results)) {
      printTarget(`${name}: the median request, in ms`, medianOf(runs, "wait"), senders === 1 ? 15 : Infinity);
    }
    console.log();
  }
}

export async function webhook(stack, front, rounds) {
  const [count, folder, hdfs] = [RECORDS / 20, `/${uniqueName()}`, hdfsAdmin(stack.hdfs)];
  console.log(`## A webhook output: ${count} records, with start-up and their load into an index\n`);
  let received = 0;
  await using server = http.createServer((request, response) => {
    request.resume().on("end", () => response.end(String(++received)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  await hdfs.put(`${folder}/hits.json`, weblogLines(count).join("\n"));
  const connections = [
    lakeConnection(stack.hdfs.url),
    resource("Connection", "hook", { http: { url: `http://127.0.0.1:${server.address().port}` } }),
  ];
  const outputs = [{ name: "hook", webhook: { connection: "hook" }, includeLoads: true, required: true }];
  const load = syncInto(front, "HdfsToEsSync", connections, { source: { connection: "lake", path: folder }, outputs });
  await intoFreshIndices(stack, rounds, count, async (index) => {
    received = 0;
    const result = await load(index);
    if (received !== count) throw new Error(`The webhook got ${received} of ${count} requests.`);
    return result;
  });
  await hdfs.remove(folder);
}
