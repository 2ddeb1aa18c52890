import { onTestFinished } from "vitest";
import { createDatabase, jdbcConnection } from "./database.ts";
import { secret, uniqueName } from "./manifests.ts";

export const CUSTOMERS = `CREATE TABLE customers (id int PRIMARY KEY, tier text, mail text);
  INSERT INTO customers VALUES (1, 'gold', 'ana@example.com'), (2, 'silver', 'bo@example.com')`;

/** The step that gives a record's `customer` its tier. */
export const tierLookup = (settings) => ({
  lookup: {
    connection: "crm",
    query: "SELECT id, tier FROM customers",
    key: { id: "doc.customer_id" },
    fields: ["tier"],
    target: "customer",
    ...settings,
  },
});

/** A database for lookups. `connection()` gives it as the Connection "crm". */
export async function openLookupDatabase(schema = CUSTOMERS, dialect = "postgres", server = undefined) {
  const name = uniqueName();
  const database = await createDatabase(dialect, name, server);
  onTestFinished(database[Symbol.asyncDispose]);
  await database.sql(schema);
  function connection() {
    const [, own] = jdbcConnection(dialect, database.server, name, { connection: "crm" });
    own.spec.jdbc.password.secretKeyRef.name = "crm-user";
    return [secret("crm-user", { password: database.server.password }), own];
  }
  return { ...database, name, connection };
}
