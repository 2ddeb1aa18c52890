// The settings and mappings of the next generation: what the manifest declares, and the rest as the serving index has it.
import { isDocument } from "../../core/json.ts";
import { type DetectedType, templatedMapping } from "../../elasticsearch/dynamic-templates.ts";
import { isRefusal } from "../../elasticsearch/errors.ts";
import { fieldsByName, isEmbedded, type Mappings, typeOf } from "../../elasticsearch/mapped-fields.ts";
import { componentOf, type FlatSettings, flatSettings } from "../../elasticsearch/settings.ts";
import { VECTOR_SETTINGS } from "../../elasticsearch/vector-settings.ts";
import { isGuess } from "../../elasticsearch/write-index.ts";
import type { IndexMeta } from "./generations.ts";
import { declaredSettings, mappingsWithMeta, type OwnedIndex } from "./owned-index.ts";
import type { EsIndex } from "./schema.ts";

type Predecessor = Pick<OwnedIndex, "mappings" | "settings" | "meta">;

/** Prefixes of the settings that describe one index's identity, origin or present state, and so are never inherited. */
const OWN_SETTINGS = [
  "uuid",
  "history",
  "version",
  "creation_date",
  "provided_name",
  "blocks",
  "verified_before_close",
  "verified_read_only",
  "resize",
  "shrink",
  "routing.allocation.initial_recovery",
  "lifecycle.indexing_complete",
  "remote_store",
  "store.snapshot",
  "xpack.ccr",
].map((name) => `index.${name}.`);

/** Settings that make sense only together, so that declaring one of a group replaces them all. */
function groupOf(name: string): string {
  if (name.startsWith("index.sort.")) return "index.sort";
  return name === "index.auto_expand_replicas" ? "index.number_of_replicas" : componentOf(name);
}

function inheritedSettings(declared: FlatSettings, { settings, meta }: Predecessor): FlatSettings {
  const groups = new Set(Object.keys(declared).map(groupOf));
  const shards = "index.number_of_shards";
  if (shards in declared && declared[shards] !== settings[shards]) groups.add("index.number_of_routing_shards");
  const wasWithdrawn = (name: string): boolean =>
    meta.settings.includes(name) && componentOf(name) === name && name !== shards;
  return Object.fromEntries(
    Object.entries(settings).filter(
      ([name]) =>
        !OWN_SETTINGS.some((own) => `${name}.`.startsWith(own)) && !groups.has(groupOf(name)) && !wasWithdrawn(name),
    ),
  );
}

export function successorSettings(resource: EsIndex, predecessor: Predecessor): FlatSettings {
  const declared = flatSettings(declaredSettings(resource));
  // A declared block would stop the copy. It is applied after the swap, as any drift is.
  const usable = Object.entries(declared).filter(([name]) => !name.startsWith("index.blocks."));
  const forVectors = resource.holdsVectors && predecessor.settings["index.knn"] !== "true" ? VECTOR_SETTINGS : {};
  return { ...inheritedSettings(declared, predecessor), ...forVectors, ...Object.fromEntries(usable) };
}

const UNSETTABLE = /unknown setting|private index setting|internal setting|not available when running in serverless/;

/** Servers and their plugins keep settings of their own, which only a refusal reveals. Those are left out. */
export async function withSuccessorSettings<T>(
  resource: EsIndex,
  predecessor: Predecessor,
  create: (settings: FlatSettings) => Promise<T>,
): Promise<T> {
  const declared = flatSettings(declaredSettings(resource));
  for (let settings = successorSettings(resource, predecessor); ;) {
    try {
      return await create(settings);
    } catch (error) {
      if (!isRefusal(error, 400) || !UNSETTABLE.test(error.detail)) throw error;
      const named = new Set(error.detail.replace(/did you mean.*/s, "").split(/[[\],\s]/));
      const kept = Object.entries(settings).filter(([name]) => name in declared || !named.has(name));
      if (kept.length === Object.keys(settings).length) throw error;
      settings = Object.fromEntries(kept);
    }
  }
}

type Keeps = (name: string, field: Mappings) => boolean;

const childrenOf = (parent: Mappings, group: string): Mappings => (isDocument(parent[group]) ? parent[group] : {});

function withUndeclaredFields(declared: Mappings, live: Mappings, keeps: Keeps, prefix = ""): Mappings {
  const isOpen = (declared.dynamic ?? true) === true || declared.dynamic === "true";
  if (declared.enabled === false || !isDocument(live.properties)) return declared;
  const properties = new Map(Object.entries(childrenOf(declared, "properties")));
  for (const [key, field] of Object.entries(live.properties)) {
    const [name, own] = [prefix + key, properties.get(key)];
    // A sync maps its vectors even where no other field may be added.
    if (!isDocument(field) || !(isOpen || isEmbedded(field))) continue;
    if (!isDocument(own)) {
      if (!keeps(name, field)) continue;
      const { properties: children } = withUndeclaredFields({}, field, keeps, `${name}.`);
      properties.set(key, { ...field, properties: children });
    } else if ([undefined, "object", "nested"].includes(own.type as string | undefined)) {
      properties.set(key, { dynamic: field.dynamic, ...withUndeclaredFields(own, field, keeps, `${name}.`) });
    } else if (own.type === field.type && field.fields) {
      properties.set(key, { ...own, fields: { ...childrenOf(field, "fields"), ...childrenOf(own, "fields") } });
    }
  }
  return isOpen || properties.size > 0 ? { ...declared, properties: Object.fromEntries(properties) } : declared;
}

function detectedTypeOf(name: string): DetectedType {
  if (/^(object|nested)$/.test(name)) return "object";
  if (/long|integer|short|byte/.test(name)) return "long";
  if (/float|double/.test(name)) return "double";
  return name === "boolean" ? "boolean" : name.startsWith("date") ? "date" : "string";
}

function mappingsOf(resource: EsIndex, live: Mappings, meta: IndexMeta, keeps: Keeps): Mappings {
  const [withMeta, declared] = [mappingsWithMeta(resource, meta, live), resource.spec.mappings ?? {}];
  const names = fieldsByName(withMeta);
  // Templates in the manifest are there to decide the fields that they match.
  const isKept: Keeps = (name, field) =>
    !names.has(name) &&
    (isEmbedded(field) || !templatedMapping(declared, name, detectedTypeOf(typeOf(field)))) &&
    keeps(name, field);
  return { ...live, ...withMeta, properties: withUndeclaredFields(withMeta, live, isKept).properties };
}

/** Keeps every undeclared field. Left to dynamic mapping, its type would depend on which document is copied first. */
export function copyMappings(resource: EsIndex, { mappings }: Predecessor, meta: IndexMeta): Mappings {
  return mappingsOf(resource, mappings, meta, () => true);
}

/** A load brings its own types and vector sizes, so fields that were only guessed are left to it, unless the index is sorted by them. */
export function reloadMappings(resource: EsIndex, { mappings, settings }: Predecessor, meta: IndexMeta): Mappings {
  const sortedBy = [settings["index.sort.field"]].flat();
  return mappingsOf(
    resource,
    mappings,
    meta,
    (name, field) => !(isGuess(field) || isEmbedded(field)) || sortedBy.includes(name),
  );
}
