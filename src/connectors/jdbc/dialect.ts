import type { Socket } from "node:net";
import type { Fault } from "../../core/fault.ts";
import type { TlsMaterial } from "../../core/servers.ts";
import type { Database, Paging, Session } from "./database.ts";
import type { ChangeLog, LogRequest } from "./log/change-log.ts";
import type { TableName } from "./log/row-change.ts";

export const CONNECT_TIMEOUT_MS = 10_000;

export type TlsMode = "disable" | "prefer" | "require" | "verify-ca" | "verify-full";

/** Whether a URL's parameter has one of the values. Both are given in lower case. */
export type HasParameter = (name: string, ...values: string[]) => boolean;

/**
 * All that is particular to one database. To add one, describe it in `dialects.ts`, and put its driver in a folder
 * beside `postgres/`. It is loaded just to check a URL, so it must leave the client library to `loadDriver`.
 */
export interface Dialect {
  /** As in `jdbc:SCHEME://`. */
  scheme: string;
  defaultPort: number;
  paging: Paging;
  /** Called for a URL that has no `sslmode` and does not turn TLS off. The default reads it as PostgreSQL's JDBC does. */
  impliedTlsMode?: (has: HasParameter) => TlsMode | undefined;
  /** Called each time a worker or a probe connects, before the first host is tried. */
  loadDriver(): Promise<{ connect: Connect }>;
  /** Called under `capture: Log`. */
  loadLog(): Promise<LogDriver>;
  /** Given if the server keeps its log for each reader, so that a reader which stops can fill its disk. */
  loadSlots?: () => Promise<SlotDriver>;
}

/** An open database, and the way to more connections to the same host with the same login. */
export interface Server extends Database {
  dialect: Dialect;
  /** For one more connection. Its socket is destroyed when this database's own closes. */
  newConnection(): ConnectOptions;
  /** Opens another session, which the signal also closes. Another of the URL's hosts could give older rows. */
  connectAgain: (signal: AbortSignal) => Promise<Server>;
}

export interface LogDriver {
  /** Throws if this host's log cannot be read, so that the URL's next host is tried. */
  checkHost?(database: Server): Promise<void>;
  /** Throws a Fault that blames the spec if the log could not be read, or the server has little room for a reader. */
  checkNewReader(database: Server, tables: TableName[], otherNewReaders: number): Promise<void>;
  openLog(database: Server, request: LogRequest): Promise<ChangeLog>;
}

export interface SlotReport {
  /** Undefined if there is no slot. */
  retainedBytes?: number;
  /** Whether it held more than its limit, and was dropped. */
  isDropped: boolean;
  /** What would make the server safer. */
  advice?: string;
}

/** What is done for a sync's slot whether or not its worker runs. `name` is that of the LogRequest. */
export interface SlotDriver {
  /** Drops the slot if it holds back more than `maxBytes`, and undoes whatever else has begun to harm the database. */
  guardSlot(database: Server, name: string, maxBytes: number): Promise<SlotReport>;
  /** Removes all that the sync has made in the database. False on a standby, whose primary may still have some. */
  releaseSlot(database: Server, name: string): Promise<boolean>;
  /** Removes what a temporary slot leaves behind, if no other run uses it and the next can make it again. */
  cleanUpTemporarySlot(database: Server, name: string): Promise<void>;
}

/**
 * Called for each of the URL's hosts until one succeeds. It resolves to undefined if `tls` is set and the server has
 * none, and is then called again without `tls` if the URL allows that.
 */
export type Connect = (options: ConnectOptions) => Promise<Session | undefined>;

export interface ConnectOptions {
  /** Not yet connected. The driver must use it, since destroying it is how a timeout or an abort ends a statement. */
  socket: Socket;
  host: string;
  port: number;
  database?: string;
  user?: string;
  password?: string;
  tls?: TlsMaterial & { verifiesHost: boolean };
  /** The URL's parameters, by their names in lower case. */
  parameters: Map<string, string>;
  /** Set if no pooler is in between, so that statements can be sent without waiting for each reply. */
  isDirect?: boolean;
  /** The zone of timestamps that have none. */
  timeZone: string;
  /** Makes the Fault, with its reason and remedy, for an error that the driver has classified. */
  fault: (
    kind: "authentication" | "denied" | "unavailable" | "refused" | "badValue" | "network",
    error: unknown,
  ) => Fault;
}
