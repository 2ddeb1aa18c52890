// Statements of our own about the log. The connection that reads rows cannot write, so changes get another one.
import pg from "pg";
import { within } from "../../../core/time.ts";
import type { Database, Row } from "../database.ts";
import { CONNECT_TIMEOUT_MS, type ConnectOptions } from "../dialect.ts";
import { newClient } from "./driver.ts";

export const ask = (database: Database, text: string): Promise<Row[]> => database.rows([text], "");

export const codeOf = (error: unknown): string | undefined =>
  error instanceof pg.DatabaseError ? error.code : undefined;

export const NO_PRIVILEGE = "42501";

/** Throws the driver's own errors, which the caller classifies. */
export async function openClient(options: ConnectOptions, more?: { replication: "database" }): Promise<pg.Client> {
  const client = newClient(options, more);
  await within({ timeout: CONNECT_TIMEOUT_MS }, client.connect());
  return client;
}
