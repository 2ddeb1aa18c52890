// Reading an index through costs the server a tenth of what fetching each document by its id does.
import { Fault } from "../../core/fault.ts";
import { TextSet } from "../../core/text-set.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import type { Hit } from "../../elasticsearch/documents.ts";
import { fieldsOf, type RawHit } from "../../elasticsearch/hit-page.ts";
import { closePointInTime, openPointInTime } from "../../elasticsearch/point-in-time.ts";
import { SnapshotSearch } from "../../elasticsearch/snapshot-search.ts";
import type { Address, Change } from "../../engine/ports.ts";

/** Their hashes take 130 MB. Any documents beyond these are fetched by id. */
const MAX_DOCUMENTS = 12_000_000;

/** The documents that some indices held when they were read, to be ticked off one by one. */
export interface IndexScan {
  /** Ticks off the change's document, if it was there byte for byte. `key` is what `keyOf` gives. */
  take(key: string, change: Change): boolean;
  /** Whether every document has been ticked off. */
  isUsedUp(): boolean;
}

/** How the servers begin a hit that has no routing, and no escape in its id. It is quicker than parsing. */
const PLAIN_HIT = /^\{"_index":"([^"\\]*)","_id":"([^"\\]*)","_score":null,"_source":$/;

function addressIn(hit: RawHit): Address {
  const [, index, id] = PLAIN_HIT.exec(hit.before) ?? [];
  if (index && id) return { index, id, routing: undefined };
  const { _index, _id, _routing } = JSON.parse(fieldsOf(hit)) as Hit;
  return { index: _index, id: _id, routing: _routing };
}

/** Says whether it has read every document. */
async function readAll(client: SearchClient, index: string, onHit: (hit: RawHit) => void): Promise<boolean> {
  const source = { index, missingIndex: "Empty", keepAlive: "5m", pageSize: 10_000 } as const;
  const pit = await openPointInTime(client, source);
  if (!pit) return true;
  try {
    let count = 0;
    for await (const hits of new SnapshotSearch(client, source, pit).pages({ id: 0, max: 1 }, undefined, false)) {
      if ((count += hits.length) > MAX_DOCUMENTS) return false;
      for (const hit of hits) onHit(hit);
    }
    return true;
  } finally {
    await closePointInTime(client, pit);
  }
}

export async function scanIndices(
  client: SearchClient,
  index: string,
  keyOf: (address: Address) => string,
): Promise<IndexScan> {
  const held = new TextSet();
  const isWhole = await readAll(client, index, (hit) => held.add(keyOf(addressIn(hit)), hit.source)).catch(
    (error: unknown) => {
      // The scan only saves time. A server may refuse a point in time or a large page, and still give documents by id.
      if (error instanceof Fault) return false;
      throw error;
    },
  );
  return {
    take: (key, { source }) =>
      source !== undefined && held.delete(key, typeof source === "string" ? Buffer.from(source) : source),
    isUsedUp: () => isWhole && held.size === 0,
  };
}
