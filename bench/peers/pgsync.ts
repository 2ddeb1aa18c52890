import { local, runFolder, write } from "../../test/stack/processes.ts";
import { measureProcess } from "../measure.ts";

/** No gzip on loopback, and larger reads. */
export const TUNED = {
  ELASTICSEARCH_HTTP_COMPRESS: "false",
  QUERY_CHUNK_SIZE: "20000",
  ELASTICSEARCH_THREAD_COUNT: "3",
};

export const child = (table, label, column, type) => ({
  table,
  label,
  columns: [column],
  relationship: { variant: "scalar", type },
});

export const environmentFor = ({ server, name }, front) => ({
  PG_HOST: server.host,
  PG_PORT: server.port,
  PG_USER: "admin",
  PG_PASSWORD: server.password,
  PG_DATABASE: name,
  ELASTICSEARCH_URL: front.url,
  ELASTICSEARCH_TIMEOUT: "120",
  CHECKPOINT_PATH: runFolder("bench"),
});

/** It polls, as Tributary does, and so needs no triggers, slot or Redis. Its documents also have a `_meta` field. */
export function pgsync({ server, name }, front, index, settings, until) {
  const nodes = {
    table: "posts",
    columns: ["id", "title"],
    children: [child("authors", "author", "name", "one_to_one"), child("comments", "comments", "body", "one_to_many")],
  };
  const schema = write(runFolder("bench/pgsync.json"), JSON.stringify([{ database: name, index, nodes }]));
  const env = { ...settings, ...environmentFor({ server, name }, front) };
  return measureProcess([local("pgsync/bin/pgsync"), "--polling", "--config", schema], { env, until });
}
