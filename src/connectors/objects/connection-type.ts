import type { ReadSecret, TlsSpec } from "../../api/connection.ts";
import type { Timeouts } from "../../core/servers.ts";
import type { ConnectionType } from "../connector.ts";
import type { Bucket } from "./bucket.ts";

interface BucketEndpoint {
  name: string;
  tls?: TlsSpec;
  workloadIdentity?: object;
}

/** The methods of a type of Connection whose files are in a bucket. `open` loads its SDK. */
export function overBucket<Endpoint extends BucketEndpoint>(
  open: (endpoint: Endpoint, readSecret: ReadSecret, timeouts: Timeouts) => Promise<Bucket>,
): Pick<ConnectionType<string, Endpoint>, "probe" | "store"> {
  const store = async (...access: Parameters<typeof open>) =>
    new (await import("./store.ts")).ObjectStore(await open(...access));
  return {
    store,
    async probe(endpoint, readSecret, timeouts) {
      if (endpoint.workloadIdentity && !readSecret.identityToken) {
        return "Only a sync's own pods have the workload identity, so each sync says whether the store accepts it.";
      }
      using opened = await store(endpoint, readSecret, timeouts);
      return await opened.probe();
    },
  };
}
