import { z } from "zod";
import { indexName, openObject, resourceName } from "./fields.ts";
import { commonStatus, type Kind, type ResourceOf } from "./resource.ts";

const spec = z.strictObject({
  connection: resourceName.describe("The Elasticsearch Connection that holds the index."),
  name: indexName.optional().describe("The alias that readers and writers use. Defaults to `metadata.name`."),
  settings: openObject.optional().describe("Index settings, analysis included, as the create index API takes them."),
  mappings: openObject.optional().describe("Mappings, as the create index API takes them."),
  deletionPolicy: z
    .enum(["Retain", "Delete"])
    .default("Retain")
    .describe("Whether deleting this resource also deletes the index that it owns."),
});

const status = commonStatus.extend({
  index: z.string().optional().describe("The index behind the alias, while this resource owns it."),
  health: z.string().optional().describe("green, yellow or red."),
  documents: z.int().optional().describe("Searchable documents, not counting nested ones."),
  sizeBytes: z.int().optional().describe("The size of the primary shards."),
  size: z.string().optional().describe("The same size, for people."),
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
    { name: "Index", type: "string", jsonPath: ".status.index", priority: 1 },
  ],
};

export type EsIndex = ResourceOf<typeof esIndexKind>;
export type EsIndexStatus = z.output<typeof status>;

export function aliasOf({ spec, metadata }: EsIndex): string {
  return spec.name ?? metadata.name;
}
