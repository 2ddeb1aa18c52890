// An EsIndex is often created just before the sync that embeds into it, and so without OpenSearch's `index.knn`.
import type { SearchClient } from "../../elasticsearch/client.ts";
import { countDocuments, refresh } from "../../elasticsearch/documents.ts";
import { flatSettings } from "../../elasticsearch/settings.ts";
import { aliasOf, type EsIndex } from "./schema.ts";

const KNN = "index.knn";

/** Whether it is to hold vectors, cannot, and is still empty, so that putting a new index in its place costs nothing. */
export async function needsKnn(client: SearchClient, resource: EsIndex): Promise<boolean> {
  if (!resource.holdsVectors || KNN in flatSettings(resource.spec.settings ?? {})) return false;
  const index = aliasOf(resource);
  const found = await client.api.indices.getSettings({ index, name: KNN, include_defaults: true, flat_settings: true });
  // Only a server with the plugin has a default for it.
  const values = Object.values(found).map(({ settings, defaults }) => String(settings?.[KNN] ?? defaults?.[KNN]));
  if (values.length === 0 || values.some((value) => value !== "false")) return false;
  await refresh(client, index);
  return (await countDocuments(client, index)) === 0;
}
