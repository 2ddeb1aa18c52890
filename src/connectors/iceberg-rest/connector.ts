import type { ConnectionType } from "../connector.ts";
import { icebergRestConnection, type IcebergRestEndpoint } from "./schema.ts";

const connection: ConnectionType<"icebergRest", IcebergRestEndpoint> = {
  name: "icebergRest",
  schema: icebergRestConnection,
  async probe(...access) {
    using catalog = new (await import("./catalog.ts")).RestCatalog(...access);
    await catalog.probe();
  },
};

export const icebergRest = { connection };
