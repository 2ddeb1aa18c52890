// Decides which pending changes must really be written, and which documents deleted because their keys are gone.
import type { Target } from "../../api/target.ts";
import type { ParentRows } from "../../connectors/jdbc/parent-rows.ts";
import type { Key } from "../../connectors/jdbc/sql.ts";
import { at } from "../../core/collections.ts";
import { Fault } from "../../core/fault.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { getVersions } from "../../elasticsearch/documents.ts";
import { addressOf } from "../../engine/ports.ts";
import { allInStage } from "../../engine/stage.ts";
import { DeadLetterStore } from "../../state/dead-letter-store.ts";
import { inputsOf, readsOutsideData } from "../../transforms/inputs.ts";
import { compareChanges, type Comparison, differingFields, heldDigest, sourceDigest } from "../sync/compare.ts";
import { identityOfEntry, KeyIndex } from "./key-index.ts";
import type { KeyEntry } from "./key-page.ts";
import { changeOf, entryOf, type Expectation, expectationsOf, namesOf, type PendingChange } from "./pending-changes.ts";
import type { SqlPlan } from "./plan.ts";
import { RejectedKeys } from "./rejected-keys.ts";

export interface ChangeSet {
  changes: PendingChange[];
  /** To be called once they are durable. It takes what they deleted out of the key index. */
  settle?: () => Promise<void>;
}

/** With the counts that a sweep reports. */
export interface Repairs extends ChangeSet {
  missing?: number;
  differing?: number;
  deleted: number;
  /** The fields in which all the differing documents differ. */
  differingIn?: string[];
}

/** The reasons that the steps and the target's expressions give a dead letter, and no server does. */
const STEP_REASONS = new Set([
  "TransformFailed",
  "LookupMissed",
  "TextRefused",
  "FilterFailed",
  "ExpressionFailed",
  "IndexNotAllowed",
  "NoRecordTime",
]);

const deletionOf = ({ name, cells, index, id, routing }: KeyEntry): PendingChange => ({
  key: { name, cells },
  result: { version: 0, index, id, routing },
  raw: "{}",
  rows: 0,
  rowsDigest: 0,
  bytes: 0,
});

type ComparedChange = Expectation & Comparison;

const fieldsOf = ({ hit, change: { source = "{}" } }: ComparedChange): string[] => differingFields(hit ?? {}, source);

/** The fields in which every one of them differs. Undefined if there are none. */
function commonDifferences(differing: ComparedChange[]): string[] | undefined {
  let common: string[] | undefined;
  for (const each of differing) {
    const fields = fieldsOf(each);
    common = common?.filter((field) => fields.includes(field)) ?? fields;
    if (common.length === 0) break;
  }
  return common;
}

/**
 * For documents that went through a pipeline and have no stored digest. A field that differs in most of them is taken
 * for the pipeline's work, and a difference in any other for a changed row.
 */
function changedBehindPipeline(undigested: ComparedChange[]): ComparedChange[] {
  const differences = undigested.map(fieldsOf);
  const occurrences = Map.groupBy(differences.flat(), (field) => field);
  const isRare = (field: string): boolean => 2 * (occurrences.get(field)?.length ?? 0) <= undigested.length;
  return undigested.filter((_, position) => at(differences, position).some(isRare));
}

const isKnownToDiffer = ({ entry, change: { source, lastWrite } }: Expectation): boolean =>
  source !== undefined && (!entry || (lastWrite !== undefined && lastWrite.digest !== sourceDigest(source)));

/** For a document that a sweep had to read, and found right: the entry that spares the next sweep some of that work. */
function withProof({ entry, hit, change, pending }: ComparedChange, { action }: Target): KeyEntry | undefined {
  const { source, lastWrite } = change;
  if (!entry || !hit || source === undefined) return undefined;
  const { digest, version } = lastWrite ?? {
    digest: sourceDigest(source),
    version: action === "Index" ? hit._version : 0,
  };
  if (action === "Index" && version !== hit._version) return undefined;
  const proof = action === "Upsert" ? { held: heldDigest(hit, source) } : { rowsDigest: pending.rowsDigest };
  return { ...entry, lastWrite: { digest, version, ...proof } };
}

export class ChangeDetector {
  readonly keyIndex: KeyIndex;
  readonly rejectedKeys: RejectedKeys;
  readonly #plan: SqlPlan;
  readonly #search: SearchClient;
  /**
   * Whether unchanged rows and an unchanged version prove a document right. Under Upsert others write the same documents,
   * and what a step reads from a file or a server may have changed.
   */
  readonly #trustsRows: boolean;
  /** Whether a step depends on a file, a key or a server, so that the same row may later give another result. */
  readonly #hasInputs: boolean;
  readonly #isUncounted: (version: number) => boolean;

  /** `isUncounted` tells the versions that an earlier attempt wrote after its last checkpoint. */
  constructor(plan: SqlPlan, search: SearchClient, keyIndexId: string, isUncounted: (version: number) => boolean) {
    this.keyIndex = new KeyIndex(search, plan, keyIndexId);
    this.#plan = plan;
    this.#search = search;
    this.rejectedKeys = new RejectedKeys(new DeadLetterStore(search, plan.identity, plan));
    this.#hasInputs = inputsOf(plan.transforms).length > 0;
    this.#trustsRows = plan.target.action !== "Upsert" && !readsOutsideData(plan.transforms);
    this.#isUncounted = isUncounted;
  }

  /** For a reload: writes everything, and deletes what each key had written elsewhere. */
  async writeAgain(changes: PendingChange[]): Promise<ChangeSet> {
    await this.rejectedKeys.withdraw(namesOf(changes));
    const deletions = await this.#outdated(changes, [], await this.keyIndex.ofKeys(namesOf(changes), []));
    return { ...deletions, changes: [...deletions.changes, ...changes] };
  }

  /**
   * For a sweep: leaves out the parents whose rows are as they were when their documents were written, if no one has
   * written those since. That takes neither making a document nor reading one. `onUnproven` gets each key of which
   * the key index will not remember that the query gave it.
   */
  async withoutUnchanged(parents: ParentRows[], onUnproven: (key: Key) => void): Promise<ParentRows[]> {
    const { action } = this.#plan.target;
    if (!this.#trustsRows) {
      for (const { key } of parents) onUnproven(key);
      return parents;
    }
    const [{ writes, onWholePage }, deadLetters] = await Promise.all([
      this.keyIndex.match(parents),
      this.rejectedKeys.find(parents.map(({ key }) => key.name)),
    ]);
    const versions = await getVersions(
      this.#search,
      writes.filter((written) => written !== undefined),
    );
    let next = 0;
    return parents.filter(({ key }, position) => {
      if (!onWholePage[position]) onUnproven(key);
      const written = writes[position];
      if (!written) return true;
      const held = versions[next++];
      const isIntact = action === "Create" ? held !== undefined : held === written.version;
      return !isIntact || this.#isUncounted(written.version) || deadLetters.has(key.name);
    });
  }

  /**
   * Writes only what the index lacks or holds otherwise, and deletes the documents of the keys that are `gone`. A row
   * that is still as its dead letter has it is skipped, unless that was made before the time `retryBefore`.
   */
  async writeChanged(changes: PendingChange[], gone: Key[], by: "poll" | "sweep", retryBefore = 0): Promise<Repairs> {
    const names = [...namesOf(changes), ...gone.map(({ name }) => name)];
    const expected = changes.flatMap((pending) => entryOf(pending, this.keyIndex.keyedBy) ?? []);
    const [entries, deadLetters] = await Promise.all([
      this.keyIndex.ofKeys(names, expected),
      this.rejectedKeys.find(names),
    ]);
    const comparable = expectationsOf(changes, entries, this.keyIndex.keyedBy);
    const comparisons = await this.#compare(comparable, by);
    const unsent = this.#unsentDeletes(changes, entries);
    const stillRejected = await this.#rejectedAsTheyAre(changes, comparable, deadLetters, retryBefore);
    const changed = changes.filter((pending) => {
      const { name } = pending.key;
      if (stillRejected.has(pending)) deadLetters.delete(name);
      return !stillRejected.has(pending) && (unsent.has(name) || !this.#isDelivered(comparisons.get(pending)));
    });
    await this.rejectedKeys.withdraw([...deadLetters.keys()]);

    const deletions = await this.#outdated(changed, gone, entries);
    const found = (verdict: Comparison["verdict"]): ComparedChange[] =>
      changed.flatMap((pending) => comparisons.get(pending) ?? []).filter((each) => each.verdict === verdict);
    return {
      changes: [...deletions.changes, ...changed.filter(({ result }) => result !== undefined)],
      settle: deletions.settle,
      missing: found("missing").length,
      differing: found("differing").length,
      deleted: deletions.changes.length + found("extra").length,
      differingIn: by === "sweep" ? commonDifferences(found("differing")) : undefined,
    };
  }

  /** Updates the key index for a replay, which then writes each change itself under the given version. */
  async recordReplayed(versions: Map<PendingChange, number>): Promise<void> {
    const [changes, { keyedBy }] = [[...versions.keys()], this.keyIndex];
    const entries = await this.keyIndex.ofKeys(namesOf(changes));
    const [added, updated]: [KeyEntry[], KeyEntry[]] = [[], []];
    for (const { pending, change, entry } of expectationsOf(changes, entries, keyedBy)) {
      const wanted = entryOf(pending, keyedBy);
      const lastWrite = { digest: sourceDigest(change.source ?? ""), version: versions.get(pending) ?? 0 };
      if (wanted) (entry ? updated : added).push({ ...wanted, lastWrite });
    }
    await this.keyIndex.amend(updated);
    await this.keyIndex.add(added);
  }

  /** Deletes the documents of entries that match no row. */
  async erase(entries: KeyEntry[]): Promise<Repairs> {
    const current = entries.filter(({ keyedBy }) => keyedBy === this.keyIndex.keyedBy);
    await this.rejectedKeys.withdraw(current.map(({ name }) => name));
    const deletions = await this.#deletionsOf(entries, []);
    return { ...deletions, deleted: deletions.changes.length };
  }

  async #rejectedAsTheyAre(
    changes: PendingChange[],
    expectations: Expectation[],
    deadLetters: Awaited<ReturnType<RejectedKeys["find"]>>,
    retryBefore: number,
  ): Promise<Set<PendingChange>> {
    const rejected = expectations.filter(({ pending }) => deadLetters.has(pending.key.name));
    const neverSent = new Set(rejected.filter(isKnownToDiffer).map(({ pending }) => pending));
    const suspects = changes.filter((pending) => {
      const { key, result } = pending;
      const stored = deadLetters.get(key.name);
      if (!stored || stored.version < retryBefore * 1000 || this.#isUncounted(stored.version)) return false;
      if (!this.#hasInputs || result instanceof Fault) return true;
      // The same row may now pass the steps, or give a document that the index has not refused.
      return !STEP_REASONS.has(stored.reason) && !neverSent.has(pending);
    });
    const isSame = await allInStage(
      suspects,
      ({ key, raw }) => deadLetters.get(key.name)?.isAbout(raw),
      this.#search.signal,
    );
    return new Set(suspects.filter((_, place) => isSame[place] === true));
  }

  /** A delete leaves no version in the index, so only its key's entry shows that the outputs may not have it yet. */
  #unsentDeletes(changes: PendingChange[], entries: KeyEntry[]): Set<string> {
    if (this.#plan.outputs.length === 0) return new Set();
    const deleting = changes.filter((pending) => changeOf(pending) && !entryOf(pending, this.keyIndex.keyedBy));
    return new Set(namesOf(deleting)).intersection(new Set(entries.map(({ name }) => name)));
  }

  /** A write that no checkpoint covers may not have reached the outputs. */
  #isDelivered(comparison: ComparedChange | undefined): boolean {
    if (comparison?.verdict !== "same") return false;
    const versions = [comparison.hit?._version, comparison.change.lastWrite?.version];
    return !versions.some((version) => version !== undefined && this.#isUncounted(version));
  }

  async #compare(expectations: Expectation[], by: "poll" | "sweep"): Promise<Map<PendingChange, ComparedChange>> {
    const { target } = this.#plan;
    // A sweep reports whether each document was missing. A poll need not look at one that it will write in any case.
    const inDoubt =
      by === "sweep" || target.action === "Create"
        ? expectations
        : expectations.filter((each) => !isKnownToDiffer(each));
    const comparisons = await compareChanges(
      this.#search,
      target,
      inDoubt.map(({ change }) => change),
    );
    const compared = inDoubt.map((expectation, position) => ({ ...expectation, ...at(comparisons, position) }));
    this.#judgeUndigested(compared, by);
    if (by === "sweep") {
      const canGain = ({ change }: ComparedChange): boolean => this.#trustsRows || !change.lastWrite;
      const right = compared.filter((each) => canGain(each) && this.#isDelivered(each));
      await this.keyIndex.amendPages(right.flatMap((each) => withProof(each, target) ?? []));
    }
    return new Map(compared.map((each) => [each.pending, each]));
  }

  /** Revises the verdicts on documents that went through a pipeline and have no stored digest. */
  #judgeUndigested(compared: ComparedChange[], by: "poll" | "sweep"): void {
    const { action, pipeline } = this.#plan.target;
    if (action === "Create" || pipeline === undefined) return;
    const undigested = compared.filter(({ verdict, hit, change }) => verdict === "same" && hit && !change.lastWrite);
    const [ours, others] = [undigested.filter(({ entry }) => entry), undigested.filter(({ entry }) => !entry)];
    for (const each of [...others, ...(by === "poll" ? ours : changedBehindPipeline(ours))]) each.verdict = "differing";
  }

  /** Deletes what the `gone` keys wrote, and what the changes' keys wrote to other addresses. It also sets `hasEntry`. */
  #outdated(changes: PendingChange[], gone: Key[], entries: KeyEntry[]): Promise<ChangeSet> {
    // A row that has turned bad keeps its last good document.
    const good = changes.filter(({ result }) => !(result instanceof Fault));
    const names = new Set([...namesOf(good), ...gone.map(({ name }) => name)]);
    const outdated = new Set(entries.filter(({ name }) => names.has(name)));
    for (const { pending, entry } of expectationsOf(changes, [...outdated], this.keyIndex.keyedBy)) {
      pending.hasEntry = entry !== undefined;
      if (entry) outdated.delete(entry);
    }
    return this.#deletionsOf([...outdated], changes);
  }

  /** A document stays if another key has since written the same one, or one of the changes `beside` is about to. */
  async #deletionsOf(outdated: KeyEntry[], beside: PendingChange[]): Promise<ChangeSet> {
    const leaving = new Set(outdated.map(identityOfEntry));
    const sharingIds = await this.keyIndex.find(outdated.map(({ id }) => id));
    const staying = sharingIds.filter((entry) => !leaving.has(identityOfEntry(entry)));
    const taken = new Set([...staying, ...beside.flatMap((pending) => changeOf(pending) ?? [])].map(addressOf));
    const changes = outdated.filter((entry) => !taken.has(addressOf(entry))).map(deletionOf);
    return { changes, settle: () => this.keyIndex.remove(outdated) };
  }
}
