// A checkpoint is valid only for the index that its records were written to. It stores that index's lineage, by which
// a sync notices that the index was since deleted, replaced or restored from a snapshot.
import type { estypes } from "@elastic/elasticsearch";
import { Fault } from "../core/fault.ts";
import { type SearchClient, unlessMissing } from "./client.ts";
import { type FlatSettings, flatSettings } from "./settings.ts";
import type { Tenancy } from "./tenancy.ts";

/**
 * One entry for each index behind a name. An entry lists, between spaces: the index's incarnation (its UUID, and its
 * history UUID if it has one); its time of creation, which snapshots and migrations keep; and the incarnations that it
 * was migrated from. State format 1 stored only an id, which is listed last with `=` before it.
 */
export type Lineage = string[];

/** Stored in the `_meta` of a migration's new index. It holds only for the incarnation `of`, so not after a restore. */
export interface Succession {
  of: string;
  predecessors: string[];
  /** When the oldest predecessor was created. */
  created: number;
}

export interface DescribedIndex {
  aliases?: Record<string, object>;
  data_stream?: string;
  mappings?: { _meta?: { tributary?: Tenancy & { lineage?: string; succession?: Succession } } };
  settings: FlatSettings;
}

/** The indices behind each alias, data stream or index name. */
export type IndicesByName = Map<string, DescribedIndex[]>;

const SETTINGS = [
  "uuid",
  "history.uuid",
  "creation_date",
  "store.type",
  "blocks.write",
  "default_pipeline",
  "final_pipeline",
];
const DESCRIBED = [
  "mappings._meta.tributary",
  "data_stream",
  "aliases",
  ...SETTINGS.map((name) => `settings.index.${name}`),
];
const REMEMBERED_MIGRATIONS = 10;

/** The indices behind `request.index` by their names, with only the `fields` asked for. Empty if there is none. */
export async function getIndices(
  client: SearchClient,
  request: estypes.IndicesGetRequest,
  fields: string[],
): Promise<Record<string, DescribedIndex>> {
  // `filter_path` does not match the dotted keys of `flat_settings`, so we flatten them.
  const filter_path = fields.map((field) => `*.${field}`);
  const indices = Object.entries((await unlessMissing(client.api.indices.get({ ...request, filter_path }))) ?? {});
  return Object.fromEntries(
    indices.map(([name, { settings = {}, ...rest }]) => [name, { ...rest, settings: flatSettings(settings) }]),
  );
}

/** `names` may list several, with wildcards. */
export function describeIndices(client: SearchClient, names: string): Promise<Record<string, DescribedIndex>> {
  const ignore_unavailable = names.includes(",") || undefined;
  return getIndices(client, { index: names, expand_wildcards: ["open", "closed"], ignore_unavailable }, DESCRIBED);
}

/** A restore gives an index a new UUID or, where it restores in place, a new history. */
export function incarnationOf({ settings }: DescribedIndex): string {
  return [settings["index.uuid"], settings["index.history.uuid"]].filter(Boolean).join("/");
}

function predecessorsOf(index: DescribedIndex): string[] {
  const { succession } = index.mappings?._meta?.tributary ?? {};
  return succession?.of === incarnationOf(index) ? succession.predecessors : [];
}

function createdAt({ mappings, settings }: DescribedIndex): number {
  return mappings?._meta?.tributary?.succession?.created ?? Number(settings["index.creation_date"]);
}

export function successionOf(source: DescribedIndex, successor: DescribedIndex): Succession {
  const predecessors = [incarnationOf(source), ...predecessorsOf(source)].slice(0, REMEMBERED_MIGRATIONS);
  return { of: incarnationOf(successor), predecessors, created: createdAt(source) };
}

export function lineageOf(indices: DescribedIndex[]): Lineage {
  return indices.map((index) => {
    const { mappings, settings } = index;
    // A lifecycle policy mounts an index's snapshot in its place, which is no restore.
    const creation = String(settings["index.store.type"]).includes("snapshot") ? "-" : createdAt(index);
    const firstFormat = settings["index.history.uuid"] ? undefined : mappings?._meta?.tributary?.lineage;
    return [incarnationOf(index), creation, ...predecessorsOf(index), firstFormat && `=${firstFormat}`]
      .filter(Boolean)
      .join(" ");
  });
}

export async function readLineage(client: SearchClient, name: string): Promise<Lineage> {
  return lineageOf(Object.values(await describeIndices(client, name)));
}

const incarnationIn = (entry: string): string => entry.split(" ", 1).join();
/** NaN where the entry does not say. */
const creationIn = (entry: string): number => Number(entry.split(" ")[1]);

export const incarnationsIn = (lineage: Lineage): string[] => lineage.map(incarnationIn);

export type Discontinuity = "TargetReplaced" | "TargetRestored";

/** Why a checkpoint that was saved for `before` is not valid for `now`. Undefined if it is valid. */
export function discontinuity(before: Lineage, now: Lineage): Discontinuity | undefined {
  const identifiers = new Set(now.flatMap((entry) => entry.split(" ")));
  const gone = before.filter((entry) => !identifiers.has(incarnationIn(entry)) && !identifiers.has(`=${entry}`));
  const arrived = [...new Set(now).difference(new Set(before))];
  // A rollover adds an index and retention drops one, so any index in common is enough.
  const continues = gone.length < before.length;
  const isOlderCopy = (entry: string): boolean =>
    gone.some((old) => creationIn(entry) === creationIn(old) || (!continues && creationIn(entry) < creationIn(old)));
  if (arrived.some(isOlderCopy)) return "TargetRestored";
  return continues ? undefined : "TargetReplaced";
}

/** Ends an attempt, after which the sync starts over. */
export class TargetReplaced extends Fault {
  readonly discontinuity: Discontinuity;

  constructor(subject: string, kind: Discontinuity) {
    const event = kind === "TargetRestored" ? "restored from a snapshot" : "deleted or replaced";
    super("environment", "TargetReplaced", `${subject} was ${event}.`);
    this.discontinuity = kind;
  }
}
