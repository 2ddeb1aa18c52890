// Checks that the indices which a sync writes to are still those that its checkpoint was saved for.
import { indicesOf, type Target } from "../api/target.ts";
import { Fault, invalidSpec } from "../core/fault.ts";
import type { SearchClient } from "./client.ts";
import { MARKED_AS_OURS } from "./dynamic-templates.ts";
import { isRefusal } from "./errors.ts";
import { noteWrite } from "./lean-load.ts";
import type { DescribedIndex, IndicesByName, Lineage } from "./lineage.ts";
import { describeIndices, discontinuity, incarnationsIn, lineageOf, TargetReplaced } from "./lineage.ts";
import { assertAllowed } from "./tenancy.ts";
import { withVectorSettings } from "./vector-settings.ts";

/** Lineages by index name. An output's names begin with its own name and a slash. */
export type KnownIndices = Map<string, Lineage>;
export const isOfOutput = (name: string): boolean => name.includes("/");

/** For a target whose index name is computed from each record. Indices beyond these are no longer watched. */
export const MAX_KNOWN_INDICES = 1000;
const CHECK_INTERVAL_MS = 5000;
/** For this long, the look after one write also serves as the look before the next. */
const FRESH_MS = 250;

/** Markers in the lineage of a computed name. Retention deletes such indices, so the sync does not start over. */
const [DELETED, RECREATED] = ["(deleted)", "(recreated)"];
export const wasDeleted = (lineage: Lineage): boolean => lineage.includes(DELETED) || wasRecreated(lineage);
export const wasRecreated = (lineage: Lineage): boolean => lineage.includes(RECREATED);

const restartFromCheckpoint = (subject: string, event: string): Fault =>
  new Fault("environment", "Reassigning", `${subject} has just been ${event}. The sync goes on from its checkpoint.`);

interface TargetIndicesOptions {
  /** The lineages from the checkpoint. The map is updated in place. */
  known?: KnownIndices;
  /** The output's name, unless these are the target's indices. */
  output?: string;
  /** The sync that writes, which another namespace's index may refuse. */
  identity?: string;
}

export class TargetIndices {
  readonly #client: SearchClient;
  readonly #target: Target;
  readonly #known: KnownIndices;
  readonly #prefix: string;
  readonly #identity?: string;
  /** The incarnations behind each name, as this object last read them. */
  readonly #seen = new Map<string, string[]>();
  #checkedAt = 0;
  #confirmed?: { indices: DescribedIndex[]; at: number };

  constructor(
    client: SearchClient,
    target: Target,
    { known = new Map(), output, identity }: TargetIndicesOptions = {},
  ) {
    this.#identity = identity;
    this.#client = client;
    this.#target = target;
    this.#known = known;
    this.#prefix = output ? `${output}/` : "";
  }

  /** Called before each write. Creates a missing index, and throws TargetReplaced if the checkpoint is void. */
  async prepare(name: string): Promise<DescribedIndex[]> {
    const isFresh = this.#confirmed && performance.now() - this.#confirmed.at < FRESH_MS;
    let indices = (isFresh && this.#confirmed?.indices) || (await this.#describe(name));
    if (indices.length === 0) {
      if (this.#target.createIndex) await this.#create(name);
      indices = await this.#describe(name);
      if (indices.length === 0) {
        const remedy = "Create it; the sync then resumes by itself.";
        throw new Fault("environment", "TargetMissing", `${this.#client.subjectOf(name)} does not exist. ${remedy}`);
      }
    }
    if (this.#identity) assertAllowed(this.#client, name, indices, this.#identity);
    if (this.#target.hasUpdates && indices.length > 1) {
      const problem = `${this.#client.subjectOf(name)} stands for several indices, so updates and deletes would miss documents in the older ones.`;
      throw invalidSpec("spec.target.index", `${problem} Use one index that does not roll over, or action: Create.`);
    }
    this.#detectMigration(name, indices);
    return indices;
  }

  /** Called after each write. Catches an index that was deleted meanwhile, which the write may have auto-created. */
  async confirm(name: string, written: DescribedIndex[]): Promise<void> {
    const indices = await this.#describe(name);
    this.#detectMigration(name, indices);
    if (discontinuity(lineageOf(written), lineageOf(indices))) {
      throw restartFromCheckpoint(this.#client.subjectOf(name), "deleted");
    }
    // Only a write that requires an alias cannot create its index, and so is harmless if that has just gone.
    if (this.#target.indexRef) this.#confirmed = { indices, at: performance.now() };
    if (!this.#identity) return;
    // The wait for another sync's lean load may have ended with the loss of the index.
    for (const index of indices) {
      if (await noteWrite(this.#client, name, index, this.#identity)) await this.#describe(name);
    }
  }

  /** Checks every known index, idle ones included, every few seconds at most. */
  async confirmAll(): Promise<void> {
    if (Date.now() - this.#checkedAt < CHECK_INTERVAL_MS) return;
    const names = [...this.#known.keys()]
      .filter((key) => key.slice(0, key.indexOf("/") + 1) === this.#prefix)
      .map((key) => key.slice(this.#prefix.length));
    if (names.length === 0) return;
    const { index } = this.#target;
    if (index === undefined) {
      const before = new Map(this.#known);
      const byName = indicesByName(await describeIndices(this.#client, indicesOf(this.#target)));
      // A write may have checked a name more recently.
      const unchanged = names.filter(
        (name) => this.#known.get(this.#prefix + name) === before.get(this.#prefix + name),
      );
      for (const name of unchanged) this.#compare(name, byName.get(name) ?? []);
    } else if (names.includes(index)) {
      await this.#describe(index);
    }
    this.#checkedAt = Date.now();
  }

  /** Repeats the request if a concurrent one changed the known lineage meanwhile, since this reply may be the older. */
  async #describe(name: string): Promise<DescribedIndex[]> {
    const before = this.#known.get(this.#prefix + name);
    const indices = Object.values(await describeIndices(this.#client, name));
    if (this.#known.get(this.#prefix + name) !== before) return this.#describe(name);
    this.#compare(name, indices);
    return indices;
  }

  #compare(name: string, indices: DescribedIndex[]): void {
    const [key, now] = [this.#prefix + name, lineageOf(indices)];
    const before = this.#known.get(key);
    const change = before && discontinuity(before, now);
    if (change === "TargetRestored" || (change && this.#target.index !== undefined)) {
      throw new TargetReplaced(this.#client.subjectOf(name), change);
    }
    if (now.length === 0) {
      // The old entry stays, since it tells a restored index from a new one.
      if (before && !before.includes(DELETED)) this.#known.set(key, [...before, DELETED]);
      return;
    }
    // What a lifecycle policy shrinks or mounts stands in for the old index, and takes no writes.
    const isNew = change && indices.some(({ settings }) => settings["index.blocks.write"] !== "true");
    const next = isNew || (before && wasRecreated(before)) ? [...now, RECREATED] : now;
    if (next.join() !== before?.join()) this.#known.set(key, next);
  }

  /**
   * A migration cannot carry over every tombstone, so a bulk that was delayed across the swap could undo a later
   * delete. Going back to the checkpoint sends that delete again.
   */
  #detectMigration(name: string, indices: DescribedIndex[]): void {
    if (this.#target.index === undefined) return;
    const [before, now] = [this.#seen.get(name), incarnationsIn(lineageOf(indices))];
    this.#seen.set(name, now);
    if (before && !before.some((each) => now.includes(each))) {
      throw restartFromCheckpoint(this.#client.subjectOf(name), "migrated");
    }
  }

  async #create(name: string): Promise<void> {
    try {
      await withVectorSettings(this.#target.embedded !== undefined, undefined, (settings) =>
        this.#client.createIndex(name, { settings, mappings: MARKED_AS_OURS }),
      );
    } catch (error) {
      if (!isRefusal(error, 400) || !error.detail.includes("creates data streams only")) throw error;
      await this.#client.api.indices.createDataStream({ name });
    }
  }
}

/** Each index under its own name, its aliases and its data stream. */
function indicesByName(indices: Record<string, DescribedIndex>): IndicesByName {
  const byName: IndicesByName = new Map();
  for (const [own, index] of Object.entries(indices)) {
    for (const name of [own, index.data_stream ?? [], Object.keys(index.aliases ?? {})].flat()) {
      byName.set(name, [...(byName.get(name) ?? []), index]);
    }
  }
  return byName;
}

/** The lineage of a target that is one name, which is created if it is missing. */
export async function prepareTarget(
  client: SearchClient,
  { target, identity }: { target: Target; identity: string },
): Promise<Lineage> {
  return target.index ? lineageOf(await new TargetIndices(client, target, { identity }).prepare(target.index)) : [];
}
