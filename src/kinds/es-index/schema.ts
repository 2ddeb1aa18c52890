import { z } from "zod";
import { atMostOne, duration, indexName, openObject, resourceName, withRules } from "../../api/fields.ts";
import { commonStatus, type Kind, type ResourceOf } from "../../api/resource.ts";
import { syncFields } from "../../api/sync.ts";
import { dated } from "../../api/target.ts";
import { liveTable, liveTableStatus } from "./hive/schema.ts";

const migration = z.strictObject({
  strategy: z
    .enum(["Reindex", "Block"])
    .default("Reindex")
    .describe("Whether a breaking change migrates the index or is refused."),
  promote: z.enum(["Automatic", "Manual"]).default("Automatic").describe("Whether the swap waits for `approve`."),
  approve: z.string().max(63).optional().describe("The `status.migration.id` that may swap, under Manual."),
  keepPrevious: z.int().min(0).max(100).default(1).describe("How many replaced generations to keep."),
  maxWriteBlock: duration.default("5s").describe("How long writes may be blocked before the swap is put off."),
  maxDocumentsPerSecond: z
    .int()
    .min(1)
    .optional()
    .describe("Slows the first copy, over all pods. Catching up is never slowed."),
  parallelism: z.int().min(1).max(64).default(1).describe("Pods that copy; at most one for each shard."),
  worker: syncFields.worker,
});

const leanLoads = z.strictObject({
  when: z
    .enum(["Large", "Always", "Never"])
    .default("Large")
    .describe("Which loads of an empty index go without replicas. Large is from 10,000 records, or 1 MiB of files."),
  reloadAfter: duration
    .default("3m")
    .describe("How long a node may be away with a shard that has no replica yet, before the load starts again."),
});

const leanLoadStatus = z.object({
  alias: z.string().describe("The alias that the index was made for."),
  index: z.string().describe("The generation that lacks its replicas."),
  phase: z.enum(["Loading", "Replicating"]).describe("Whether it is being filled, or is getting its replicas."),
});

const migrationStatus = z.object({
  id: z.string().describe("Names this change of this index, for `spec.migration.approve`."),
  alias: z.string().describe("The alias that will move."),
  phase: z
    .enum(["Refused", "Copying", "Replicating", "CatchingUp", "AwaitingApproval", "Promoting"])
    .describe("How far it has got."),
  cause: z.string().describe("The differences that call for it."),
  to: z.string().optional().describe("The next generation."),
  copied: z.int().optional().describe("Documents of the first copy so far."),
  percent: z.int().optional().describe("The same, as a share of the index."),
});

const fields = z.strictObject({
  connection: resourceName.describe("The Elasticsearch Connection that holds the index."),
  name: indexName.optional().describe("The alias that readers and writers use. Defaults to `metadata.name`."),
  settings: openObject.optional().describe("Index settings, analysis included, as the create index API takes them."),
  mappings: openObject.optional().describe("Mappings, as the create index API takes them."),
  dated: dated.optional().describe("Declares a template for indices such as `NAME-2026.01.31`, in place of one index."),
  dataStream: z.strictObject({}).optional().describe("Declares a data stream, in place of one index."),
  lifecyclePolicy: z.string().min(1).max(255).optional().describe("The name of an index lifecycle policy to apply."),
  adopt: z.boolean().default(false).describe("Takes over an index or alias of this name that no EsIndex owns."),
  allowedNamespaces: z
    .array(resourceName)
    .max(100)
    .optional()
    .describe("Other namespaces whose syncs may write to this index, or export it."),
  hive: liveTable.optional(),
  migration: migration.prefault({}).describe("What happens on a change that the index cannot take in place."),
  leanLoads: leanLoads.prefault({}).describe("Fills an empty generation first, and adds its replicas afterwards."),
  deletionPolicy: z
    .enum(["Retain", "Delete"])
    .default("Retain")
    .describe("Whether deleting this resource also deletes the index, and the Hive table, that it owns."),
});

const spec = withRules(fields, atMostOne("dated", "dataStream"));

const status = commonStatus.extend({
  index: z.string().optional().describe("The index behind the alias, while this resource owns it."),
  health: z.string().optional().describe("green, yellow or red."),
  documents: z.int().optional().describe("Searchable documents, not counting nested ones."),
  sizeBytes: z.int().optional().describe("The size of the primary shards."),
  size: z.string().optional().describe("The same size, for people."),
  migration: migrationStatus.optional().describe("The migration that is under way or refused."),
  leanLoad: leanLoadStatus.optional().describe("The lean load that is under way."),
  hive: liveTableStatus.optional(),
});

export const esIndexKind: Kind<z.output<typeof spec>, z.output<typeof status>> = {
  kind: "EsIndex",
  plural: "esindices",
  shortNames: ["esi"],
  description: "An index behind a stable alias, with its settings and mappings.",
  spec,
  status,
  columns: [
    { name: "Health", type: "string", jsonPath: ".status.health" },
    { name: "Documents", type: "integer", jsonPath: ".status.documents" },
    { name: "Size", type: "string", jsonPath: ".status.size" },
    { name: "Migration", type: "string", jsonPath: ".status.migration.phase", priority: 1 },
    { name: "Index", type: "string", jsonPath: ".status.index", priority: 1 },
  ],
};

export type EsIndex = ResourceOf<typeof esIndexKind> & {
  /** Set while a sync with an `embed` step writes to it. It decides how an index is created, and never migrates one. */
  holdsVectors?: boolean;
};
export type EsIndexStatus = z.output<typeof status>;
export type MigrationStatus = z.output<typeof migrationStatus>;

export function aliasOf({ spec, metadata }: EsIndex): string {
  return spec.name ?? metadata.name;
}

/** Whether it declares a template for many indices, in place of one index. */
export const isSeries = ({ spec }: EsIndex): boolean => Boolean(spec.dated ?? spec.dataStream);

/** Narrower than `name-*`, which would also capture another EsIndex called `name-archive`. */
export const datedPatterns = (name: string): string[] => [`${name}-1*.*`, `${name}-2*.*`];
