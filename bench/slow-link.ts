// A load, a Kafka backlog and an export, with the search server at the far end of a link.
import { once } from "node:events";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { kafkaConnection } from "../test/support/kafka-source.ts";
import { lakeConnection, resource, searchConnection, uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { tributary, TWO_SHARDS } from "./loads.ts";
import { interleave, printResults, RECORDS } from "./measure.ts";
import { filledTopic } from "./topics.ts";
import { expectedOf, weblogLines } from "./weblogs.ts";

const LINKS = {
  "no delay": { delay: 0, megabits: Infinity },
  "20 ms, 1 Gbit/s": { delay: 20, megabits: 1000 },
  "20 ms, 100 Mbit/s": { delay: 20, megabits: 100 },
};

/** One direction, which all connections share. It delays and paces bytes, but has no TCP windows and no loss. */
function direction({ delay, megabits }) {
  let freeAt = 0;
  return (from, to) => {
    let delivered = Promise.resolve();
    const deliver = (length, act) => {
      freeAt = Math.max(freeAt, performance.now()) + (length * 8) / (megabits * 1000);
      const dueAt = freeAt + delay / 2;
      delivered = delivered.then(() => dueAt > performance.now() && sleep(dueAt - performance.now())).then(act);
    };
    from.on("data", (bytes) => deliver(bytes.length, () => to.write(bytes)));
    from.on("close", () => deliver(0, () => to.end())).on("error", () => undefined);
  };
}

async function startLink({ url }, link) {
  const [there, back] = [direction(link), direction(link)];
  const server = net.createServer({ noDelay: true }, (near) => {
    const far = net.connect({ host: "127.0.0.1", port: new URL(url).port, noDelay: true });
    there(near, far);
    back(far, near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, [Symbol.dispose]: () => server.close() };
}

export async function slowLink(stack, front, rounds) {
  const [search, hdfs, name] = [searchAdmin(stack.elasticsearch), hdfsAdmin(stack.hdfs), uniqueName()];
  const lines = weblogLines(RECORDS / 2);
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(() => Promise.all([hdfs.remove(`/tests/${name}`), search.deleteIndices(name)]));
  await hdfs.put(`/${name}/hits.json`, lines.join("\n"));
  cleanUp.defer(() => hdfs.remove(`/${name}`));
  const { topic } = cleanUp.use(await filledTopic(stack, 4, lines));
  const servers = await Array.fromAsync(Object.values(LINKS), async (link) =>
    cleanUp.use(await startLink(front, link)),
  );

  let [runs, loaded] = [0, undefined];
  const into = (kind, source) => async (run) => {
    const index = `${name}-${++runs}`;
    await search.call("PUT", `/${index}`, { settings: TWO_SHARDS, mappings: expectedOf([0]).mappings });
    const result = await run(resource(kind, index, { source, target: { connection: "search", index } }));
    await search.call("POST", `/${index}/_refresh`);
    if ((await search.call("GET", `/${index}/_count`)).count !== lines.length) {
      throw new Error(`${index} is not whole.`);
    }
    if (loaded) await search.call("DELETE", `/${loaded}`);
    loaded = index;
    return result;
  };
  const paths = {
    "A load of JSON lines": into("HdfsToEsSync", { connection: "lake", path: `/${name}` }),
    "A Kafka backlog": into("StreamIngest", { kafka: { connection: "events", topics: [topic] } }),
    "An export": async (run) => {
      const [source, path] = [{ connection: "search", index: loaded }, `/tests/${name}/${++runs}`];
      const result = await run(
        resource("EsToHdfsSync", `${name}-${runs}`, { source, target: { connection: "lake", path } }),
      );
      if (JSON.parse(await hdfs.get(`${path}/_manifest.json`)).records !== lines.length) {
        throw new Error(`${path} is not whole.`);
      }
      return result;
    },
  };

  const others = [lakeConnection(stack.hdfs.url), kafkaConnection({ brokers: [stack.kafka.plain] })];
  const contenders = Object.keys(LINKS).flatMap((link, place) =>
    (place === 0 ? ["None"] : ["None", "Gzip"]).map((compression) => {
      const [connection] = searchConnection({ ...servers[place], compression });
      return [`Tributary, ${link}, ${compression}`, (sync) => tributary([connection, ...others, sync])];
    }),
  );
  for (const [path, around] of Object.entries(paths)) {
    console.log(`## ${path} of ${lines.length} records, over a link\n`);
    printResults(await interleave(Object.fromEntries(contenders), rounds, around));
  }
}
