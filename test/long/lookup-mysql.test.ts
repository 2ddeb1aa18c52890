// The stack's own server may be either of the two, and they differ in how they type a parameter.
import { afterAll, beforeAll, describe } from "vitest";
import { removeServer, startMysql } from "../stack/databases.ts";
import { lookupKeyTests } from "../support/lookup-keys.ts";

describe.each(["mysql", "mariadb"])("%s", (flavor) => {
  const name = `lookup-${flavor}`;
  let server;
  beforeAll(async () => void (server = await startMysql(name, { flavor })), 120_000);
  afterAll(() => removeServer(name));
  lookupKeyTests("mysql", () => server);
});
