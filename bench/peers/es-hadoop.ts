import { execFileSync } from "node:child_process";
import { globSync } from "node:fs";
import { local, runFolder } from "../../test/stack/processes.ts";
import { measureProcess } from "../measure.ts";

/** Larger bulks, and no refresh after each task. */
export const TUNED = { "es.batch.size.entries": 20_000, "es.batch.size.bytes": "4mb", "es.batch.write.refresh": false };

const OPENED = [
  "java.io",
  "java.lang",
  "java.lang.invoke",
  "java.net",
  "java.nio",
  "java.util",
  "sun.nio.ch",
  "sun.util.calendar",
];

/** Compiles a job, and gives a function that measures it with some arguments and settings. */
function compiled(job, libraries, front, properties = []) {
  const [java, classes] = [local("hadoop-java/lib/jvm/bin/java"), runFolder("bench")];
  execFileSync(`${java}c`, ["-proc:none", "-cp", libraries, "-d", classes, `${import.meta.dirname}/${job}.java`]);
  const common = { "es.nodes": front.url, "es.nodes.wan.only": true };
  return (args, settings) =>
    measureProcess(
      [
        ...[java, ...OPENED.map((each) => `--add-opens=java.base/${each}=ALL-UNNAMED`)],
        ...["HADOOP_USER_NAME=etl", `java.io.tmpdir=${classes}`, ...properties].map((each) => `-D${each}`),
        ...["-cp", `${classes}:${libraries}`, job, ...args],
        ...Object.entries({ ...common, ...settings }).map((pair) => pair.join("=")),
      ],
      { env: { SPARK_LOCAL_IP: "127.0.0.1" } },
    );
}

/** Gives a function that measures a load or an export as two map tasks. */
export function esHadoop(direction, front) {
  const job = compiled("EsHadoopJob", `${local("es-hadoop")}/*`, front);
  const common = {
    "mapreduce.local.map.tasks.maximum": 2,
    "mapreduce.client.completion.pollinterval": 100,
    "hadoop.tmp.dir": runFolder("bench"),
  };
  return (path, settings) => job([direction, path], { ...common, ...settings });
}

/** Gives a function that measures Spark as it loads a folder of Parquet through ES-Hadoop. */
export function spark(front) {
  const libraries = [`${local("spark")}/*`, ...globSync(local("es-hadoop/elasticsearch-*.jar"))].join(":");
  const properties = [
    "spark.ui.enabled=false",
    "spark.driver.host=127.0.0.1",
    `spark.sql.warehouse.dir=${runFolder("bench")}`,
  ];
  const job = compiled("SparkJob", libraries, front, properties);
  return (path, index, settings) => job([path, index], settings);
}
