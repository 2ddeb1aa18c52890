import { execFileSync } from "node:child_process";
import { local, runFolder } from "../../test/stack/processes.ts";
import { measureProcess } from "../measure.ts";

/** Compiles the job, and gives a function that measures it as two map tasks. */
export function esHadoop(direction, front) {
  const libraries = `${local("es-hadoop")}/*`;
  execFileSync("javac", ["-cp", libraries, "-d", runFolder("bench"), `${import.meta.dirname}/EsHadoopJob.java`]);
  const common = {
    "es.nodes": front.url,
    "es.nodes.wan.only": true,
    "mapreduce.local.map.tasks.maximum": 2,
    "mapreduce.client.completion.pollinterval": 100,
    "hadoop.tmp.dir": runFolder("bench"),
  };
  return (path, settings) =>
    measureProcess([
      ...["java", "--add-opens=java.base/java.io=ALL-UNNAMED", "-DHADOOP_USER_NAME=etl"],
      ...["-cp", `${runFolder("bench")}:${libraries}`, "EsHadoopJob", direction, path],
      ...Object.entries({ ...common, ...settings }).map((pair) => pair.join("=")),
    ]);
}
