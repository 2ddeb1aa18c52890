import { describe, expect, test } from "vitest";
import { mariadb, postgres } from "../../src/connectors/jdbc/dialects.ts";
import { timeWindow } from "../../src/connectors/jdbc/polling/window.ts";
import { subquery } from "../../src/connectors/jdbc/sql.ts";
import { parseJdbcUrl } from "../../src/connectors/jdbc/url.ts";

describe("a JDBC URL", () => {
  test.for([
    [
      "jdbc:postgresql://db/my%20blog?user=etl",
      { dialect: postgres, hosts: [{ host: "db", port: 5432 }], database: "my blog", user: "etl", tlsMode: "prefer" },
    ],
    [
      "jdbc:postgresql://[::1]:6432,b/x?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory",
      { hosts: [{ host: "::1", port: 6432 }, { host: "b" }], tlsMode: "require" },
    ],
    [
      "jdbc:mysql://db?useSSL=true&verifyServerCertificate=true&serverTimezone=GMT%2B8",
      { hosts: [{ port: 3306 }], tlsMode: "verify-ca", timeZone: "UTC+8" },
    ],
    [
      "jdbc:mariadb:sequential://a,b/x?tinyInt1isBit=false",
      { dialect: mariadb, parameters: new Map([["tinyint1isbit", "false"]]) },
    ],
  ])("%s is understood", ([url, settings]) => {
    expect(parseJdbcUrl({ url })).toMatchObject(settings);
  });

  test.for([
    ["jdbc:sqlserver://db;databaseName=x", "jdbc:postgresql://, jdbc:mysql://, jdbc:mariadb://"],
    ["postgres://db/x", "jdbc:postgresql://"],
    ["jdbc:postgresql://db/x?sslmode=verify", "is not one of"],
    ["jdbc:postgresql://db/x?sslrootcert=/etc/ca.pem", "spec.jdbc.tls.ca"],
    ["jdbc:mysql://db:port/x", "is not a host"],
  ])("%s is refused, with the remedy", ([url, message]) => {
    expect(() => parseJdbcUrl({ url })).toThrow(message);
  });
});

const RULE = `-- ${"-".repeat(100)}`;

test.for([
  ["SELECT 1;", "SELECT 1"],
  ["SELECT 1\n; -- a; b\n\n  --c\n", "SELECT 1\n"],
  ["SELECT 1;\r\n-- a\r\n", "SELECT 1"],
  ["SELECT ';' -- a\n"],
  ["SELECT 'a;--', 1 AS \"b; --\""],
  ["SELECT 'a;--'; -- that's all", "SELECT 'a;--'"],
  ["-- a;"],
  // A pattern that backtracks would never get past this.
  [`-- SELECT 0;\n${RULE}\nSELECT 1;\n${RULE}`, `-- SELECT 0;\n${RULE}\nSELECT 1`],
])("the query %j loses only its final semicolon, and the comments after that", ([query, kept = query]) => {
  expect(subquery(query)).toBe(`(\n${kept}\n) AS q`);
});

// A server's clock cannot be set to a daylight-saving change, so the rule is checked minute by minute here.
test.for([
  ["America/New_York", "2024-11-03T06:00:00Z"],
  ["America/New_York", "2024-03-10T07:00:00Z"],
  ["Europe/Berlin", "2024-10-27T01:00:00Z"],
  ["Australia/Lord_Howe", "2024-04-06T15:00:00Z"],
])("in %s around %s, no local time settles that a later write can still take", ([timeZone, change]) => {
  const minutes = Array.from({ length: 480 }, (_, minute) => Date.parse(change) + (minute - 240) * 60_000);
  const locals = minutes.map((time) => new Date(time).toLocaleString("sv", { timeZone }));

  for (const [index, now] of minutes.entries()) {
    for (const openFor of [0, 90]) {
      const began = Math.max(0, index - openFor);
      const window = timeWindow(
        { kind: "localTime" },
        { now, offset: 0, transactions: new Map([["open", minutes[began]]]) },
        { timeZone },
      );
      expect(locals.slice(began).filter(window.isSettled)).toEqual([]);
      if (began >= 62) expect(window.isSettled(locals[0])).toBe(true);
    }
  }
});
