import mysql from "mysql2";
import { expect, test } from "vitest";
import { cellOf, mysqlType } from "../../src/connectors/jdbc/mysql/types.ts";
import { parseJdbcUrl } from "../../src/connectors/jdbc/url.ts";

// MySQL has had VECTOR only since 9.0, which the stack does not run.
test("a MySQL vector is an array of its floats, each in its shortest form", () => {
  const column = mysqlType({ columnType: mysql.Types.VECTOR, characterSet: 63, flags: 0 }, {});

  expect(JSON.stringify(column.decode(cellOf([...new Float32Array([1.1, -2, 3e-5])])))).toBe("[1.1,-2.0,0.00003]");
});

test.for([
  ["jdbc:mariadb://db/x", true],
  ["jdbc:mariadb://db/x?tinyInt1isBit=false", 1],
])("under %s, a TINYINT(1) of 1 is %s", ([url, value]) => {
  const column = mysqlType({ columnType: mysql.Types.TINY, columnLength: 1, flags: 0 }, parseJdbcUrl({ url }));

  expect(column.decode("1")).toBe(value);
});
