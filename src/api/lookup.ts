import { z } from "zod";
import { byteSize, duration, exactlyOne, expression, fieldName, resourceName, withRules } from "./fields.ts";

export const lookup = withRules(
  z.strictObject({
    connection: resourceName.describe("A `jdbc` Connection for a `query`, or an `elasticsearch` one for an `index`."),
    query: z
      .string()
      .min(1)
      .max(65_536)
      .optional()
      .describe("A SELECT with no parameters. The key's condition is added."),
    index: z.string().min(1).max(1024).optional().describe("An index, an alias, or a list of patterns."),
    key: z
      .record(z.string(), expression)
      .describe("For each column or field to match, the expression that gives its value. A field may be `_id`."),
    target: fieldName.describe("Where to write the match. With `.`, each of `fields` goes into the document itself."),
    fields: z.array(fieldName).min(1).max(1000).optional().describe("Takes only these columns or fields."),
    onMiss: z
      .enum(["SetNull", "Filter", "DeadLetter"])
      .default("SetNull")
      .describe("What becomes of a record whose key is null or matches nothing."),
    matches: z
      .enum(["One", "First", "All"])
      .default("One")
      .describe("With several matches, One fails, First takes the first by `orderBy`, and All gives a list."),
    orderBy: z
      .array(fieldName)
      .min(1)
      .max(8)
      .optional()
      .describe("Columns or fields that order the matches, each with ` desc` after it to reverse."),
    maxMatches: z.int().min(1).max(9999).default(100).describe("Under All, a key with more matches than this fails."),
    timeZone: z.string().max(64).optional().describe("The zone of the query's timestamps that have none."),
    cache: z
      .strictObject({
        ttl: duration.default("1m").describe("How long a match or a miss is used before it is looked up again."),
        maxBytes: byteSize.default("32Mi").describe("How much memory the cache may take in each worker."),
      })
      .prefault({})
      .describe("Recent results."),
    batchSize: z.int().min(1).max(1000).default(500).describe("The most keys in one request."),
    concurrency: z.int().min(1).max(16).default(2).describe("The most requests that one worker sends at once."),
  }),
  exactlyOne("query", "index"),
);

export type LookupSpec = z.output<typeof lookup>;
