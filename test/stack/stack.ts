import { existsSync, readFileSync } from "node:fs";
import { startMysql, startPostgres } from "./databases.ts";
import { startHdfs } from "./hdfs.ts";
import { startKafka } from "./kafka.ts";
import { startKubernetes } from "./kubernetes.ts";
import { runFolder, runningServers, stopServers, write } from "./processes.ts";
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
/** The process that stands for a server, where their names differ. */
const PROCESSES = { hdfs: "namenode", kubernetes: "kube-apiserver" };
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
  const running = runningServers();
  const wasUp = running.length > 0;
  // Another run may be using the servers that are up, so they are never restarted unasked.
  const missing = names.filter((name) => !(name in listed && running.includes(PROCESSES[name] ?? name)));
  if (wasUp && missing.length > 0) throw new Error(`The stack is up without ${missing.join(", ")}. Run \`make down\`.`);
  if (!wasUp) {
    console.log(`Starting ${names.join(", ")} on loopback...`);
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopServers().then(() => process.exit(1)));
    await start(names);
  }
  return { ...readStack(), [Symbol.asyncDispose]: async () => void (wasUp || (await stopServers())) };
}
