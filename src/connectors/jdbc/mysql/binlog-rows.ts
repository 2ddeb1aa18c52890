// From the binlog's rows to the text that a query gives for the same values.
import type { ColumnInfo, DeleteRowsEvent, RowData, UpdateRowsEvent, WriteRowsEvent } from "@vlasky/zongji";
import mysql from "mysql2";
import { SocketAddress } from "node:net";
import type { Cell, Database } from "../database.ts";
import type { LogRequest } from "../log/change-log.ts";
import type { RowChange, RowImage } from "../log/row-change.ts";
import { ask } from "./log-settings.ts";
import { cellOf } from "./types.ts";

export type RowsEvent = (WriteRowsEvent | UpdateRowsEvent | DeleteRowsEvent) & {
  /** Which columns the rows have. A session with `binlog_row_image = MINIMAL` leaves some out, and they read as null. */
  columns_present_bitmap: Buffer;
  columns_present_bitmap2?: Buffer;
};

/** A type that only the binlog has. The library misreads the fraction of a negative one. */
const TIME2 = 19;

/** MariaDB logs these types as bytes, and gives them to queries as text. */
const FROM_BYTES: Record<string, (bytes: Buffer) => string> = {
  uuid: (bytes) => bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
  inet4: (bytes) => bytes.join("."),
  inet6: (bytes) =>
    new SocketAddress({ family: "ipv6", address: bytes.toString("hex").replace(/.{4}(?!$)/g, "$&:") }).address,
};

export interface LoggedTable {
  table: LogRequest["tables"][number];
  /** By column. */
  fromBytes: Map<string, (bytes: Buffer) => string>;
}

export const tableId = (schema: string, name: string): string => `${schema}\0${name}`;

export async function loggedTables(
  database: Database,
  tables: LogRequest["tables"],
): Promise<Map<string, LoggedTable>> {
  const logged = new Map<string, LoggedTable>();
  for (const table of tables) logged.set(tableId(table.schema, table.name), { table, fromBytes: new Map() });
  const schemas = [...new Set(tables.map(({ schema }) => `X'${Buffer.from(schema).toString("hex")}'`)), "''"];
  const rows = await ask(
    database,
    `SELECT table_schema, table_name, column_name, data_type FROM information_schema.columns
    WHERE data_type IN ('uuid', 'inet4', 'inet6') AND table_schema IN (${schemas.join()})`,
  );
  for (const [schema = "", name = "", column = "", type = ""] of rows as string[][]) {
    const convert = FROM_BYTES[type];
    if (convert) logged.get(tableId(schema, name))?.fromBytes.set(column, convert);
  }
  return logged;
}

/** Undefined for a value that the library cannot be trusted with. */
function textOf(value: unknown, { name, type, charset }: ColumnInfo, { fromBytes }: LoggedTable): Cell | undefined {
  if (Buffer.isBuffer(value)) return charset === null ? (fromBytes.get(name)?.(value) ?? cellOf(value)) : undefined;
  if (type === mysql.Types.YEAR && value === 1900) return "0";
  if (typeof value !== "string") return value === undefined ? undefined : cellOf(value);
  return type === TIME2 && /^-.*\./.test(value) ? undefined : value;
}

export function changesIn(event: RowsEvent, tables: Map<string, LoggedTable>): RowChange[] {
  const { parentSchema = "", tableName = "", columns = [] } = event.tableMap[event.tableId] ?? {};
  const logged = tables.get(tableId(parentSchema, tableName));
  if (!logged) return [];
  const { table } = logged;
  const imagesBy = (present: Buffer): ((row: RowData) => RowImage) => {
    const wanted = columns.filter(
      ({ name }, place) =>
        ((present[place >> 3] ?? 0) >> (place % 8)) % 2 === 1 && (table.columns?.includes(name) ?? true),
    );
    return (row) => {
      const image = new Map<string, Cell>();
      for (const column of wanted) {
        const text = textOf(row[column.name], column, logged);
        if (text !== undefined) image.set(column.name, text);
      }
      return image;
    };
  };
  const first = imagesBy(event.columns_present_bitmap);
  if (event.getTypeName() === "WriteRows") return event.rows.map((row) => ({ table, after: first(row as RowData) }));
  if (event.getTypeName() === "DeleteRows") return event.rows.map((row) => ({ table, before: first(row as RowData) }));
  const second = imagesBy(event.columns_present_bitmap2 ?? event.columns_present_bitmap);
  return (event as UpdateRowsEvent).rows.map(({ before, after }) => ({
    table,
    before: first(before),
    after: second(after),
  }));
}
