import { z } from "zod";
import type { EmbeddedField } from "./embed.ts";
import {
  exactlyOne,
  expression,
  fieldName,
  indexName,
  resourceName,
  type Rule,
  together,
  withRules,
} from "./fields.ts";

const fields = z.strictObject({
  indexRef: resourceName.optional().describe("An EsIndex to write to."),
  connection: resourceName.optional().describe("The Elasticsearch Connection, with `index` or `indexExpression`."),
  index: indexName.optional().describe("An index, alias or data stream to write to."),
  indexExpression: expression.optional().describe("Gives each record's index."),
  allowedIndices: z
    .array(z.string().min(1).max(255))
    .min(1)
    .max(100)
    .optional()
    .describe("The names that `indexExpression` may give; `*` stands for any text."),
  createIndex: z.boolean().default(true).describe("Whether to create a missing index, rather than wait for it."),
  idExpression: expression
    .optional()
    .describe("Gives each document's id. The default comes from its place in the source."),
  routingExpression: expression.optional().describe("Gives each document's routing value."),
  action: z
    .enum(["Index", "Create", "Upsert"])
    .default("Index")
    .describe("Index replaces a document, Create leaves an existing one alone, and Upsert merges into it."),
  deleteWhen: expression.optional().describe("Deletes the document with the record's id where this is true."),
  pipeline: z.string().min(1).max(255).optional().describe("An ingest pipeline to write through."),
});

const RULES: Rule<z.output<typeof fields>>[] = [
  exactlyOne("indexRef", "index", "indexExpression"),
  exactlyOne("indexRef", "connection"),
  together("indexExpression", "allowedIndices"),
];
const DESCRIPTION = "Where and how documents are written.";

export const target = withRules(fields, ...RULES).describe(DESCRIPTION);

const mode = z
  .enum(["Merge", "Replace"])
  .optional()
  .describe("Replace loads a fresh index behind `indexRef`, and swaps it in when complete.");

/** For a sync whose runs end, and so can be complete. */
export const replaceableTarget = withRules(fields.extend({ mode }), ...RULES).describe(DESCRIPTION);

export type TargetSpec = z.output<typeof target>;

/** How an EsIndex spreads records over indices by their time. */
export const dated = z.strictObject({
  field: fieldName.default("@timestamp").describe("The field that holds each record's time."),
  period: z.enum(["Hour", "Day", "Month"]).default("Day").describe("How much time, in UTC, one index covers."),
});

export interface DatedTarget extends z.output<typeof dated> {
  name: string;
  /** How the time is spelled, as in the `date` transform. */
  formats: string[];
}

/** A target with its `indexRef` resolved. That field stays set only where `index` must be an alias. */
export interface Target extends TargetSpec {
  dated?: DatedTarget;
  /** The EsIndex's `leanLoads.when`, unless that is the default. */
  leanLoads?: "Always" | "Never";
  /** Whether later records replace or delete the documents of earlier ones. */
  hasUpdates?: boolean;
  /** Whether Upsert replaces each of a record's top-level fields whole, rather than merging into the objects there. */
  replacesFields?: boolean;
  /** The fields that `embed` steps fill. */
  embedded?: EmbeddedField[];
}

/** For a sync that has only outputs. */
export const NO_TARGET: Target = { createIndex: false, action: "Index" };

/** Every index that a resolved target may write to, as a search names them. */
export function indicesOf({ index, allowedIndices = [] }: TargetSpec): string {
  return index ?? allowedIndices.join(",");
}
