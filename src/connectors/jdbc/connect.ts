import { Socket } from "node:net";
import type { ReadSecret } from "../../api/connection.ts";
import { readTls } from "../../api/credentials.ts";
import { failOver } from "../../core/failover.ts";
import { excerpt, Fault, messageOf } from "../../core/fault.ts";
import { networkFault } from "../../core/http.ts";
import type { Timeouts } from "../../core/servers.ts";
import { BadValue, type Row } from "./database.ts";
import { type Connect, CONNECT_TIMEOUT_MS, type ConnectOptions, type Dialect, type Server } from "./dialect.ts";
import type { JdbcEndpoint, SqlSourceSpec } from "./schema.ts";
import { parseJdbcUrl } from "./url.ts";

function faultsOf(subject: string, address: string): ConnectOptions["fault"] {
  return (kind, error) => {
    const detail = excerpt(messageOf(error));
    const fault = (reason: string, message: string): Fault => new Fault("environment", reason, `${subject} ${message}`);
    if (kind === "authentication") {
      return fault("AuthenticationFailed", `refuses the login (${detail}). Check the username and the Secret.`);
    }
    if (kind === "denied") return fault("AccessDenied", `denies access (${detail}). Grant the user SELECT on it.`);
    if (kind === "unavailable") return fault("ServerUnavailable", `is unavailable (${detail}). The sync waits for it.`);
    if (kind === "refused") return fault("ServerRefused", `refused a request (${detail}).`);
    if (kind === "badValue") {
      return new BadValue("environment", "ServerRefused", `${subject} refused a request (${detail}).`);
    }
    return networkFault(subject, address, error);
  };
}

/** We own the socket, so that no driver can hang on a dead connection or outlive an abort. */
async function openDatabase(
  connect: Connect,
  dialect: Dialect,
  options: Omit<ConnectOptions, "socket">,
  { timeout, signal }: Timeouts,
): Promise<Server | undefined> {
  const newSocket = (): Socket => new Socket({ signal }).setKeepAlive(true, 30_000).setNoDelay();
  const [socket, others] = [newSocket(), new Set<Socket>()];
  // PostgreSQL does not shut down while a reader of its log is behind, but it does close ordinary connections.
  socket.once("close", () => others.forEach((other) => other.destroy(new Error("the connection was closed"))));
  function withTimeout<T>(work: Promise<T>, limit = timeout): Promise<T> {
    const timer = setTimeout(() => socket.destroy(new Error(`no reply within ${limit / 1000} seconds`)), limit);
    return work.finally(() => clearTimeout(timer));
  }
  using onFailure = new DisposableStack();
  onFailure.defer(() => socket.destroy());
  const session = await withTimeout(connect({ ...options, socket }), Math.min(timeout, CONNECT_TIMEOUT_MS));
  if (!session) return undefined;
  onFailure.move();

  return {
    ...dialect.paging,
    dialect,
    newConnection() {
      const other = newSocket().on("error", () => undefined);
      others.add(other.once("close", () => others.delete(other)));
      return { ...options, socket: other };
    },
    async connectAgain(stop) {
      const signals = AbortSignal.any(signal ? [signal, stop] : [stop]);
      const again = await openDatabase(connect, dialect, options, { timeout, signal: signals });
      if (again) return again;
      throw options.fault("network", new Error("it no longer offers TLS"));
    },
    identifier: session.identifier,
    describe: (...query) => withTimeout(session.describe(...query)),
    eachRow: (...query) => withTimeout(session.eachRow(...query)),
    estimateRows: (...query) => withTimeout(session.estimateRows(...query)),
    clock: () => withTimeout(session.clock()),
    async rows(...query) {
      const rows: Row[] = [];
      await withTimeout(session.eachRow(...query, (row) => rows.push(row)));
      return rows;
    },
    async [Symbol.asyncDispose]() {
      // Logging out keeps the server from counting the connection as aborted.
      if (!socket.destroyed) await withTimeout(session.close(), 1000).catch(() => undefined);
      socket.destroy();
    },
  };
}

interface Choices extends Partial<Pick<SqlSourceSpec, "timeZone" | "capture">> {
  /** In place of the URL's. */
  hosts?: { host: string; port: number }[];
}

/**
 * Connects to the first of the URL's hosts that accepts the login and, under `capture: Log`, has a log to read.
 * `timeouts.timeout` bounds each statement.
 */
export async function connectTo(
  endpoint: JdbcEndpoint,
  readSecret: ReadSecret,
  timeouts: Timeouts,
  { timeZone = "UTC", capture = "Poll", hosts: only }: Choices = {},
): Promise<Server> {
  const { dialect, hosts: all, tlsMode, ...settings } = parseJdbcUrl(endpoint);
  const hosts = only ?? all;
  const { connect } = await dialect.loadDriver();
  const password = endpoint.password && (await readSecret(endpoint.password.secretKeyRef));
  const tls = {
    ...(await readTls(endpoint.tls, readSecret)),
    rejectUnauthorized: tlsMode.startsWith("verify"),
    verifiesHost: tlsMode === "verify-full",
  };
  const subject = `Connection "${endpoint.name}"`;

  async function connectToHost({ host, port }: (typeof hosts)[number]): Promise<Server> {
    const fault = faultsOf(subject, `${host}:${port}`);
    const options = { ...settings, host, port, password, timeZone, fault, isDirect: capture === "Log" };
    let database;
    if (tlsMode !== "disable") database = await openDatabase(connect, dialect, { ...options, tls }, timeouts);
    if (tlsMode === "disable" || tlsMode === "prefer") {
      database ??= await openDatabase(connect, dialect, options, timeouts);
    }
    if (database) return database;
    const message = `${subject}: ${host}:${port} offers no TLS, which the Connection requires.`;
    throw new Fault("environment", "TLSFailed", message);
  }
  if (capture === "Poll") return failOver(hosts, connectToHost, timeouts);

  const driver = await dialect.loadLog();
  async function connectToLog(host: (typeof hosts)[number]): Promise<Server> {
    await using onFailure = new AsyncDisposableStack();
    const database = onFailure.use(await connectToHost(host));
    await driver.checkHost?.(database);
    onFailure.move();
    return database;
  }
  return failOver(hosts, connectToLog, timeouts);
}
