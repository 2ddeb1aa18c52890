// What an EsIndex's status reports: the health and size of its index, and how far a migration has got.
import type { Outcome } from "../../api/conditions.ts";
import { sum } from "../../core/collections.ts";
import { formatBytes } from "../../core/units.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { countDocuments } from "../../elasticsearch/documents.ts";
import { isRefusal } from "../../elasticsearch/errors.ts";
import { readLineage } from "../../elasticsearch/lineage.ts";
import { isApproved, type Migration } from "./migration/plan.ts";
import { readProgress } from "./migration/progress.ts";
import { blocksOn } from "./migration/write-block.ts";
import type { OwnedIndex } from "./owned-index.ts";
import type { EsIndex, EsIndexStatus, MigrationStatus } from "./schema.ts";

export const UNMEASURED = {
  index: undefined,
  health: undefined,
  documents: undefined,
  sizeBytes: undefined,
  size: undefined,
  migration: undefined,
  leanLoad: undefined,
};

export async function measure(client: SearchClient, index: string, mayBeMissing = false): Promise<EsIndexStatus> {
  try {
    if (mayBeMissing && (await readLineage(client, index)).length === 0) return { index, documents: 0 };
    // The server waits for an index that has just been deleted.
    const { status: health } = await client.api.cluster.health({ index, timeout: "1s", filter_path: "status" });
    if (health === "red") return { index, health };
    const { count: documents } = await client.api.count({ index });
    const { indices = {} } = await client.api.indices.stats({ index, metric: "store" });
    const sizeBytes = sum(Object.values(indices), ({ primaries }) => primaries?.store?.size_in_bytes ?? 0);
    return { index, health, documents, sizeBytes, size: formatBytes(sizeBytes) };
  } catch (error) {
    // The index serves as well for a user who may not monitor it, and on Serverless, which has no such APIs.
    if (isRefusal(error, 403) || isRefusal(error, 410)) return { index };
    throw error;
  }
}

export async function migrationOutcome(
  client: SearchClient,
  resource: EsIndex,
  { migration, source, cause, isLean }: { migration: Migration; source: OwnedIndex; cause: string; isLean: boolean },
): Promise<Outcome<EsIndexStatus>> {
  const { id, alias, target } = migration;
  const positions = (await readProgress(client, migration)).map(({ position }) => position);
  const copied = sum(positions, (position) => position.copied + (position.isCopied ? 0 : (position.span?.copied ?? 0)));
  const isCopied = positions.every((position) => position.isCopied);
  const percent = isCopied
    ? 100
    : Math.min(99, Math.floor((100 * copied) / Math.max(1, await countDocuments(client, source.name))));

  let phase: MigrationStatus["phase"] = "Copying";
  if (isCopied) phase = isApproved(resource, id) ? "CatchingUp" : "AwaitingApproval";
  if (isCopied && isLean) phase = "Replicating";
  if (blocksOn(alias, source).length > 0) phase = "Promoting";
  const status = { migration: { id, alias, phase, cause, to: target, copied, percent } };
  if (phase !== "AwaitingApproval") {
    const message = `Moving from "${source.name}" to "${target}". ${cause}`;
    return { state: "working", reason: "Migrating", message, status };
  }
  const message = `"${target}" is copied and keeps catching up. Set spec.migration.approve to ${id} to swap to it.`;
  return { state: "working", reason: "AwaitingApproval", message, status };
}
