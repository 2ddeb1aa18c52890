// The stream of a replication slot: changes come in, and acknowledgements go out.
import type pg from "pg";
import { both } from "pg-copy-streams";
import { at } from "../../../core/collections.ts";
import { messageOf } from "../../../core/fault.ts";
import type { Database } from "../database.ts";
import type { ConnectOptions } from "../dialect.ts";
import { type ChangeLog, logGap, type LogPosition } from "../log/change-log.ts";
import { LogQueue } from "../log/queue.ts";
import { classify } from "./driver.ts";
import { refuseAsStandby } from "./log-settings.ts";
import type { PgoutputDecoder } from "./pgoutput.ts";
import { ask, codeOf } from "./statements.ts";

/** The server drops a connection that has sent no status for `wal_sender_timeout`, even while we do not read. */
const STATUS_INTERVAL_MS = 1000;
const POSTGRES_EPOCH_MS = Date.UTC(2000, 0, 1);
const [WAL_DATA, KEEPALIVE, STATUS] = Buffer.from("wkr");
const WAL_DATA_HEADER = 25;
/** A commit with `synchronous_commit = off` is flushed, and so sent, within three times `wal_writer_delay`. */
const UNFLUSHED_MS = 600;
/** The slot is invalid, its publication or a segment is missing, or the log is damaged or cannot be converted. */
const UNREADABLE = /^(55000|42704|58P01|XX|22)/;

export function parseLsn(text: string): bigint {
  const [high = "", low = ""] = text.split("/");
  return (BigInt(`0x${high}`) << 32n) | BigInt(`0x${low}`);
}

const formatLsn = (lsn: bigint): string =>
  `${(lsn >> 32n).toString(16)}/${(lsn & 0xffffffffn).toString(16)}`.toUpperCase();

/** Tests transaction ids against the text of a snapshot. The log has only their low 32 bits, which wrap around. */
export function visibleIn(snapshot: string): (xid: number) => boolean {
  const [, next = "", running = ""] = snapshot.split(":");
  const low = (id: string): number => Number(BigInt(id) & 0xffffffffn);
  const [limit, open] = [low(next), new Set(running.split(",").filter(Boolean).map(low))];
  return (xid) => ((xid - limit) | 0) < 0 && !open.has(xid);
}

interface Opened {
  database: Database;
  client: pg.Client;
  options: ConnectOptions;
  decoder: PgoutputDecoder;
  slot: string;
  /** `isAsOpened` is a condition in SQL. The server says nothing when a publication stops sending a table. */
  publication: { name: string; isAsOpened: string };
  start: LogPosition;
  gap?: string;
}

export class ReplicationStream implements ChangeLog {
  readonly start: LogPosition;
  readonly gap?: string;
  readonly showsDdl = false;
  readonly #opened: Opened;
  readonly #stream: ReturnType<typeof both>;
  readonly #queue: LogQueue<number>;
  readonly #timer: NodeJS.Timeout;
  #received: bigint;
  /** 0 until the first checkpoint, which the server takes for no acknowledgement. */
  #acknowledged = 0n;
  /** Of the transaction that is arriving. */
  #xid?: number;

  constructor(opened: Opened) {
    const { database, client, options, slot, publication, start } = (this.#opened = opened);
    [this.start, this.gap, this.#received] = [start, opened.gap, parseLsn(start.at)];
    const command = `START_REPLICATION SLOT ${slot} LOGICAL ${start.at} (proto_version '1', publication_names '${publication.name}')`;
    // In object mode each message stays a buffer of its own.
    const framing = { alignOnCopyDataFrame: true, readableObjectMode: true };
    this.#stream = client.query(both(command, framing));
    this.#queue = new LogQueue({
      visibility: async () => visibleIn(at(await ask(database, "SELECT pg_current_snapshot()"), 0)[0] ?? ""),
      pause: () => this.#stream.pause(),
      resume: () => this.#stream.resume(),
      onSilence: (error) => this.#fail(error),
    });
    this.#stream.on("data", (message: Buffer) => this.#receive(message));
    this.#stream.on("error", (error) => this.#fail(error));
    this.#stream.on("end", () => this.#fail(new Error("the server ended the stream")));
    options.socket.on("close", () => this.#fail(new Error("the connection was closed")));
    this.#timer = setInterval(() => this.#sendStatus(true), STATUS_INTERVAL_MS);
  }

  read: ChangeLog["read"] = () => this.#queue.read();
  wait: ChangeLog["wait"] = (...until) => this.#queue.wait(...until);
  orderOf: ChangeLog["orderOf"] = (position) => parseLsn(position.at);

  async end(): ReturnType<ChangeLog["end"]> {
    const time = Date.now();
    const { database, publication } = this.#opened;
    const select = `SELECT pg_current_wal_flush_lsn(), pg_current_wal_insert_lsn(),
      current_setting('synchronous_standby_names'), ${publication.isAsOpened}`;
    const [flushed, inserted, standbys, isPublished] = at(await ask(database, select), 0);
    refuseAsStandby(standbys ?? "");
    if (isPublished !== "t") throw logGap("the publication has been changed");
    return { order: parseLsn(flushed ?? ""), time: flushed === inserted ? time : time - UNFLUSHED_MS };
  }

  /** It is sent with the next status, since each one may make the server write the slot to disk. */
  acknowledge({ at: lsn }: LogPosition): void {
    this.#acknowledged = parseLsn(lsn);
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.#sendStatus(false);
    this.#opened.options.socket.destroy();
  }

  #receive(bytes: Buffer): void {
    this.#queue.heard();
    try {
      if (bytes[0] === WAL_DATA) this.#decode(bytes);
      if (bytes[0] !== KEEPALIVE) return;
      // Without this, the slot of tables that never change would hold back the log of all the others.
      if (this.#xid === undefined) this.#reach(bytes.readBigUInt64BE(1));
      if (bytes[17] === 1) this.#sendStatus(false);
    } catch (error) {
      this.#queue.fail(logGap(`a message of the log could not be decoded (${messageOf(error)})`));
    }
  }

  #decode(bytes: Buffer): void {
    const message = this.#opened.decoder.decode(bytes, WAL_DATA_HEADER);
    const transaction = this.#xid ?? 0;
    if (message?.type === "rows") {
      this.#queue.add({ transaction, changes: message.changes, bytes: bytes.length });
    } else if (message?.type === "truncate") {
      const { schema, name } = at(message.tables, 0);
      this.#queue.add({ transaction, sweep: `${schema}.${name} was truncated` });
    } else if (message?.type === "begin") {
      this.#xid = message.xid;
    } else if (message?.type === "commit") {
      this.#xid = undefined;
      this.#reach(message.end);
    }
  }

  /** Until it has caught up with where it was asked to start, the server names earlier positions. */
  #reach(lsn: bigint): void {
    if (lsn < this.#received) return;
    this.#received = lsn;
    this.#queue.reach({ source: this.start.source, at: formatLsn(lsn) });
  }

  #sendStatus(wantsReply: boolean): void {
    if (this.#opened.options.socket.destroyed) return;
    const status = Buffer.alloc(34, STATUS);
    status.writeBigUInt64BE(this.#received, 1);
    status.writeBigUInt64BE(this.#acknowledged, 9);
    status.writeBigUInt64BE(this.#acknowledged, 17);
    status.writeBigUInt64BE(BigInt(Date.now() - POSTGRES_EPOCH_MS) * 1000n, 25);
    status[33] = Number(wantsReply && !this.#stream.isPaused());
    this.#stream.write(status);
  }

  /** The connection is closed at once, since the server cannot shut down or free the slot while it is open. */
  #fail(error: Error): void {
    const [code = "", { options }] = [codeOf(error), this.#opened];
    const gap = UNREADABLE.test(code) && logGap(`the server could not read the slot's log (SQLSTATE ${code})`);
    this.#queue.fail(gap || classify(error, options));
    options.socket.destroy();
  }
}
