import { existsSync, readFileSync } from "node:fs";
import { startMysql, startPostgres } from "./databases.ts";
import { startHdfs } from "./hdfs.ts";
import { startKafka } from "./kafka.ts";
import { startKubernetes } from "./kubernetes.ts";
import { allServersRun, runFolder, stopServers, write } from "./processes.ts";
import { startRabbitmq } from "./rabbitmq.ts";
import { startElasticsearch, startOpenSearch, trust } from "./search.ts";

const SERVERS = {
  elasticsearch: startElasticsearch,
  opensearch: startOpenSearch,
  hdfs: startHdfs,
  kubernetes: startKubernetes,
  postgres: startPostgres,
  mysql: startMysql,
  kafka: startKafka,
  rabbitmq: startRabbitmq,
};
const addressFile = runFolder("stack.json");

let addresses;

export function readStack() {
  if (!addresses) {
    addresses = readFileSync(addressFile, "utf8");
    const { elasticsearch } = JSON.parse(addresses);
    if (elasticsearch) trust(elasticsearch.ca);
  }
  return JSON.parse(addresses);
}

async function start(names) {
  await stopServers();
  const starts = names.map(async (name) => [name, await SERVERS[name]()]);
  const results = await Promise.allSettled(starts);
  const failure = results.find(({ status }) => status === "rejected");
  if (failure) {
    await stopServers();
    throw failure.reason;
  }
  write(addressFile, JSON.stringify(Object.fromEntries(results.map(({ value }) => value)), null, 2));
}

/** Uses the running stack, or starts one. Disposing stops only a stack that this call started. */
export async function openStack(names = Object.keys(SERVERS)) {
  const listed = existsSync(addressFile) ? JSON.parse(readFileSync(addressFile, "utf8")) : {};
  const wasUp = names.every((name) => name in listed) && allServersRun();
  if (!wasUp) {
    console.log(`Starting ${names.join(", ")} on loopback...`);
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopServers().then(() => process.exit(1)));
    await start(names);
  }
  return { ...readStack(), [Symbol.asyncDispose]: async () => void (wasUp || (await stopServers())) };
}
