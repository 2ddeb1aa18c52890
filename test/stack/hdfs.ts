import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { promisify } from "node:util";
import {
  JAVA_COMPILER,
  dataFolder,
  freePort,
  local,
  loopbackAddress,
  runFolder,
  startServer,
  stopServer,
  write,
} from "./processes.ts";

export function siteXml(properties) {
  const entries = Object.entries(properties).map(
    ([name, value]) => `<property><name>${name}</name><value>${value}</value></property>`,
  );
  return `<configuration>\n${entries.join("\n")}\n</configuration>\n`;
}

const LOG4J = `log4j.rootLogger=WARN,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
`;

export function hadoopWith(config, javaOptions, mainClass, args) {
  const options = [
    "-Xmx512m",
    "-XX:+UseSerialGC",
    JAVA_COMPILER,
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
    ...javaOptions,
  ];
  // Hadoop 3.4 fails on Java 24 and later, so it runs on the JDK that Maven uses.
  return ["java", ...options, "-cp", `${config}:${local("hdfs")}/*`, `org.apache.hadoop.${mainClass}`, ...args];
}

/** The command line of one of Hadoop's main classes, configured for the stack's cluster. */
export const hadoop = (mainClass, ...args) => hadoopWith(runFolder("hdfs/config"), [], mainClass, args);

export function writeHadoopConfig(folder, core, hdfs) {
  for (const app of ["hdfs", "datanode", "static"]) mkdirSync(`${folder}/webapps/${app}`, { recursive: true });
  write(`${folder}/log4j.properties`, LOG4J);
  write(`${folder}/core-site.xml`, siteXml(core));
  write(`${folder}/hdfs-site.xml`, siteXml({ "dfs.replication": 1, "dfs.heartbeat.interval": 1, ...hdfs }));
}

export async function runHadoop(mainClass, ...args) {
  const [java, ...rest] = hadoop(mainClass, ...args);
  await promisify(execFile)(java, rest, { env: { ...process.env, HADOOP_USER_NAME: "hdfs" } });
}

/** The NameNode redirects clients to `datanodeHost`. */
export async function startHdfs(datanodeHost = "127.0.0.1") {
  const [rpc, http] = [await loopbackAddress(), await loopbackAddress()];
  writeHadoopConfig(
    runFolder("hdfs/config"),
    {
      "fs.defaultFS": `hdfs://${rpc}`,
      "hadoop.tmp.dir": dataFolder("hdfs"),
      "hadoop.proxyuser.hdfs.hosts": "127.0.0.1",
      "hadoop.proxyuser.hdfs.users": "*",
    },
    {
      "dfs.namenode.http-address": http,
      "dfs.datanode.hostname": datanodeHost,
      "dfs.datanode.address": await loopbackAddress(),
      "dfs.datanode.http.address": await loopbackAddress(),
      "dfs.datanode.ipc.address": await loopbackAddress(),
      "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 10,
      "dfs.client.block.write.locateFollowingBlock.retries": 12,
      // Short pages, so that tests of modest folders exercise paging.
      "dfs.ls.limit": 100,
    },
  );

  const url = `http://${http}`;
  const env = { HADOOP_USER_NAME: "hdfs" };
  const succeeds = async (query, method) => (await fetch(`${url}/webhdfs/v1/${query}&user.name=hdfs`, { method })).ok;
  await runHadoop("hdfs.server.namenode.NameNode", "-format", "-nonInteractive");
  await startServer("namenode", hadoop("hdfs.server.namenode.NameNode"), {
    env,
    ready: () => succeeds("?op=SETPERMISSION&permission=777", "PUT"),
  });
  await startServer("datanode", hadoop("hdfs.server.datanode.DataNode"), {
    env,
    ready: () => succeeds("ready?op=CREATE&noredirect=true", "PUT"),
  });
  return { url, rpc: `hdfs://${rpc}` };
}

/** HttpFS in front of the stack's cluster, for one test. */
export async function startHttpfs() {
  const [folder, port] = [runFolder("httpfs"), await freePort()];
  const settings = {
    "httpfs.http.hostname": "127.0.0.1",
    "httpfs.http.port": port,
    "httpfs.hadoop.config.dir": runFolder("hdfs/config"),
  };
  write(`${folder}/httpfs-site.xml`, siteXml(settings));
  write(`${folder}/httpfs-signature.secret`, "signature");
  const folders = ["home", "config", "log", "temp"].map((name) => `-Dhttpfs.${name}.dir=${folder}`);
  const command = hadoopWith(
    `${folder}:${runFolder("hdfs/config")}`,
    folders,
    "fs.http.server.HttpFSServerWebServer",
    [],
  );
  const url = `http://127.0.0.1:${port}`;
  const ready = async () => (await fetch(`${url}/webhdfs/v1/?op=GETFILESTATUS&user.name=hdfs`)).ok;
  await startServer("httpfs", command, { env: { HADOOP_USER_NAME: "hdfs" }, ready });
  return { url, [Symbol.asyncDispose]: () => stopServer("httpfs") };
}
