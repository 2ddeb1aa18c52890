// Decodes version 1 of the pgoutput protocol, in which a transaction is sent whole once it has committed.
import { ByteReader } from "../../../formats/byte-reader.ts";
import type { Cell } from "../database.ts";
import type { LogRequest } from "../log/change-log.ts";
import type { RowChange, TableName } from "../log/row-change.ts";

export type Message =
  | { type: "begin"; xid: number }
  | { type: "commit"; end: bigint }
  | { type: "rows"; changes: RowChange[] }
  | { type: "truncate"; tables: TableName[] };

interface Relation {
  /** The watched tables that its rows belong to: itself, or those that it is a partition or a child of. */
  tables: TableName[];
  columns: { name: string; isIdentity: boolean; isWanted: boolean }[];
}

type Image = Map<string, Cell>;

class Reader extends ByteReader {
  letter(): string {
    return String.fromCharCode(this.byte());
  }

  int16(): number {
    return this.bytes.readUInt16BE(this.skip(2));
  }

  int32(): number {
    return this.bytes.readUInt32BE(this.skip(4));
  }

  text(length: number): string {
    return this.bytes.toString("utf8", this.skip(length), this.position);
  }

  name(): string {
    const name = this.text(this.bytes.indexOf(0, this.position) - this.position);
    this.skip(1);
    return name;
  }
}

/** In a tuple of the replica identity, every other column is sent as NULL whatever it holds. */
function readImage(reader: Reader, { columns }: Relation, isIdentityOnly: boolean, old?: Image): Image {
  const image: Image = new Map();
  if (reader.int16() !== columns.length) throw new Error("a row does not match its table");
  for (const { name, isIdentity, isWanted } of columns) {
    const kind = reader.letter();
    const length = kind === "t" ? reader.int32() : 0;
    if (!isWanted || (isIdentityOnly && !isIdentity)) reader.skip(length);
    else if (kind === "t") image.set(name, reader.text(length));
    else if (kind === "n") image.set(name, null);
    // An unchanged TOAST value is not sent again.
    else if (old?.has(name)) image.set(name, old.get(name) ?? null);
  }
  return image;
}

function identityOf(row: Image, { columns }: Relation): Image {
  const image: Image = new Map();
  for (const { name, isIdentity } of columns) {
    const value = row.get(name);
    if (isIdentity && value !== undefined) image.set(name, value);
  }
  return image;
}

export class PgoutputDecoder {
  readonly #watched: Map<number, LogRequest["tables"]>;
  readonly #relations = new Map<number, Relation>();

  /** `watched` is by the oid of each table that holds rows. */
  constructor(watched: Map<number, LogRequest["tables"]>) {
    this.#watched = watched;
  }

  /** Undefined for a message that says nothing of the watched tables' rows. */
  decode(bytes: Buffer, offset: number): Message | undefined {
    const reader = new Reader(bytes, offset);
    const type = reader.letter();
    if (type === "B") return { type: "begin", xid: bytes.readUInt32BE(offset + 17) };
    if (type === "C") return { type: "commit", end: bytes.readBigUInt64BE(offset + 10) };
    if (type === "I" || type === "U" || type === "D") return this.#row(reader, type);
    if (type === "T") return this.#truncate(reader);
    if (type === "R") this.#describe(reader);
    return undefined;
  }

  #describe(reader: Reader): void {
    const oid = reader.int32();
    const tables = this.#watched.get(oid) ?? [];
    // Its schema, name and kind of replica identity.
    reader.name();
    reader.name();
    reader.skip(1);
    const columns = Array.from({ length: reader.int16() }, () => {
      const [flags, name] = [reader.byte(), reader.name()];
      reader.skip(8);
      return {
        name,
        isIdentity: flags % 2 === 1,
        isWanted: tables.some((each) => each.columns?.includes(name) ?? true),
      };
    });
    this.#relations.set(oid, { tables, columns });
  }

  #row(reader: Reader, type: "I" | "U" | "D"): Message | undefined {
    const relation = this.#relations.get(reader.int32());
    if (!relation) throw new Error("a row came before its table");
    if (relation.tables.length === 0) return undefined;
    const first = reader.letter();
    const old = first === "N" ? undefined : readImage(reader, relation, first === "K");
    if (old && type === "U") reader.skip(1);
    const after = type === "D" ? undefined : readImage(reader, relation, false, old);
    // An update has no old tuple if it left the replica identity as it was.
    const before = old ?? (type === "U" && after ? identityOf(after, relation) : undefined);
    return { type: "rows", changes: relation.tables.map((table) => ({ table, before, after })) };
  }

  #truncate(reader: Reader): Message | undefined {
    const length = reader.int32();
    reader.skip(1);
    const tables = Array.from({ length }, () => this.#watched.get(reader.int32()) ?? []).flat();
    return tables.length > 0 ? { type: "truncate", tables } : undefined;
  }
}
