// Hive 2.3's own driver with Elastic's storage handler. It runs MapReduce in its own process.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { openSync } from "node:fs";
import { runFolder } from "./processes.ts";
import { java } from "./spark.ts";

export function startHive(metastore, more = {}) {
  const folder = runFolder(`hive-${randomBytes(4).toString("hex")}`);
  const settings = {
    "hive.metastore.uris": metastore.uri,
    "hive.exec.scratchdir": `${folder}/scratch`,
    "hive.exec.submit.local.task.via.child": false,
    "hive.exec.counters.pull.interval": 50,
    "hive.cbo.enable": false,
    "hive.stats.autogather": false,
    "mapreduce.framework.name": "local",
    "mapreduce.task.io.sort.mb": 4,
    "mapreduce.jobtracker.staging.root.dir": `${folder}/staging`,
    "hadoop.tmp.dir": `${folder}/hadoop`,
    ...more,
  };
  const args = Object.entries(settings).map((pair) => pair.join("="));
  const [program, ...rest] = java("HiveQl", folder, { "file.encoding": "UTF-8" }, args, ["spark", "hive-driver"]);
  const log = `${folder}/log`;
  const opens = ["io", "util.concurrent", "util.concurrent.atomic", "util.regex", "text", "sql"];
  const options = opens.map((name) => `--add-opens=java.${name === "sql" ? name : "base"}/java.${name}=ALL-UNNAMED`);
  const env = { ...process.env, HADOOP_USER_NAME: "hdfs", JDK_JAVA_OPTIONS: options.join(" ") };
  const child = spawn(program, rest, { cwd: folder, env, stdio: ["pipe", "pipe", openSync(log, "a")] });
  const [chunks, exited] = [child.stdout.setEncoding("utf8")[Symbol.asyncIterator](), once(child, "exit")];

  return {
    /** Gives the rows, each as a list of its values' text. */
    async query(statement) {
      child.stdin.write(`${statement.replaceAll("\n", " ")}\n`);
      let text = "";
      while (!text.endsWith("\0")) text += (await chunks.next()).value ?? "ERROR Hive has exited.\0";
      if (text.startsWith("ERROR ")) throw new Error(`${text.slice(0, -1)} See ${log}`);
      return text === "\0"
        ? []
        : text
            .slice(0, -1)
            .split("\n")
            .map((row) => row.split("\t"));
    },
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}
