// Follows the transactions in a stream of binlog events, and puts what they do to the watched tables in the queue.
import type { AnyBinlogEvent, BinlogEventByTypeName, BinlogEventTypeName, QueryEvent } from "@vlasky/zongji";
import type { LogPosition } from "../log/change-log.ts";
import type { LogQueue } from "../log/queue.ts";
import type { RowChange, TableName } from "../log/row-change.ts";
import { changesIn, type LoggedTable, type RowsEvent } from "./binlog-rows.ts";
import type { BinlogServer } from "./log-settings.ts";
import { orderOf, type Transaction } from "./visibility.ts";

/** Beyond either, the commit of a prepared XA transaction starts a sweep. */
const MAX_PREPARED_ROWS = 1000;
const MAX_PREPARED = 1000;
const MAX_SESSIONS = 10_000;

const COMMENTS = /^(\s|\/\*[^!].*?\*\/|(--|#)[^\n]*\n)*/s;
const CHANGES_NO_ROWS =
  /^(SAVEPOINT|ROLLBACK|RELEASE|ANALYZE|OPTIMIZE|FLUSH|GRANT|REVOKE|SET\s+PASSWORD|(CREATE|ALTER|RENAME|DROP)\s+USER)\b/i;
/** These are in the log only if a session has set its own `binlog_format`. Their triggers may write to any table. */
const WRITES_ROWS = /^(INSERT|UPDATE|DELETE|REPLACE|SELECT|WITH|DO|CALL|LOAD)\b/i;

const is = <Name extends BinlogEventTypeName>(
  event: AnyBinlogEvent,
  ...names: Name[]
): event is BinlogEventByTypeName<Name> => (names as string[]).includes(event.getTypeName());

/** The watched table whose rows a statement may have changed. The statement itself may hold values, and is never shown. */
export function tableChangedBy(
  { query, schema }: Pick<QueryEvent, "query" | "schema">,
  tables: TableName[],
): TableName | undefined {
  const [statement, text] = [query.replace(COMMENTS, ""), query.toLowerCase().replaceAll("``", "`")];
  if (CHANGES_NO_ROWS.test(statement)) return undefined;
  const mentions = (name: string): boolean =>
    new RegExp(`(?<![\\w$])${name.toLowerCase().replace(/[^\w\s]/gu, ".")}(?![\\w$])`, "u").test(text);
  const near = tables.filter((table) => table.schema.toLowerCase() === schema.toLowerCase() || mentions(table.schema));
  return near.find(({ name }) => mentions(name)) ?? (WRITES_ROWS.test(statement) ? near[0] : undefined);
}

interface Open {
  transaction: Transaction;
  /** False for a lone statement, such as DDL, which ends the transaction itself. */
  awaitsCommit: boolean;
  session?: number;
  /** Its changes so far, in case it turns out to be an XA transaction. Undefined once they are too many. */
  changes?: RowChange[];
  xaId?: string;
}

export class BinlogEvents {
  /** That of the file being read. Undefined until its first event has arrived. */
  source?: string;
  readonly #queue: LogQueue<Transaction>;
  readonly #server: BinlogServer;
  readonly #tables: Map<string, LoggedTable>;
  /** The rows of an XA transaction are logged when it is prepared, and become visible only when it commits. */
  readonly #prepared = new Map<string, RowChange[]>();
  /** The latest transaction of each session that wrote to a watched table. */
  readonly #latest = new Map<number, Transaction>();
  #file = "";
  #offset = 0;
  #open?: Open;

  constructor(queue: LogQueue<Transaction>, server: BinlogServer, tables: Map<string, LoggedTable>) {
    this.#queue = queue;
    this.#server = server;
    this.#tables = tables;
  }

  take(event: AnyBinlogEvent): void {
    if (is(event, "Heartbeat")) return;
    if (is(event, "Rotate")) {
      [this.#file, this.#offset, this.#open] = [event.binlogName, event.position, undefined];
      return;
    }
    // A file that was made anew, as by RESET MASTER, has the name of an old one but not its time.
    if (is(event, "Format")) this.source = `${this.#server.id}/${event.timestamp}`;
    else if (is(event, "Gtid", "AnonymousGtid", "MariadbGtid")) this.#begin(event);
    else if (is(event, "WriteRows", "UpdateRows", "DeleteRows")) this.#rows(event as RowsEvent);
    else if (is(event, "Query")) this.#statement(event);
    else if (is(event, "TableMap")) this.#checkMetadata(event);
    else if (is(event, "PartialUpdateRows")) this.#add({ sweep: "a session logs partial updates of JSON columns" });
    else if (is(event, "TransactionPayload")) this.#add({ sweep: "a session logs compressed transactions" });
    // The event that marks a shutdown is empty. An incident, or LOAD DATA as a statement, is not.
    else if (is(event, "Unknown") && event.size > 0) this.#add({ sweep: "the binlog has an event that lists no rows" });
    else if (is(event, "XaPrepare") && !event.onePhase) this.#prepare();

    if (is(event, "Xid", "XaPrepare", "TransactionPayload")) this.#open = undefined;
    if (this.#open || event.nextPosition <= this.#offset) return;
    this.#offset = event.nextPosition;
    this.#queue.reach(this.#position);
  }

  get #position(): LogPosition {
    return { source: this.source ?? "", at: `${this.#file}:${this.#offset}` };
  }

  #begin(event: BinlogEventByTypeName<"Gtid" | "AnonymousGtid" | "MariadbGtid">): void {
    const committers = this.#server.hasGtids && is(event, "Gtid") ? new Set([String(event.gno)]) : undefined;
    const awaitsCommit = is(event, "MariadbGtid") && !event.standalone;
    this.#open = { transaction: { order: orderOf(this.#position.at), committers }, awaitsCommit, changes: [] };
  }

  #add(entry: { changes?: RowChange[]; bytes?: number; sweep?: string; isDdl?: boolean }): void {
    const { transaction = { order: 0n }, session } = this.#open ?? {};
    if (this.#open && entry.sweep) this.#open.changes = undefined;
    if (session !== undefined) {
      if (this.#latest.size >= MAX_SESSIONS) this.#latest.clear();
      this.#latest.set(session, transaction);
    }
    this.#queue.add({ ...entry, transaction });
  }

  #rows(event: RowsEvent): void {
    const [changes, open] = [changesIn(event, this.#tables), this.#open];
    if (changes.length === 0) return;
    this.#add({ changes, bytes: event.size });
    if (open?.changes && open.changes.length + changes.length > MAX_PREPARED_ROWS) open.changes = undefined;
    open?.changes?.push(...changes);
  }

  #checkMetadata(event: BinlogEventByTypeName<"TableMap">): void {
    if (!event.hasSelfDescribingMetadata()) this.#add({ sweep: "rows were logged without binlog_row_metadata = FULL" });
  }

  #statement(event: QueryEvent): void {
    const [, xa, xaId = ""] = /^XA (START|END|COMMIT|ROLLBACK) (\S+)/.exec(event.query) ?? [];
    const open = this.#open;
    if (open) this.#noteSession(open, event.slaveProxyId);
    if (event.query === "BEGIN" || xa === "START" || xa === "END") {
      if (open) Object.assign(open, { awaitsCommit: true, xaId });
      return;
    }
    if (xa === "COMMIT") {
      const changes = this.#prepared.get(xaId);
      if (changes?.length !== 0) this.#add(changes ? { changes } : { sweep: "an XA transaction was committed" });
    }
    this.#prepared.delete(xaId);
    const isEnd = xa !== undefined || event.query === "COMMIT" || event.query === "ROLLBACK";
    if (!isEnd && !CHANGES_NO_ROWS.test(event.query)) {
      const watched = Array.from(this.#tables.values(), ({ table }) => table);
      const table = tableChangedBy(event, watched);
      const sweep = table && `a statement that lists no rows may have changed ${table.schema}.${table.name}`;
      const isDdl = !WRITES_ROWS.test(event.query);
      if (sweep ?? isDdl) this.#add({ sweep, isDdl });
    }
    if (isEnd || !open?.awaitsCommit) this.#open = undefined;
  }

  /** A busy session is nearly always committing something. Its next transaction shows that the one before has ended. */
  #noteSession(open: Open, session: number): void {
    const { isMariadb, hasGtids, isReplica } = this.#server;
    // A replica logs the ids of its primary's sessions.
    if (isMariadb || hasGtids || isReplica || open.session !== undefined) return;
    const earlier = this.#latest.get(session);
    if (earlier) earlier.committers = new Set();
    this.#latest.delete(session);
    open.session = session;
    open.transaction.committers = new Set([String(session)]);
  }

  #prepare(): void {
    const { xaId, changes } = this.#open ?? {};
    if (xaId && changes && this.#prepared.size < MAX_PREPARED) this.#prepared.set(xaId, changes);
  }
}
