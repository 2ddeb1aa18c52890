// What every sync must survive. A source supplies `produce` and `manifests`, and inherits all of it.
import { describe } from "vitest";
import { openSync, SEARCH_SERVERS } from "../support/sync.ts";
import { crashes } from "./crashes.ts";
import { fidelity } from "./fidelity.ts";
import { lostIndices } from "./lost-indices.ts";
import { ordering } from "./ordering.ts";
import { outages } from "./outages.ts";
import { rejections } from "./rejections.ts";

export function syncContract(openSource, servers = SEARCH_SERVERS) {
  describe.each(servers)("on %s", (server) => {
    const open = async () =>
      Object.assign(await openSync(openSource, server), { spec: { batch: { maxRecords: 100 } } });
    for (const suite of [crashes, outages, ordering, lostIndices, fidelity, rejections])
      describe(suite.name, () => suite(open, server));
  });
}
