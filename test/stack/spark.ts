// The Hive metastore and Spark SQL. They are slow and large, so only the tests that need them start them.
import { execFile, execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { basename } from "node:path";
import { promisify } from "node:util";
import { makeCertificates } from "./certificates.ts";
import { freePort, local, runFolder, startServer, stopServer, write } from "./processes.ts";
import { readStack } from "./stack.ts";

export function java(name, folder, properties, args = [], tools = ["spark"]) {
  const opens = [
    "sun.nio.ch",
    "java.net",
    "java.nio",
    "java.lang",
    "java.lang.invoke",
    "java.util",
    "sun.util.calendar",
  ];
  const quiet = write(
    `${folder}/log4j2.properties`,
    "rootLogger=FATAL,e\nappender.e.type=Console\nappender.e.name=e\nappender.e.target=SYSTEM_ERR\n",
  );
  const all = {
    "user.timezone": "UTC",
    "derby.system.home": folder,
    "java.io.tmpdir": folder,
    "log4j.configurationFile": quiet,
    ...properties,
  };
  return [
    ...[
      "java",
      "-Xmx1g",
      "-XX:+UseSerialGC",
      "-XX:TieredStopAtLevel=1",
      "-cp",
      tools.map((tool) => `${local(tool)}/*`).join(":"),
    ],
    ...opens.map((each) => `--add-opens=java.base/${each}=ALL-UNNAMED`),
    ...Object.entries(all).map((pair) => `-D${pair.join("=")}`),
    ...[`${import.meta.dirname}/java/${name}.java`, ...args],
  ];
}

/** Adds jars or folders to a command that `java` gave. */
export function withClassPath(command, entries) {
  const place = command.indexOf("-cp") + 1;
  return command.with(place, [command[place], ...entries].join(":"));
}

/** `command` gives the server's command line from its folder, its settings and its port. */
export async function serveMetastore(command) {
  const [name, port] = [`metastore-${randomBytes(4).toString("hex")}`, await freePort()];
  const settings = {
    "datanucleus.schema.autoCreateAll": true,
    "hive.metastore.schema.verification": false,
    "hive.metastore.warehouse.dir": `${readStack().hdfs.rpc}/${name}`,
  };
  const ready = async () => {
    const socket = connect(port, "127.0.0.1");
    return once(socket, "connect").finally(() => socket.destroy());
  };
  await startServer(name, command(runFolder(name), settings, String(port)), {
    env: { HADOOP_USER_NAME: "hdfs" },
    ready,
  });
  return { uri: `thrift://127.0.0.1:${port}`, [Symbol.asyncDispose]: () => stopServer(name) };
}

/** Hive 2.3, which comes with Spark. */
export const startMetastore = () =>
  serveMetastore((folder, settings, port) => java("Metastore", folder, settings, [port]));

/** Hive 3.1. It also speaks TLS, at `securedUri`, with a certificate that `ca` signed. */
export async function startMetastore3() {
  const [{ ca, server }, securedPort, password] = [makeCertificates(), await freePort(), "keystore"];
  const metastore = await serveMetastore((folder, settings, port) => {
    const [pem, keystore] = [write(`${folder}/server.pem`, server.key + server.cert), `${folder}/server.p12`];
    execFileSync("openssl", ["pkcs12", "-export", "-in", pem, "-out", keystore, "-passout", `pass:${password}`]);
    // The default is part of Hive's query engine.
    const expressions = {
      "metastore.expression.proxy": "org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy",
    };
    const args = [port, String(securedPort), keystore, password];
    return java("Metastore3", folder, { ...settings, ...expressions }, args, ["hdfs", "hive3"]);
  });
  return { ...metastore, securedUri: `thrift://127.0.0.1:${securedPort}`, ca };
}

/** Gives each statement's rows as JSON text. Paths are those of the stack's HDFS. */
export async function sparkSql(statements, metastore, classPath = []) {
  const folder = runFolder("spark", randomBytes(4).toString("hex"));
  const settings = {
    "spark.hadoop.fs.defaultFS": readStack().hdfs.rpc,
    "spark.hadoop.dfs.replication": 1,
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": false,
    "spark.sql.shuffle.partitions": 1,
    "spark.sql.warehouse.dir": `/${basename(folder)}`,
    ...(metastore && { "spark.sql.catalogImplementation": "hive", "spark.hadoop.hive.metastore.uris": metastore.uri }),
  };
  const [program, ...args] = withClassPath(java("Sql", folder, settings), classPath);
  const env = { ...process.env, HADOOP_USER_NAME: "hdfs", SPARK_LOCAL_IP: "127.0.0.1" };
  const running = promisify(execFile)(program, args, { cwd: folder, env, maxBuffer: 2 ** 28 });
  running.child.stdin.end(statements.join("\0"));
  return (await running).stdout.trimEnd().split("\n");
}
