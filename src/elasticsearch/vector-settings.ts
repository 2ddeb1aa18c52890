// OpenSearch can search vectors only in an index that was created for that.
import { isRefusal } from "./errors.ts";
import { type FlatSettings, flatSettings } from "./settings.ts";

/** With derived source, which came in 2.19, the plugin rewrites every number in a document, and rounds long decimals. */
export const VECTOR_SETTINGS = { "index.knn": "true", "index.knn.derived_source.enabled": "false" };

/** Creates an index or a template with the `declared` settings and, for vectors, those of ours that the server knows. */
export async function withVectorSettings<Result>(
  holdsVectors: boolean | undefined,
  declared: object | undefined,
  create: (settings: object | undefined) => Promise<Result>,
): Promise<Result> {
  const choices: FlatSettings[] = holdsVectors ? [VECTOR_SETTINGS, { "index.knn": "true" }] : [];
  for (const settings of choices) {
    try {
      return await create({ ...settings, ...flatSettings(declared ?? {}) });
    } catch (error) {
      if (!isRefusal(error, 400) || !error.detail.includes("unknown setting [index.knn")) throw error;
    }
  }
  return create(declared);
}
