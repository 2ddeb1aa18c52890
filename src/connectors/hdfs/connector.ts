import type { ConnectionType, OutputType } from "../connector.ts";
import { checkKerberos } from "../kerberos/schema.ts";
import { hdfsConnection, type HdfsEndpoint, hdfsOutput, type HdfsOutputSpec } from "./schema.ts";

const connection: ConnectionType<"hdfs", HdfsEndpoint> = {
  name: "hdfs",
  schema: hdfsConnection,
  loadCheck: () => Promise.resolve(({ kerberos }) => checkKerberos(kerberos, "spec.hdfs.kerberos")),
  async probe(...access) {
    using client = new (await import("./client.ts")).HdfsClient(...access);
    await client.status("/");
  },
  store: async (...access) => new (await import("./store.ts")).HdfsStore(...access),
};

const output: OutputType<"hdfs", HdfsOutputSpec> = {
  name: "hdfs",
  schema: hdfsOutput,
  connections: () => ({}),
  storeOf: ({ connection }) => connection,
  async loadCompiler() {
    const { checkFolder } = await import("../../files/listing.ts");
    const { renderLine } = await import("../../engine/render-output.ts");
    return ({ path, format }, field) => {
      checkFolder(path, `${field}.path`);
      return renderLine(format.delimited);
    };
  },
  async open(spec, _, { openStore, identity }) {
    const writer = await (await openStore?.())?.roll?.(spec, identity);
    if (!writer) throw new Error("The output's Connection cannot hold rolling files.");
    return writer;
  },
};

export const hdfs = { connection, output };
