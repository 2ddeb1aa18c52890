// Reads the binlog of MySQL or MariaDB as a replica does. The server keeps nothing for us, so there is no slot.
import ZongJi from "@vlasky/zongji";
import { randomInt } from "node:crypto";
import { Fault } from "../../../core/fault.ts";
import { within } from "../../../core/time.ts";
import { CONNECT_TIMEOUT_MS, type ConnectOptions, type Server } from "../dialect.ts";
import { type ChangeLog, isLogGap, logGap, type LogPosition, type LogRequest } from "../log/change-log.ts";
import { LogQueue } from "../log/queue.ts";
import type { TableName } from "../log/row-change.ts";
import { reportingWait } from "../log/waiting.ts";
import { BinlogEvents } from "./binlog-events.ts";
import { loggedTables } from "./binlog-rows.ts";
import { classify, driverOptions } from "./driver.ts";
import { ask, type BinlogServer, checkedServer, logStatus, missingPrivileges } from "./log-settings.ts";
import { orderOf, type Transaction, visibilityIn } from "./visibility.ts";

/** Heartbeats, every so many nanoseconds, show each side that the other lives. The timeout lets us stop reading a while. */
const SESSION = "SET @master_heartbeat_period = 2000000000, net_write_timeout = 3600";
const CANNOT_READ_BINLOG = 1236;
const SETTINGS_INTERVAL_MS = 10_000;

function splitPosition(position: string): { filename: string; position: number } {
  const colon = position.lastIndexOf(":");
  return { filename: position.slice(0, colon), position: Number(position.slice(colon + 1)) };
}

function faultOf(error: Error, options: ConnectOptions, server: BinlogServer): Error | undefined {
  const { errno, code, fatal } = error as { errno?: number; code?: string; fatal?: boolean };
  // The library also hands over the event itself, which starts a sweep.
  if (error.message.startsWith("Server sent a ")) return undefined;
  if (errno === CANNOT_READ_BINLOG) return logGap("the server cannot read its binlog from the sync's position");
  // MariaDB refuses with the error of a wrong password.
  if (errno === 1227 || errno === 1045) return missingPrivileges(server);
  const isOfConnection = errno !== undefined || fatal === true || (code !== undefined && !code.startsWith("ERR_"));
  return isOfConnection ? classify(error, options) : logGap("an event of the binlog could not be decoded");
}

async function openAt(database: Server, server: BinlogServer, request: LogRequest, at: string): Promise<ChangeLog> {
  const tables = await loggedTables(database, request.tables);
  using onFailure = new DisposableStack();
  const [options, sockets] = [database.newConnection(), new DisposableStack()];
  sockets.defer(() => options.socket.destroy());
  onFailure.use(sockets);
  // The library makes two connections: one for the log, and one for its questions.
  function stream(): unknown {
    const another = database.newConnection();
    sockets.defer(() => another.socket.destroy());
    return (driverOptions(another).stream as () => unknown)();
  }
  const reader = new ZongJi({ ...driverOptions(options), stream, timezone: "Z" });
  const started = Promise.withResolvers<string>();
  function fail(error: Error | undefined): void {
    if (!error) return;
    queue.fail(error);
    started.reject(error);
  }
  const queue = new LogQueue<Transaction>({
    visibility: visibilityIn(database, server).test,
    pause: () => reader.connection?.pause(),
    resume: () => reader.connection?.resume(),
    onSilence: (error) => fail(classify(error, options)),
  });
  const events = new BinlogEvents(queue, server, tables);
  reader.on("error", (error: Error) => fail(faultOf(error, options, server)));
  reader.on("binlog", (event) => {
    queue.heard();
    try {
      events.take(event);
    } catch (error) {
      fail(faultOf(error as Error, options, server));
    }
    if (events.source !== undefined) started.resolve(events.source);
  });

  const bySchema = Map.groupBy(request.tables, ({ schema }) => schema);
  const includeSchema = Object.fromEntries(
    bySchema.entries().map(([schema, some]) => [schema, some.map(({ name }) => name)]),
  );
  // The server ends the stream of any other reader with the same id.
  reader.start({ ...splitPosition(at), serverId: randomInt(2 ** 30, 2 ** 31), includeSchema });
  reader.connection?.query(SESSION, () => undefined);
  reader.connection?.on("end", () => fail(classify(new Error("the connection was closed"), options)));
  const source = await within({ timeout: CONNECT_TIMEOUT_MS, signal: request.signal }, started.promise).catch(
    (error: unknown) => {
      throw error instanceof Fault || request.signal.aborted ? error : classify(error, options);
    },
  );
  const closing = onFailure.move();

  let checkedAt = Date.now();
  return {
    start: { source, at },
    showsDdl: true,
    read: () => queue.read(),
    wait: (...until) => queue.wait(...until),
    orderOf: (position) => orderOf(position.at),
    acknowledge: () => undefined,
    async end() {
      const time = Date.now();
      if (time > checkedAt + SETTINGS_INTERVAL_MS) {
        Object.assign(server, await checkedServer(database, request.tables));
        checkedAt = time;
      }
      const [file = "", offset = ""] = await logStatus(database, server);
      return { order: orderOf(`${file}:${offset}`), time };
    },
    [Symbol.dispose]: () => closing.dispose(),
  };
}

/** Throws LogGap if the position is not in this server's log. */
async function resume(
  database: Server,
  server: BinlogServer,
  request: LogRequest,
  stored: LogPosition,
): Promise<ChangeLog> {
  if (!stored.source.startsWith(`${server.id}/`)) throw logGap("the server is another one, as after a failover");
  const { filename, position } = splitPosition(stored.at);
  const [, size] = (await ask(database, "SHOW BINARY LOGS")).find(([name]) => name === filename) ?? [];
  if (!(Number(size) >= position)) throw logGap("the binlog has been purged beyond the sync's position");
  const log = await openAt(database, server, request, stored.at);
  if (log.start.source === stored.source) return log;
  log[Symbol.dispose]();
  throw logGap("the binlog has been reset");
}

export async function openLog(database: Server, request: LogRequest): Promise<ChangeLog> {
  const server = await checkedServer(database, request.tables);
  let gap;
  try {
    if (request.stored) return await resume(database, server, request, request.stored);
  } catch (error) {
    if (!isLogGap(error)) throw error;
    gap = error.message;
  }
  const end = await reportingWait(request, visibilityIn(database, server).visibleEnd(request.signal));
  return { ...(await openAt(database, server, request, end)), gap };
}

export async function checkNewReader(database: Server, tables: TableName[]): Promise<void> {
  const { signal } = new AbortController();
  // Only asking for the log shows whether the user may have it.
  (await openLog(database, { name: "", tables, slot: "Temporary", onWait: () => undefined, signal }))[Symbol.dispose]();
}
