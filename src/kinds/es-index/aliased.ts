// One pass over an EsIndex that stands for one index: creates it, adopts it, updates it or sees to its migration.
import { faultOutcome, type Outcome, type ResourceEvent } from "../../api/conditions.ts";
import { excerpt, Fault, isBlamedOn } from "../../core/fault.ts";
import { addAlias, changeAliases } from "../../elasticsearch/aliases.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { countDocuments } from "../../elasticsearch/documents.ts";
import { addNumberTemplates } from "../../elasticsearch/dynamic-templates.ts";
import { abandonLeanLoad, beginLeanLoad } from "../../elasticsearch/lean-load.ts";
import { differencesOf } from "./differences.ts";
import { blameManifest, BreakingChange, checkIndex } from "./faults.ts";
import { type Generations, pruneGenerations, readGenerations } from "./generations.ts";
import { needsKnn } from "./knn.ts";
import { leanLoadsIn, type Tended, tendLeanLoad } from "./lean-loads.ts";
import {
  beginMigration,
  cancelMigrations,
  checkMigratable,
  findMigration,
  migrationId,
} from "./migration/lifecycle.ts";
import type { Migration } from "./migration/plan.ts";
import { forgetProgress } from "./migration/progress.ts";
import { liftBlocks } from "./migration/write-block.ts";
import {
  allowsSameNamespaces,
  createOwnedIndex,
  isEdited,
  type OwnedIndex,
  ownedIndexIn,
  updateIndex,
  writeMeta,
} from "./owned-index.ts";
import { aliasOf, type EsIndex, type EsIndexStatus } from "./schema.ts";
import { measure, migrationOutcome, UNMEASURED } from "./status.ts";

/** `migration` is set while one needs workers. */
export type IndexOutcome = Outcome<EsIndexStatus> & { migration?: Migration };

/** How long after its deadline a write block is left to its worker, before that worker is taken for dead. */
const BLOCK_GRACE_MS = 1000;
/** How often a lean load is looked at, in case its sync has stopped. */
const LEAN_INTERVAL_MS = 5000;

/** For a resource that is being deleted or was renamed: lifts any block, and deletes and names any unfinished copy. */
export async function abandonMigration(client: SearchClient, alias: string, owner: string): Promise<string[]> {
  const generations = await readGenerations(client, alias);
  const index =
    generations.serving.some(({ meta }) => meta?.owner === owner) && ownedIndexIn(client, generations, owner);
  if (!index) return [];
  const copies = await cancelMigrations(client, generations, index);
  await liftBlocks(client, generations);
  return copies;
}

/** For a resource that is being deleted or was renamed: gives each generation its replicas back. */
export async function abandonLeanLoads(client: SearchClient, alias: string, owner: string): Promise<void> {
  for (const { generation, load } of leanLoadsIn(await readGenerations(client, alias))) {
    if (generation.meta?.owner === owner) await abandonLeanLoad(client, load);
  }
}

export class AliasedIndex {
  readonly #client: SearchClient;
  readonly #resource: EsIndex;
  readonly #owner: string;
  readonly #alias: string;
  readonly #events: ResourceEvent[];
  readonly #isLocal: boolean;
  /** The lean loads that are under way, the serving index's first. */
  #leanLoads: Tended[] = [];
  /** Read by `#find`, before anything uses it. */
  #generations!: Generations;

  constructor(client: SearchClient, resource: EsIndex, owner: string, isLocal: boolean, events: ResourceEvent[]) {
    this.#events = events;
    this.#isLocal = isLocal;
    this.#client = client;
    this.#resource = resource;
    this.#owner = owner;
    this.#alias = aliasOf(resource);
  }

  async ensure(): Promise<IndexOutcome> {
    let index;
    let outcome: IndexOutcome;
    try {
      const former = this.#resource.status?.migration?.alias ?? this.#alias;
      if (former !== this.#alias) this.#cancelled(await abandonMigration(this.#client, former, this.#owner));
      const loaded = this.#resource.status?.leanLoad?.alias ?? this.#alias;
      if (loaded !== this.#alias) await abandonLeanLoads(this.#client, loaded, this.#owner);
      index = await this.#find();
      if (index) index = await this.#tendLeanLoads(index);
      if (index) await this.#cleanUp(index);
      checkIndex(this.#resource);
      if (!index) index = await this.#create();
      else if (!index.hasMeta) index = await this.#adopt(index);
      await this.#share(index);
      outcome = await this.#converge(index);
    } catch (error) {
      if (!isBlamedOn("spec", error)) throw error;
      outcome = faultOutcome(error);
    }

    const measured = index?.hasMeta ? await measure(this.#client, index.name) : {};
    const status = { ...UNMEASURED, ...measured, ...outcome.status, leanLoad: this.#leanLoadStatus() };
    const [lean] = this.#leanLoads;
    if (lean) outcome = { ...outcome, requeueAfter: lean.outcome?.requeueAfter ?? LEAN_INTERVAL_MS };
    if (lean?.isServing && outcome.state === "ready") {
      outcome = { ...outcome, ...lean.outcome, requeueAfter: outcome.requeueAfter };
    }
    if (status.health === "red" && outcome.state === "ready") {
      const message = `${this.#client.subjectOf(status.index ?? "")} has an unassigned primary shard. Check the cluster's nodes.`;
      outcome = { state: "waiting", reason: "IndexRed", message };
    }
    return { ...outcome, status, events: this.#events };
  }

  #event(reason: string, message: string, type: ResourceEvent["type"] = "Normal"): void {
    this.#events.push({ type, reason, message });
  }

  #cancelled(copies: string[]): void {
    for (const copy of copies) this.#event("MigrationCancelled", `Deleted the unfinished copy "${copy}".`);
  }

  async #find(): Promise<OwnedIndex | undefined> {
    this.#generations = await readGenerations(this.#client, this.#alias);
    return ownedIndexIn(this.#client, this.#generations, this.#owner, this.#resource.spec.adopt);
  }

  async #findAgain(): Promise<OwnedIndex> {
    const index = await this.#find();
    if (index) return index;
    throw new Fault("environment", "TargetMissing", `${this.#client.subjectOf(this.#alias)} was deleted just now.`);
  }

  async #create(): Promise<OwnedIndex> {
    await createOwnedIndex(this.#client, this.#resource, this.#owner, this.#generations).catch(blameManifest("spec"));
    const index = await this.#findAgain();
    await addNumberTemplates(this.#client, index.name, index.mappings);
    this.#event("Created", `Created "${index.name}" behind the alias "${this.#alias}".`);
    return index;
  }

  async #adopt(index: OwnedIndex): Promise<OwnedIndex> {
    await writeMeta(this.#client, index, index.meta);
    this.#event("Adopted", `Adopted "${index.name}".`);
    return this.#findAgain();
  }

  /** Applies `allowedNamespaces` by itself, since the rest of an edit may be refused or need a migration. */
  async #share(index: OwnedIndex): Promise<void> {
    const meta = { ...index.meta, allowedNamespaces: this.#resource.spec.allowedNamespaces };
    if (allowsSameNamespaces(meta, index.meta)) return;
    await writeMeta(this.#client, index, meta);
    this.#event("Updated", `Updated allowedNamespaces of "${index.name}".`);
  }

  async #tendLeanLoads(index: OwnedIndex): Promise<OwnedIndex> {
    const [resource, generations, loads] = [this.#resource, this.#generations, leanLoadsIn(this.#generations)];
    for (const { generation, load } of loads) {
      // `tributary run` sees to an index before it starts a sync, so a sync's load was left by a run that was killed.
      const isLeft = this.#isLocal && !generation.copyAlias;
      const isOutdated = generation.name === index.name && isEdited(resource, index);
      const isOver = isLeft || isOutdated || resource.spec.leanLoads.when === "Never";
      const tended = await tendLeanLoad(this.#client, resource, generations, { generation, load, isOver });
      this.#events.push(...tended.events);
      if (tended.phase === "Done" || tended.phase === "Lost") continue;
      this.#leanLoads = tended.isServing ? [tended, ...this.#leanLoads] : [...this.#leanLoads, tended];
    }
    return loads.length > 0 ? this.#findAgain() : index;
  }

  #leanLoadStatus(): EsIndexStatus["leanLoad"] {
    const [lean] = this.#leanLoads;
    return (
      lean && { alias: this.#alias, index: lean.index, phase: lean.phase === "Loading" ? "Loading" : "Replicating" }
    );
  }

  /** Clears away what earlier migrations have left. */
  async #cleanUp(index: OwnedIndex): Promise<void> {
    const [client, generations, { spec, status }] = [this.#client, this.#generations, this.#resource];
    const wanted = spec.migration.strategy === "Block" ? undefined : findMigration(this.#resource, generations, index);
    const copies = await cancelMigrations(client, generations, index, wanted);
    this.#cancelled(copies);
    if (await liftBlocks(client, generations, wanted ? Date.now() - BLOCK_GRACE_MS : Infinity)) {
      this.#event("BlockLifted", `Lifted a worker's block on "${index.name}".`, "Warning");
    }
    if (status?.migration?.to === index.name) {
      await forgetProgress(client, this.#owner, index.uuid);
      const message = `The alias "${this.#alias}" now serves "${index.name}".`;
      this.#events.push({ type: "Normal", reason: "Migrated", message, repeats: true });
    }
    for (const name of await pruneGenerations(client, generations, this.#owner, spec.migration.keepPrevious)) {
      this.#event("Pruned", `Deleted the earlier generation "${name}".`);
    }
    if (copies.length > 0) this.#generations = await readGenerations(client, this.#alias);
  }

  async #converge(index: OwnedIndex): Promise<IndexOutcome> {
    if (!index.isServing) {
      await changeAliases(this.#client, [addAlias(index.name, this.#alias, { is_write_index: true })]);
      this.#event("Updated", `Updated alias of "${index.name}".`);
    }
    const breaking = differencesOf(this.#resource, index, this.#alias).filter(({ isBreaking }) => isBreaking);
    if (breaking.length > 0) return this.#migrate(index, excerpt(breaking.map(({ text }) => text).join(" "), 700));
    if (findMigration(this.#resource, this.#generations, index)) {
      const cause = this.#resource.status?.migration?.cause ?? "The server cannot make the change in place.";
      return this.#migrate(index, cause);
    }
    if (await needsKnn(this.#client, this.#resource)) {
      return this.#migrate(index, "Vectors need an index with index.knn.");
    }
    try {
      const changed = await updateIndex(this.#client, this.#resource, index);
      if (changed.length > 0) this.#event("Updated", `Updated ${changed.join(", ")} of "${index.name}".`);
    } catch (error) {
      if (!(error instanceof BreakingChange) || !isEdited(this.#resource, index)) throw error;
      return this.#migrate(index, error.problem);
    }
    const message = `The alias "${this.#alias}" serves "${index.name}" as declared.`;
    return { state: "ready", reason: "InSync", message };
  }

  async #migrate(source: OwnedIndex, cause: string): Promise<IndexOutcome> {
    const [client, resource] = [this.#client, this.#resource];
    if (!findMigration(resource, this.#generations, source)) {
      try {
        await checkMigratable(client, resource, source, cause);
        const target = await beginMigration(client, resource, this.#generations, source);
        this.#event("MigrationStarted", `Created "${target}". ${cause}`);
        // A source that cannot be counted just now is copied with replicas.
        const size = { records: await countDocuments(client, source.name).catch(() => 0) };
        const [alias, loader, { when }] = [this.#alias, this.#owner, resource.spec.leanLoads];
        await beginLeanLoad(client, { alias, index: target, loader, when, size, hasLease: false });
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        const refused = { id: migrationId(resource, source), alias: this.#alias, phase: "Refused" as const, cause };
        return { ...faultOutcome(error), status: { migration: refused } };
      }
      await this.#findAgain();
    }
    const migration = findMigration(resource, this.#generations, source);
    if (!migration) {
      throw new Fault("environment", "TargetMissing", `The copy of "${source.name}" was deleted just now.`);
    }
    const isLean = leanLoadsIn(this.#generations).some(({ load }) => load.index === migration.target);
    return { ...(await migrationOutcome(client, resource, { migration, source, cause, isLean })), migration };
  }
}
