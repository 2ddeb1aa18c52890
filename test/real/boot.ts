// Starts Kubernetes and the data servers inside the sandbox, and writes their addresses where `readStack` looks.
// Given some of their names, it starts only those.
import { appendFileSync } from "node:fs";
import { startPostgres } from "../stack/databases.ts";
import { startHdfs } from "../stack/hdfs.ts";
import { startKafka } from "../stack/kafka.ts";
import { output } from "../stack/output.ts";
import { JAVA_COMPILER, local, runFolder, write } from "../stack/processes.ts";
import { startRabbitmq } from "../stack/rabbitmq.ts";
import { startElasticsearch, startOpenSearch } from "../stack/search.ts";
import { requireSandbox, startNode } from "./node.ts";

const JAVA_OPTIONS = `-Xms512m -Xmx512m ${JAVA_COMPILER}`;

// The servers give their clients the short names of Services, as in a cluster. The tests know them from /etc/hosts.
const SERVERS = {
  kubernetes: startNode,
  elasticsearch: () => startElasticsearch("IP:127.0.0.1,DNS:search-es-http", JAVA_OPTIONS),
  opensearch: () => startOpenSearch("opensearch", {}, JAVA_OPTIONS),
  hdfs: () => startHdfs("datanode"),
  postgres: startPostgres,
  kafka: () => startKafka("kafka"),
  rabbitmq: startRabbitmq,
};

requireSandbox();
appendFileSync("/etc/hosts", "127.0.0.1 datanode\n127.0.0.1 kafka\n");
// Their JVMs log to the folders that they are installed in, which are read-only here.
for (const home of ["elasticsearch/home", "opensearch/libexec/opensearch"]) {
  await output(["mount", "-t", "tmpfs", "tmpfs", local(home, "logs")]);
}
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SERVERS);
const started = await Promise.all(names.map(async (name) => [name, await SERVERS[name]()]));
write(runFolder("stack.json"), JSON.stringify(Object.fromEntries(started), null, 2));
