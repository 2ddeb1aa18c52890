// The Hive metastore's Thrift API, as of Hive 2.3 and 3.
import type { ReadSecret } from "../../api/connection.ts";
import type { HiveColumn } from "../../api/format.ts";
import { chunks } from "../../core/collections.ts";
import { failOver } from "../../core/failover.ts";
import { excerpt, Fault } from "../../core/fault.ts";
import { networkFault } from "../../core/http.ts";
import type { Timeouts } from "../../core/servers.ts";
import { within } from "../../core/time.ts";
import { formatBytes } from "../../core/units.ts";
import { connectTo } from "./connect.ts";
import type { HiveEndpoint } from "./schema.ts";
import { callMessage, type Encoded, readReply, type Struct, thrift, type ThriftValue } from "./thrift.ts";
import { MAX_REPLY_BYTES, type Transport } from "./transport.ts";

const PARTITIONS_PER_CALL = 500;
/** The field of `get_table_req`'s reply that says that there is no such table. */
const NO_SUCH_OBJECT = 2;
const INSERT_ONLY_TABLES = 2;
/** Hive 3 describes an insert-only table only to a client that claims this. We ask so as to refuse the table by name. */
const CAPABILITIES = thrift.struct({ 1: thrift.i32s([INSERT_ONLY_TABLES]) });

export interface Storage {
  columns: HiveColumn[];
  location: string;
  inputFormat: string;
  outputFormat: string;
  serde: string;
  serdeParameters: Record<string, string>;
}

export interface MetastoreTable extends Storage {
  type: string;
  partitionColumns: HiveColumn[];
  parameters: Record<string, string>;
}

const text = (value: ThriftValue | undefined): string => (typeof value === "string" ? value : "");
const list = (value: ThriftValue | undefined): ThriftValue[] => (Array.isArray(value) ? value : []);
const properties = (value: ThriftValue | undefined): Record<string, string> =>
  Object.fromEntries((value ?? []) as [string, string][]);
const columnsOf = (value: ThriftValue | undefined): HiveColumn[] =>
  (list(value) as Struct[]).map((field) => ({ name: text(field[1]), type: text(field[2]) }));

function storageOf(value: ThriftValue | undefined): Storage {
  const descriptor = (value ?? {}) as Struct;
  const serde = (descriptor[7] ?? {}) as Struct;
  return {
    columns: columnsOf(descriptor[1]),
    location: text(descriptor[2]),
    inputFormat: text(descriptor[3]),
    outputFormat: text(descriptor[4]),
    serde: text(serde[2]),
    serdeParameters: properties(serde[3]),
  };
}

/** `name` or `database.name`. */
function partsOf(table: string): [database: string, name: string] {
  const [name = "", database = "default"] = table.toLowerCase().split(".").reverse();
  return [database, name];
}

/** As the metastore keeps it: `database.name`, in lower case. */
export const qualifiedName = (table: string): string => partsOf(table).join(".");

function encodedTable(name: string, table: MetastoreTable, owner: string): Encoded {
  const { string, struct, structs } = thrift;
  const fields = (columns: HiveColumn[]): Encoded =>
    structs(columns.map((column) => struct({ 1: string(column.name), 2: string(column.type) })));
  const descriptor = struct({
    1: fields(table.columns),
    2: string(table.location),
    3: string(table.inputFormat),
    4: string(table.outputFormat),
    6: thrift.i32(-1),
    7: struct({ 2: string(table.serde), 3: thrift.properties(table.serdeParameters) }),
    8: thrift.strings([]),
    9: structs([]),
    10: thrift.properties({}),
  });
  const [database, own] = partsOf(name);
  return struct({
    1: string(own),
    2: string(database),
    3: string(owner),
    7: descriptor,
    8: fields(table.partitionColumns),
    9: thrift.properties(table.parameters),
    12: string(table.type),
  });
}

export class Metastore implements Disposable {
  readonly subject: string;
  readonly #user: string;
  readonly #timeouts: Timeouts;
  readonly #transport: Transport;

  private constructor(endpoint: HiveEndpoint, transport: Transport, timeouts: Timeouts) {
    this.subject = `Connection "${endpoint.name}"`;
    this.#user = endpoint.kerberos?.principal.replace(/[/@].*/s, "") ?? endpoint.user ?? "tributary";
    this.#timeouts = timeouts;
    this.#transport = transport;
  }

  /** With the first of the Connection's metastores that answers. */
  static async open(endpoint: HiveEndpoint, readSecret: ReadSecret, timeouts: Timeouts): Promise<Metastore> {
    async function attempt(uri: string): Promise<Metastore> {
      const metastore = new Metastore(endpoint, await connectTo(uri, endpoint, readSecret, timeouts), timeouts);
      if (endpoint.kerberos) return metastore;
      try {
        await metastore.#result("set_ugi", { 1: thrift.string(metastore.#user), 2: thrift.strings([]) });
        return metastore;
      } catch (error) {
        metastore[Symbol.dispose]();
        throw error;
      }
    }
    return failOver(endpoint.uris, attempt, timeouts);
  }

  async table(name: string): Promise<MetastoreTable | undefined> {
    const reply = await this.#call("get_table_req", { 1: thrift.struct({ ...this.#naming(name), 3: CAPABILITIES }) });
    if (reply[NO_SUCH_OBJECT]) return undefined;
    const table = (this.#resultOf(reply) as Struct)[1] as Struct;
    return {
      ...storageOf(table[7]),
      type: text(table[12]),
      partitionColumns: columnsOf(table[8]),
      parameters: properties(table[9]),
    };
  }

  /** Where the table's database keeps its files. */
  async databaseLocation(table: string): Promise<string> {
    return text(((await this.#result("get_database", { 1: thrift.string(partsOf(table)[0]) })) as Struct)[3]);
  }

  /** Such as `year=2026/month=01`. */
  async partitionNames(table: string): Promise<string[]> {
    return list(await this.#result("get_partition_names", { ...this.#naming(table), 3: thrift.i16(-1) })).map(text);
  }

  async *partitions(table: string, names: string[]): AsyncGenerator<Storage & { values: string[] }> {
    for (const some of chunks(names, PARTITIONS_PER_CALL)) {
      const reply = await this.#result("get_partitions_by_names", { ...this.#naming(table), 3: thrift.strings(some) });
      for (const partition of list(reply) as Struct[]) {
        yield { ...storageOf(partition[6]), values: list(partition[1]).map(text) };
      }
    }
  }

  async createTable(name: string, table: MetastoreTable): Promise<void> {
    await this.#result("create_table", { 1: encodedTable(name, table, this.#user) });
  }

  async alterTable(name: string, table: MetastoreTable): Promise<void> {
    await this.#result("alter_table", { ...this.#naming(name), 3: encodedTable(name, table, this.#user) });
  }

  /** Leaves its files where they are. */
  async dropTable(name: string): Promise<void> {
    await this.#result("drop_table", { ...this.#naming(name), 3: thrift.bool(false) });
  }

  #naming(table: string): Record<number, Encoded> {
    const [database, own] = partsOf(table);
    return { 1: thrift.string(database), 2: thrift.string(own) };
  }

  async #result(method: string, parameters: Record<number, Encoded>): Promise<ThriftValue | undefined> {
    return this.#resultOf(await this.#call(method, parameters));
  }

  #resultOf({ 0: result, ...exceptions }: Struct): ThriftValue | undefined {
    const [exception] = Object.values(exceptions) as Struct[];
    if (!exception) return result;
    const problem = `the metastore refused a request (${excerpt(text(exception[1]))}).`;
    throw new Fault("environment", "ServerRefused", `${this.subject}: ${problem}`);
  }

  async #call(method: string, parameters: Record<number, Encoded>): Promise<Struct> {
    try {
      await this.#transport.write(callMessage(method, parameters));
      return await within(this.#timeouts, this.#readReply());
    } catch (error) {
      this.#timeouts.signal?.throwIfAborted();
      throw error instanceof Fault ? error : networkFault(this.subject, "the metastore", error);
    }
  }

  async #readReply(): Promise<Struct> {
    const parts: Buffer[] = [];
    for (let length = 0; length < MAX_REPLY_BYTES;) {
      const chunk = await this.#transport.read();
      if (!chunk) throw new Error("it closed the connection, as one that wants Kerberos or TLS does");
      parts.push(chunk);
      length += chunk.length;
      // Replies are not framed, but each ends with a zero.
      const reply = chunk.at(-1) === 0 ? readReply(Buffer.concat(parts)) : undefined;
      if (reply) return reply;
    }
    throw new Error(`its reply is larger than ${formatBytes(MAX_REPLY_BYTES)}`);
  }

  [Symbol.dispose](): void {
    this.#transport[Symbol.dispose]();
  }
}
