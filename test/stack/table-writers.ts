// Real writers of Iceberg and Delta tables. Each is one process that stays up, since starting it costs the most.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { openSync } from "node:fs";
import { createInterface } from "node:readline";
import { parseExact } from "../../src/core/json.ts";
import { local, runFolder, write } from "./processes.ts";
import { java } from "./spark.ts";

/** Commands and answers are lines of JSON. Numbers that a double would change come back as ExactNumbers. */
function converse(name, [program, ...args], options) {
  const log = write(runFolder("logs", `${name}.log`), "");
  const child = spawn(program, args, { ...options, stdio: ["pipe", "pipe", openSync(log, "a")] });
  const [ended, answers] = [once(child, "close"), createInterface(child.stdout)[Symbol.asyncIterator]()];
  return {
    async ask(command) {
      child.stdin.write(`${JSON.stringify(command)}\n`);
      const { value, done } = await answers.next();
      const { result, error } = done ? { error: `It has ended. See ${log}.` } : parseExact(value);
      if (error) throw new Error(`${JSON.stringify(command).slice(0, 500)}\n${error}`);
      return result;
    },
    async stop() {
      child.kill("SIGKILL");
      await ended;
    },
  };
}

const uniqueName = (prefix) => `${prefix}-${randomBytes(4).toString("hex")}`;

/**
 * Spark with both formats. The catalog `lake` keeps the Iceberg table `lake.db.t` in WAREHOUSE/db/t, where `warehouse`
 * is a folder or an hdfs:// URI. With a `metastore`, the catalog `hive` keeps its tables there. A Delta table goes by
 * delta.`PATH`.
 */
export function startSparkWriter({ warehouse, metastore = undefined, settings = {} }) {
  const name = uniqueName("spark");
  const catalog = (called, options) => ({
    [`spark.sql.catalog.${called}`]: "org.apache.iceberg.spark.SparkCatalog",
    ...Object.fromEntries(
      Object.entries({ warehouse, "cache-enabled": false, ...options }).map(([key, value]) => [
        `spark.sql.catalog.${called}.${key}`,
        value,
      ]),
    ),
  });
  const all = {
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": false,
    "spark.hadoop.dfs.replication": 1,
    "spark.sql.shuffle.partitions": 1,
    // In the other order, Iceberg's rules fail on an UPDATE of a Delta table.
    "spark.sql.extensions":
      "io.delta.sql.DeltaSparkSessionExtension,org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    // Spark's faster reader fails on a nested column that a file lacks, if columns are mapped by id.
    "spark.sql.parquet.enableNestedColumnVectorizedReader": false,
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    ...catalog("lake", { type: "hadoop" }),
    ...(metastore && catalog("hive", { type: "hive", uri: metastore.uri })),
    // Its cache of equality deletes outlasts a change of their columns' types, and then fails.
    "spark.sql.iceberg.executor-cache.enabled": false,
    // The stack's metastore has no tables for locks.
    "spark.hadoop.iceberg.engine.hive.lock-enabled": false,
    "spark.sql.jsonGenerator.ignoreNullFields": false,
    // On a few rows, generating code takes longer than running it.
    "spark.sql.codegen.wholeStage": false,
    "spark.sql.adaptive.enabled": false,
    "spark.databricks.delta.snapshotPartitions": 1,
    "spark.databricks.delta.retentionDurationCheck.enabled": false,
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": 1,
    ...settings,
  };
  const command = java("TableWriter", runFolder("spark", name), all, [], ["spark", "table-formats"]);
  const env = { ...process.env, HADOOP_USER_NAME: "hdfs", SPARK_LOCAL_IP: "127.0.0.1" };
  const { ask, stop } = converse(name, command, { cwd: runFolder("spark", name), env });
  return {
    /** Runs the statements in turn, and gives the rows of the last. Timestamps are cut to milliseconds. */
    async sql(...statements) {
      let rows;
      for (const text of statements) rows = await ask({ command: "sql", text });
      return rows;
    },
    /** A table's rows, with timestamps spelled as Tributary spells them. `table` may go on, as with VERSION AS OF. */
    read: (table) => ask({ command: "read", text: `SELECT * FROM ${table}` }),
    /**
     * One commit to an Iceberg table, as Flink makes them. `inserts` and `deletes` are rows, and `equality` names the
     * columns by which the deletes match. Deletes are scoped to their rows' partitions, unless `global` is set and the table
     * was once unpartitioned. `deletedPositions` are deleted from each new file. Also: `format`, `wholeRows`, `shredded`.
     */
    commit: (table, changes) => ask({ command: "commit", table, ...changes }),
    /** For the types and the defaults that Spark's SQL lacks: `{name, type, initial, parent}`. */
    addColumn: (table, column) => ask({ command: "addColumn", table, ...column }),
    checkpoint: (path) => ask({ command: "checkpoint", path }),
    [Symbol.asyncDispose]: stop,
  };
}

/** pyiceberg and delta-rs. A table's methods are those of python/write_tables.py, and take their arguments by name. */
export function startPythonWriter() {
  const command = [local("table-writers/bin/python"), `${import.meta.dirname}/python/write_tables.py`];
  const { ask, stop } = converse(uniqueName("table-writers"), command, {
    env: { ...process.env, AWS_EC2_METADATA_DISABLED: "true" },
  });
  const remote = (format, address) =>
    new Proxy(
      {},
      {
        get: (_, method) =>
          method === "then" ? undefined : (named) => ask({ format, address, method, arguments: named ?? {} }),
      },
    );
  return {
    iceberg: (table, catalog) => remote("iceberg", { table, catalog }),
    delta: (table, storage = undefined) => remote("delta", { table, storage }),
    [Symbol.asyncDispose]: stop,
  };
}

/** A catalog for pyiceberg, which keeps the table `db.t` in FOLDER/db/t. */
export const folderCatalog = (folder) => ({
  type: "sql",
  uri: `sqlite:///${folder}/catalog.db`,
  warehouse: `file://${folder}`,
});
