import { z } from "zod";
import { expression, fieldName, resourceName, withRules } from "./fields.ts";

const passages = withRules(
  z.strictObject({
    size: z.int().min(20).max(100_000).default(1000).describe("The most characters in a passage."),
    overlap: z.int().min(0).max(50_000).default(0).describe("About how many of them repeat the passage before."),
    prefix: expression.optional().describe("Gives text that the model sees before each passage, such as the title."),
  }),
  {
    rule: "2 * self.overlap <= self.size",
    holds: ({ size, overlap }) => 2 * overlap <= size,
    message: "overlap must be at most half of size",
  },
);

export const embed = z.strictObject({
  connection: resourceName.describe("The HTTP Connection of an OpenAI-compatible API. Its URL usually ends in `/v1`."),
  model: z.string().min(1).max(256).describe("The model's name on that server."),
  revision: z
    .string()
    .min(1)
    .max(64)
    .optional()
    .describe("Any text. Change it when the same name has come to mean another model, to embed everything again."),
  dimensions: z
    .int()
    .min(1)
    .max(16_000)
    .optional()
    .describe("Asks for vectors of this size, if the model can vary it."),
  text: expression.describe("Gives the text, or a list of texts to join as lines. Nulls are left out."),
  target: fieldName.describe("The field for the vector. Its model is noted beside it, in `TARGET_meta`."),
  passages: passages.optional().describe("Cuts the text up. `target` is then a nested list of `text` and `vector`."),
  batchSize: z.int().min(1).max(512).default(32).describe("The most texts in one request."),
  concurrency: z.int().min(1).max(32).default(4).describe("Requests in flight per pod."),
  maxTextsPerSecond: z
    .int()
    .min(1)
    .optional()
    .describe("The most texts that all pods together send in a second. Reused ones do not count."),
  forgetAfterDays: z
    .int()
    .min(1)
    .max(36_500)
    .optional()
    .describe("Deletes a stored vector that no record has needed for this long. By default it is kept."),
});

export const embeddingCounters = z.object({
  embedded: z.int().describe("Texts and passages that the server made a vector for."),
  reused: z.int().describe("Those that needed no call, because their vector was stored."),
});

export type EmbedSpec = z.output<typeof embed>;
export type PassagesSpec = z.output<typeof passages>;
export type EmbeddingCounters = z.output<typeof embeddingCounters>;

/** Names what makes a step's vectors. Vectors that are made under two names cannot be compared. */
export function modelOf({ connection, model, dimensions, revision }: EmbedSpec): string {
  return `${connection}/${model}${dimensions ? `#${dimensions}` : ""}${revision ? `@${revision}` : ""}`;
}

export const metaFieldOf = ({ target }: EmbedSpec): string => `${target}_meta`;

/** Where documents hold the result of `embed`, once the later steps have run. */
export interface EmbeddedField {
  /** The field of the vector, or of the list of passages. */
  name: string;
  hasPassages: boolean;
  /** The object with the vector's `model` and the `digest` of its text. */
  meta: string;
  /** Several, if steps with different `when` share a target. */
  models: string[];
  /** Where the step is in the spec. */
  step: string;
  /** Asks for the size of the model's vectors. A worker adds it to its copy of the plan. */
  askSize?: () => Promise<number>;
}

export const vectorFieldOf = ({ name, hasPassages }: EmbeddedField): string => (hasPassages ? `${name}.vector` : name);
