// Finds, creates, updates and deletes the index that an EsIndex owns. Ownership is written in the index's own `_meta`.
import { randomUUID } from "node:crypto";
import { digest } from "../../core/digest.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { withNumberTemplates } from "../../elasticsearch/dynamic-templates.ts";
import { ignoreRefusal } from "../../elasticsearch/errors.ts";
import type { Mappings } from "../../elasticsearch/mapped-fields.ts";
import { fieldsByName, mappedFields } from "../../elasticsearch/mapped-fields.ts";
import { differingSettings, flatSettings } from "../../elasticsearch/settings.ts";
import { withVectorSettings } from "../../elasticsearch/vector-settings.ts";
import { blameManifest, BreakingChange, notOwned } from "./faults.ts";
import { deleteIfExists, type Generation, type Generations, type IndexMeta, readGenerations } from "./generations.ts";
import { aliasOf, type EsIndex } from "./schema.ts";

const FORMAT = 1;

export interface OwnedIndex extends Generation {
  meta: IndexMeta;
  /** False for one that is yet to be adopted. */
  hasMeta: boolean;
  /** False if someone has removed the alias. */
  isServing: boolean;
}

export function declaredSettings({ spec: { settings = {}, lifecyclePolicy } }: EsIndex): object {
  return lifecyclePolicy ? { ...settings, "index.lifecycle.name": lifecyclePolicy } : settings;
}

export const specHashOf = (resource: EsIndex): string =>
  digest([resource.spec.mappings ?? {}, declaredSettings(resource)]);

/** An index that was made from this very manifest never calls for a migration, however the server respelt it. */
export const isEdited = (resource: EsIndex, { meta }: OwnedIndex): boolean => specHashOf(resource) !== meta.applied;

export function metaOf(resource: EsIndex, owner: string, lineage: string): IndexMeta {
  const { allowedNamespaces } = resource.spec;
  const settings = Object.keys(flatSettings(declaredSettings(resource)));
  return { format: FORMAT, owner, lineage, applied: specHashOf(resource), settings, allowedNamespaces };
}

export const allowsSameNamespaces = (first: IndexMeta, second: IndexMeta): boolean =>
  digest(first.allowedNamespaces ?? []) === digest(second.allowedNamespaces ?? []);

/** Keeps the `_meta` and dynamic templates that others have given `live`, since the server replaces each whole. */
export function mappingsWithMeta(
  { spec: { mappings = {} } }: EsIndex,
  meta: Partial<IndexMeta>,
  live: Mappings = {},
): Mappings {
  return withNumberTemplates({
    dynamic_templates: live.dynamic_templates,
    ...mappings,
    _meta: { ...(live._meta as object), ...(mappings._meta as object), tributary: meta },
  });
}

/** For when someone has removed the alias: the latest generation that is neither replaced nor still being filled. */
function unaliasedIn(all: Generation[]): Generation[] {
  const numbered = all.filter(({ ordinal = 0 }) => ordinal > 0);
  const finished = numbered.filter((index) => !index.isReplaced && !index.isUnfinishedCopy && !index.meta?.loadingFor);
  const candidates = finished.filter(({ meta, ordinal }) => meta ?? ordinal === 1);
  return candidates.sort((first, second) => first.name.localeCompare(second.name)).slice(-1);
}

/** Throws IndexNotOwned if the name is someone else's, or nobody's and not to be adopted. */
export function ownedIndexIn(
  client: SearchClient,
  { all, serving }: Generations,
  owner: string,
  adopt = false,
): OwnedIndex | undefined {
  const indices = serving.length > 0 ? serving : unaliasedIn(all);
  const owned = indices.map((index): OwnedIndex => {
    const { name, meta, uuid, dataStream } = index;
    const [subject, isServing] = [client.subjectOf(name), serving.length > 0];
    if (meta) {
      if (meta.owner !== owner) throw notOwned(subject, meta.owner);
      if (!meta.lineage) throw new BreakingChange(`"${name}" is a dated index or part of a data stream.`);
      return { ...index, meta, hasMeta: true, isServing };
    }
    if (indices.length > 1 || dataStream) {
      const remedy = "Only a name that stands for one plain index can be adopted. Choose another spec.name.";
      throw notOwned(subject, undefined, remedy);
    }
    if (!adopt) throw notOwned(subject, undefined, "Set spec.adopt to take it over, or choose another spec.name.");
    // Its UUID becomes its lineage, since that is what syncs have known it by.
    const adopted = { format: FORMAT, owner, lineage: uuid, applied: "", settings: [] };
    return { ...index, meta: adopted, hasMeta: false, isServing };
  });
  return owned.at(0);
}

export async function writeMeta(
  client: SearchClient,
  { name, mappings }: Generation,
  meta: Partial<IndexMeta>,
): Promise<void> {
  await client.api.indices.putMapping({ index: name, _meta: { ...(mappings._meta as object), tributary: meta } });
}

export async function createOwnedIndex(
  client: SearchClient,
  resource: EsIndex,
  owner: string,
  generations: Generations,
): Promise<void> {
  const earlier = generations.all.filter(({ meta }) => meta?.owner === owner);
  const since = earlier.length > 0 ? 1 + Math.max(...earlier.map(({ createdAt }) => createdAt)) : undefined;
  const body = {
    aliases: { [generations.alias]: { is_write_index: true } },
    mappings: {
      ...mappingsWithMeta(resource, { ...metaOf(resource, owner, randomUUID()), since }),
      // Our dynamic templates are added afterwards, so that they do not replace those of an index template.
      dynamic_templates: resource.spec.mappings?.dynamic_templates,
    },
  };
  await withVectorSettings(resource.holdsVectors, declaredSettings(resource), (settings) =>
    client.createIndex(generations.nextName, { ...body, settings }),
  );
}

function lacksFields(declared: Mappings, live: Mappings): boolean {
  const liveFields = fieldsByName(live);
  return mappedFields(declared).some(({ name }) => !liveFields.has(name));
}

/** Brings the index in line with its manifest, as far as that can be done in place, and names what it has changed. */
export async function updateIndex(client: SearchClient, resource: EsIndex, live: OwnedIndex): Promise<string[]> {
  const [{ indices }, index, declared] = [client.api, live.name, flatSettings(declaredSettings(resource))];
  const settings = differingSettings(declared, live.settings);
  const changed = Object.keys(settings);
  if (changed.length > 0) await indices.putSettings({ index, settings }).catch(blameManifest("spec.settings"));
  if (!isEdited(resource, live) && !lacksFields(resource.spec.mappings ?? {}, live.mappings)) return changed;

  for (const name of live.meta.settings.filter((each) => !(each in declared))) {
    // A static setting cannot be reset, and stays as it is.
    await indices.putSettings({ index, settings: { [name]: null } }).catch(ignoreRefusal(400));
  }
  const { owner, lineage, since, succession } = live.meta;
  const body = mappingsWithMeta(resource, { ...metaOf(resource, owner, lineage), since, succession }, live.mappings);
  await indices.putMapping({ index, body }).catch(blameManifest("spec.mappings"));
  return [...changed, "mappings"];
}

/** Deletes every generation of the index. */
export async function deleteOwnedIndex(client: SearchClient, resource: EsIndex, owner: string): Promise<void> {
  const generations = await readGenerations(client, aliasOf(resource));
  // Throws if the name belongs to someone else.
  ownedIndexIn(client, generations, owner);
  // An index of an earlier spec.name can match the pattern too.
  const numbered = generations.all.filter(({ ordinal, isReplaced }) => ordinal !== undefined || isReplaced);
  for (const { name, meta } of new Set([...numbered, ...generations.serving])) {
    if (meta?.owner === owner) await deleteIfExists(client, name);
  }
}
