import { onTestFinished } from "vitest";
import { createDatabase, jdbcConnection } from "./database.ts";
import { resource } from "./manifests.ts";

/** A database with the given tables, and a JdbcSync whose source is the given one unless a test's spec says otherwise. */
export function sqlSource(dialect, schema, defaultSource, ownServer) {
  return async (name) => {
    const { sql, session, insert, server, ...database } = await createDatabase(dialect, name, ownServer);
    onTestFinished(database[Symbol.asyncDispose]);
    await sql(schema);
    const isFollower = dialect === "postgres" && defaultSource?.capture === "Log";
    const access = { server: { ...server }, options: isFollower ? { username: "follower" } : {} };
    return {
      sql,
      session,
      insert,
      access,
      manifests: ({ source, ...spec }) => [
        ...jdbcConnection(dialect, access.server, name, access.options),
        resource("JdbcSync", name, {
          ...spec,
          source: { connection: "db", interval: "200ms", ...defaultSource, ...source },
        }),
      ],
    };
  };
}

/** Rows that hold the contract suite's JSON records. */
export function recordSource(dialect, capture = "Poll") {
  const schema =
    "CREATE TABLE records (seq int PRIMARY KEY, body text, modified_at TIME DEFAULT '2020-01-01 00:00:00')";
  const source = {
    query: "SELECT seq, body FROM records",
    key: ["seq"],
    ...(capture === "Log"
      ? { capture, keepSlot: true }
      : { changes: [{ table: "records", key: ["seq"], cursor: "modified_at" }] }),
  };
  const unwrap = [{ remove: ["seq"] }, { parseJson: { field: "body", target: "." } }];
  return async (name) => {
    const base = await sqlSource(dialect, schema, source)(name);
    let seq = 0;
    return {
      produce: (records) =>
        base.insert(
          "records",
          records.map((body) => ({ seq: seq++, body })),
        ),
      manifests({ transforms = [], ...spec }) {
        // Where the suite gives many rows one id, each sweep would rightly write them all again.
        const reconcile = { enabled: !spec.target.idExpression };
        return base.manifests({ ...spec, reconcile, transforms: [...unwrap, ...transforms] });
      },
    };
  };
}
