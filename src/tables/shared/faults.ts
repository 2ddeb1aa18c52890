import type { z } from "zod";
import { excerpt, Fault, isBlamedOn, unreadableFile } from "../../core/fault.ts";
import { parseExact } from "../../core/json.ts";

export const unsupported = (problem: string): Fault => new Fault("spec", "TableUnsupported", problem);

export const tableNotFound = (problem: string): Fault =>
  new Fault("environment", "TableNotFound", `${problem} The sync starts once it exists.`);

/** Puts a file's name into a fault that blames it. `error` may be of any kind. */
export const inFile = (path: string, error: unknown): unknown =>
  isBlamedOn("file", error) ? unreadableFile(`${excerpt(path, 500)}: ${error.message}`) : error;

export async function naming<T>(path: string, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    throw inFile(path, error);
  }
}

/** It names the field at fault, and quotes no value, since a table's metadata holds values of its rows. */
export function checked<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const { success, data, error } = schema.safeParse(value);
  if (success) return data;
  const field = excerpt(error.issues[0]?.path.join(".") ?? "", 100);
  throw unreadableFile(`${what} is not valid${field && ` at ${field}`}.`);
}

/** Snapshot ids and defaults need all their digits. */
export function parseMetadata(text: string, what: string): unknown {
  try {
    return parseExact(text);
  } catch {
    throw unreadableFile(`${what} is not valid JSON.`);
  }
}
