// DuckDB, which also makes the benchmarks' columnar files, with pyarrow as their writer.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { local } from "../../test/stack/processes.ts";

const python = (...args) =>
  promisify(execFile)(local("duckdb/bin/python"), [`${import.meta.dirname}/duckdb-files.py`, ...args]);

/** Each file's name gives its format: .parquet, .orc, .json or .csv. */
export const writeRows = (query, ...files) => python("write", query, ...files);

/** The CPU seconds of one thread, without start-up. The JSON is thrown away. */
export const parquetToJson = async (file) => Number((await python("convert", file)).stdout);
