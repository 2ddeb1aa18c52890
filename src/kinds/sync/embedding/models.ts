// Which models the vectors in a sync's target are from: for its status, and for `tributary diff`.
import type { estypes } from "@elastic/elasticsearch";
import { type EmbeddedField, modelOf, vectorFieldOf } from "../../../api/embed.ts";
import { identityOf, type Resource } from "../../../api/resource.ts";
import { indicesOf, type Target } from "../../../api/target.ts";
import { sum } from "../../../core/collections.ts";
import { OUTSIDE_RESERVED } from "../../../core/reserved.ts";
import type { Timeouts } from "../../../core/servers.ts";
import { plural } from "../../../core/units.ts";
import { SearchClient } from "../../../elasticsearch/client.ts";
import { refresh } from "../../../elasticsearch/documents.ts";
import { fieldsByName, mappedSize } from "../../../elasticsearch/mapped-fields.ts";
import { RESIZING } from "../../../elasticsearch/vector-mappings.ts";
import { describeWriteIndex } from "../../../elasticsearch/write-index.ts";
import { EmbeddingStore } from "../../../state/embedding-store.ts";
import { embeddedFields } from "../../../transforms/embedded-fields.ts";
import type { Forecast } from "../../descriptor.ts";
import type { AnySync } from "../plan.ts";
import { type Namespace, resolveTarget } from "../references.ts";

const hasVector = ({ meta }: EmbeddedField): estypes.QueryDslQueryContainer => ({ exists: { field: `${meta}.model` } });

const isOutdated = (field: EmbeddedField): estypes.QueryDslQueryContainer => ({
  bool: { filter: hasVector(field), must_not: { terms: { [`${field.meta}.model`]: field.models } } },
});

async function count(search: SearchClient, index: string, anyOf: estypes.QueryDslQueryContainer[]): Promise<number> {
  const query = { bool: { filter: OUTSIDE_RESERVED, should: anyOf, minimum_should_match: 1 } };
  return (await search.api.count({ index, ignore_unavailable: true, query })).count;
}

/** How many documents hold a vector from another model than the spec names. `isExact` takes a refresh, if any do. */
export async function countOutdated(search: SearchClient, target: Target, isExact: boolean): Promise<number> {
  const [index, queries] = [indicesOf(target), target.embedded?.map(isOutdated) ?? []];
  const found = index ? await count(search, index, queries) : 0;
  if (found === 0 || !isExact) return found;
  await refresh(search, index);
  return count(search, index, queries);
}

async function* changesOf(
  sync: Resource<AnySync, unknown>,
  field: EmbeddedField,
  { search, index, identity }: { search: SearchClient; index: string; identity: string },
): AsyncGenerator<string> {
  const specs = sync.spec.transforms.flatMap(({ embed }) =>
    embed && field.models.includes(modelOf(embed)) ? embed : [],
  );
  const [all = 0, embedded = 0, outdated = 0] = await Promise.all(
    [{ match_all: {} }, hasVector(field), isOutdated(field)].map((query) => count(search, index, [query])),
  );
  const documents = embedded === 0 ? all : outdated;
  if (documents === 0) return;
  const [name, model] = [vectorFieldOf(field), field.models.join(" or ")];
  yield embedded === 0
    ? `"${name}" is new: ${model} embeds the text of up to ${plural(documents, "document")}.`
    : `"${name}" is from another model in ${plural(documents, "document")}: ${model} embeds their text again.`;
  const rate = sum(specs, ({ maxTextsPerSecond = Infinity }) => maxTextsPerSecond);
  yield rate === Infinity
    ? `Each text that this model has not embedded before is a paid call. ${field.step}.maxTextsPerSecond can limit their rate.`
    : `At ${plural(rate, "text")} a second, that takes about ${plural(Math.ceil(documents / rate / 60), "minute")}${field.hasPassages ? " for each passage that a document has" : ""}.`;
  yield "Only the records that are read again get a new vector. A stream reads none again until it is reset.";

  const { mappings = {} } = await describeWriteIndex(search, index);
  const mapped = mappedSize(fieldsByName(mappings).get(name)?.definition ?? {});
  const size = specs[0]?.dimensions ?? (await new EmbeddingStore(search, identity, field.models[0] ?? "").size());
  if ((sync.spec.target as { mode?: string }).mode === "Replace") {
    yield "A new index is filled, and the old one serves until that is whole.";
  } else if (mapped !== undefined && mapped !== size) {
    const outlook = size === undefined ? "if the model gives another number" : `since the model gives ${size}`;
    yield `"${name}" has ${mapped} dimensions, so the sync stalls ${outlook}. ${RESIZING}`;
  }
}

/** What applying a sync would have embedded. It calls no embeddings server. Undefined if no vector reaches its target. */
export async function forecastEmbedding(
  sync: Resource<AnySync, unknown>,
  namespace: Namespace,
  timeouts: Timeouts,
): Promise<Forecast | undefined> {
  const fields = embeddedFields(sync.spec.transforms);
  if (!fields || !sync.spec.target) return undefined;
  const resolved = await resolveTarget(sync.spec.target, { ...namespace, onlyReads: true }, "spec.target");
  using search = new SearchClient(resolved.search, namespace.readSecret, timeouts);
  const place = { search, index: indicesOf(resolved.target), identity: identityOf(namespace.installation, sync) };
  await refresh(search, place.index);
  const details = (await Array.fromAsync(fields, (field) => Array.fromAsync(changesOf(sync, field, place)))).flat();
  return { action: details.length > 0 ? "embed" : "unchanged", details };
}
