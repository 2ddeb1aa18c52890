// The server writes a transaction to the binlog, and sends it, before it commits it in the storage engine. With
// semi-synchronous replication it waits for a replica in between. A query sees the transaction only afterwards.
import { at } from "../../../core/collections.ts";
import type { Database } from "../database.ts";
import { untilEnded } from "../log/waiting.ts";
import { ask, askByName, type BinlogServer, logStatus } from "./log-settings.ts";

export interface Transaction {
  /** Where it begins in the log. */
  order: bigint;
  /** In MySQL: the GTIDs or sessions that may still be committing it. Undefined while that may be any. */
  committers?: Set<string>;
}

export interface Visibility {
  test: () => Promise<(transaction: Transaction) => boolean>;
  /** The last file and offset before which everything is visible. */
  visibleEnd: (signal: AbortSignal) => Promise<string>;
}

const COMMITTING_SESSIONS = `SELECT id FROM information_schema.PROCESSLIST
  WHERE (state LIKE '%commit%' OR state LIKE '%semi-sync%') AND id <> CONNECTION_ID()`;

/** For a position such as `binlog.000012:345`. */
export function orderOf(position: string): bigint {
  const [, file = "0", offset = "0"] = /(\d+):(\d+)$/.exec(position) ?? [];
  return (BigInt(file) << 48n) + BigInt(offset);
}

/** MariaDB says how far the log has been committed. */
function inMariadb(database: Database): Visibility {
  async function visibleEnd(): Promise<string> {
    const status = await askByName(database, "SHOW STATUS LIKE 'binlog_snapshot_%'");
    return `${status.binlog_snapshot_file ?? ""}:${status.binlog_snapshot_position ?? ""}`;
  }
  return {
    visibleEnd,
    async test() {
      const end = orderOf(await visibleEnd());
      return ({ order }) => order < end;
    },
  };
}

/** MySQL says what is being committed: by GTID if it has them, and otherwise by session. */
function inMysql(database: Database, server: BinlogServer): Visibility {
  async function committing(): Promise<Set<string>> {
    if (!server.hasGtids) return new Set((await ask(database, COMMITTING_SESSIONS)).flat() as string[]);
    // As in `uuid:7#12:8#15,uuid:3#9`, where the number after each # is a session. A tag may follow a uuid.
    const owned = at(await ask(database, "SELECT @@global.gtid_owned"), 0)[0] ?? "";
    return new Set(Array.from(owned.matchAll(/:(\d+)#/g), (match) => at(match, 1)));
  }
  return {
    async visibleEnd(signal) {
      const [file = "", offset = ""] = await logStatus(database, server);
      await untilEnded(committing, signal);
      return `${file}:${offset}`;
    },
    async test() {
      const now = await committing();
      return (transaction) => (transaction.committers = transaction.committers?.intersection(now) ?? now).size === 0;
    },
  };
}

export const visibilityIn = (database: Database, server: BinlogServer): Visibility =>
  server.isMariadb ? inMariadb(database) : inMysql(database, server);
