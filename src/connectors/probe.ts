import type { Outcome } from "../api/conditions.ts";
import type { Connection, ConnectionType, Endpoint, ReadSecret } from "../api/connection.ts";
import type { Patience } from "../core/servers.ts";
import { SearchClient } from "../elasticsearch/client.ts";
import { isRefusal } from "../elasticsearch/errors.ts";
import { HdfsClient } from "./hdfs/client.ts";
import { connectTo } from "./jdbc/connect.ts";

type Probes = {
  [Type in ConnectionType]: (endpoint: Endpoint<Type>, readSecret: ReadSecret, patience: Patience) => Promise<void>;
};

// Each uses the client and credentials that a worker would.
const PROBES: Probes = {
  async elasticsearch(...settings) {
    using client = new SearchClient(...settings);
    await client.request("GET", "/_cluster/health").catch((error: unknown) => {
      // The server knew the user, who may have no cluster privilege and need none.
      if (!isRefusal(error, 403) || error.type !== "security_exception") throw error;
    });
  },
  async hdfs(...settings) {
    using client = new HdfsClient(...settings);
    await client.status("/");
  },
  async jdbc(...settings) {
    await using session = await connectTo(...settings);
    await session.database.clock();
  },
};

function probeAs<Type extends ConnectionType>(
  type: Type,
  endpoint: Endpoint<Type>,
  readSecret: ReadSecret,
  patience: Patience,
): Promise<void> {
  return PROBES[type](endpoint, readSecret, patience);
}

export function typeOf({ spec }: Connection): ConnectionType {
  return Object.keys(spec)[0] as ConnectionType;
}

export async function probe(
  connection: Connection,
  readSecret: ReadSecret,
  patience: Patience,
): Promise<Outcome<{ type?: string }>> {
  const type = typeOf(connection);
  await probeAs(type, { ...connection.spec[type], name: connection.metadata.name }, readSecret, patience);
  return {
    state: "ready",
    reason: "Connected",
    message: "The server answers and accepts the credentials.",
    status: { type },
  };
}
