// PGSync as it follows changes: from the log (`--wal`), or from its own triggers by way of Redis (`--daemon`).
import { freePort, local, runFolder, write } from "../../test/stack/processes.ts";
import { startFollower } from "../following.ts";
import { measureProcess } from "../measure.ts";
import { child, environmentFor, TUNED } from "./pgsync.ts";

const tags = child("tags", "tags", "name", "one_to_many");
const NODES = {
  table: "products",
  columns: ["id", "name"],
  children: [
    child("brands", "brand", "name", "one_to_one"),
    child("variants", "variants", "name", "one_to_many"),
    { ...tags, relationship: { ...tags.relationship, through_tables: ["product_tags"] } },
  ],
};

export async function followWithPgsync(database, front, mode) {
  const { name } = database;
  const config = write(
    runFolder("bench/pgsync-following.json"),
    JSON.stringify([{ database: name, index: name, nodes: NODES }]),
  );
  const running = new AsyncDisposableStack();
  const port = await freePort();
  running.use(
    startFollower([local("redis/bin/redis-server"), "--bind", "127.0.0.1", "--port", String(port), "--save", ""]),
  );
  const env = {
    ...TUNED,
    ...environmentFor(database, front),
    REDIS_HOST: "127.0.0.1",
    REDIS_PORT: port,
    GENERAL_LOGGING_LEVEL: "WARNING",
  };
  const command = [local("pgsync/bin/pgsync"), "--config", config];
  const isLog = mode === "the log";
  try {
    await measureProcess([local("pgsync/bin/bootstrap"), "--config", config], { env: { ...env, WAL: String(isLog) } });
    // Following the log loads nothing first.
    if (isLog) await measureProcess(command, { env });
  } catch (error) {
    await running.disposeAsync();
    throw error;
  }
  const follower = running.use(startFollower([...command, isLog ? "--wal" : "--daemon"], { env }));
  return { ...follower, [Symbol.asyncDispose]: () => running.disposeAsync() };
}
