import type { ConnectionType } from "../connector.ts";
import { checkHive, hiveConnection, type HiveEndpoint } from "./schema.ts";

const connection: ConnectionType<"hive", HiveEndpoint> = {
  name: "hive",
  schema: hiveConnection,
  loadCheck: () => Promise.resolve(checkHive),
  async probe(...access) {
    const { Metastore } = await import("./metastore.ts");
    (await Metastore.open(...access))[Symbol.dispose]();
  },
};

export const hive = { connection };
