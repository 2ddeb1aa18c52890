import type { Sql } from "./database.ts";
import type { Dialect } from "./dialect.ts";
import { sql } from "./sql.ts";

const limitOffset = (select: Sql, rows: number, offset?: number): Sql =>
  sql`${select} LIMIT ${rows}${offset ? ` OFFSET ${offset}` : ""}`;

export const postgres: Dialect = {
  scheme: "postgresql",
  defaultPort: 5432,
  paging: {
    comparesRows: true,
    limit: limitOffset,
    timeText: (time) => new Date(time).toISOString(),
    hash: (columns) => `(hashtext(ROW(${columns.join(", ")})::text) & 2147483647)`,
  },
  loadDriver: () => import("./postgres/driver.ts"),
  loadLog: () => import("./postgres/log.ts"),
  loadSlots: () => import("./postgres/slots.ts"),
};

const mysqlTime = (time: number): string => new Date(time).toISOString().replace("T", " ").slice(0, -1);

export const mariadb: Dialect = {
  scheme: "mariadb",
  defaultPort: 3306,
  paging: {
    comparesRows: false,
    limit: limitOffset,
    timeText: mysqlTime,
    // Texts of two collations cannot be joined, but their bytes can.
    hash: (columns) => `CRC32(CONCAT_WS(',', ${columns.map((column) => `CAST(${column} AS BINARY)`).join(", ")}))`,
  },
  loadDriver: () => import("./mysql/driver.ts"),
  loadLog: () => import("./mysql/log.ts"),
};

const mysql: Dialect = {
  ...mariadb,
  scheme: "mysql",
  impliedTlsMode(has) {
    if (has("verifyservercertificate", "true")) return "verify-ca";
    return has("usessl", "true") || has("requiressl", "true") ? "require" : undefined;
  },
};

export const DIALECTS: Dialect[] = [postgres, mysql, mariadb];
