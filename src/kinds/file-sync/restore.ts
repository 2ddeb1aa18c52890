// Writes records of the document index again, from their files.
import { at } from "../../core/collections.ts";
import { Fault, unlessRejected } from "../../core/fault.ts";
import { IndexSink } from "../../elasticsearch/index-sink.ts";
import { TargetIndices } from "../../elasticsearch/target-indices.ts";
import { compileChanges, type ToChange } from "../../engine/addressing.ts";
import { outcomesOf } from "../../engine/changes.ts";
import type { Passed } from "../../engine/outputs.ts";
import { addressOf, type Change } from "../../engine/ports.ts";
import { placeOf, type TrackedFile } from "../../files/split-state.ts";
import { openTask, type Reader } from "../../files/task-reader.ts";
import { type FileWork, openIndices } from "./context.ts";
import type { DocumentEntry } from "./document-index.ts";
import { entryOf, type OpenIndex, targetOf, unlessOptional } from "./indices.ts";
import { readerOf } from "./source.ts";
import { type CurrentLoad, type FileState, type ReadPlan, type RunState, unitOf } from "./state.ts";

const ADDRESSES_AT_ONCE = 50_000;

export interface Rereader {
  state: FileState;
  reader: Reader;
  toChange: ToChange;
}

export function rereaderOf(work: FileWork, current: CurrentLoad): Rereader {
  const toChange = compileChanges(work.plan.transforms, targetOf(work.plan, current.replacement));
  return { state: work.state, reader: readerOf(work, current.load.id, current), toChange };
}

/** Reads some records of one split again, and yields their changes a piece at a time. */
async function* changesIn(
  file: TrackedFile,
  split: number,
  wanted: DocumentEntry[],
  index: OpenIndex,
  { reader, toChange }: Rereader,
): AsyncGenerator<Passed[]> {
  // The wanted rows of a table's file are known to be live, so its deletes need not be read.
  const table = file.table && { ...file.table, deletes: undefined };
  const task = { file: { ...file, table }, from: split, to: split + 1, suspects: {}, bytes: file.length, fileShare: 1 };
  const keyOf = (entry: DocumentEntry): string => `${entry.place} ${addressOf(entry)}`;
  const places = new Set(wanted.map(({ place }) => place));
  const versions = new Map(wanted.map((entry) => [keyOf(entry), entry.version]));
  for await (const step of openTask(task, reader)()) {
    const problem = table && step.splits.find(({ state }) => state === "failed")?.problem;
    if (problem) throw new Fault("environment", "FileUnreadable", `${file.path}: ${problem}`);
    if (!step.records) continue;
    for await (const outcomes of outcomesOf(toChange, step.records, (records, record) =>
      places.has(records.id(record)),
    )) {
      // Of a record's pieces with one address, the last is the one that counts.
      const changes = new Map<string, Passed>();
      for (const { records, record, change } of outcomes) {
        const own = change && !(change instanceof Fault) && unlessRejected(() => index.render(change, records, record));
        const key = own ? keyOf(entryOf(index, own, records.id(record))) : "";
        const version = versions.get(key);
        if (own && version !== undefined) changes.set(key, { change: { ...own, version }, records, record });
      }
      if (changes.size > 0) yield [...changes.values()];
    }
  }
}

/**
 * Each record is written under its entry's version. One that is rejected is passed over, and so is one whose file is gone,
 * unless a table still has that file.
 */
export async function restore(
  entries: DocumentEntry[],
  index: OpenIndex,
  rereader: Rereader,
  beforeWrite?: (changes: Change[]) => Promise<void>,
): Promise<void> {
  const { search, target } = index;
  const sink = new IndexSink(search, target, new TargetIndices(search, target), () => Promise.resolve());
  for (const group of Map.groupBy(entries, ({ place }) => placeOf(place).split).values()) {
    const { key, number } = placeOf(at(group, 0).place);
    const saved = await rereader.state.splitStateOf(key, number);
    if (!saved || saved.gone) continue;
    for await (const passed of changesIn(saved.file, number, group, index, rereader)) {
      const changes = passed.map(({ change }) => change);
      await index.followers?.send(passed);
      await beforeWrite?.(changes);
      await sink.write(changes);
    }
  }
}

/** `own` has one share's last entry for each address, and `later` names the shares after it, in order. */
async function restoreOverwritten(
  own: Map<string, DocumentEntry>,
  later: string[],
  index: OpenIndex,
  rereader: Rereader,
): Promise<void> {
  const { documentIndex } = rereader.state;
  const order = (first: DocumentEntry, second: DocumentEntry): number =>
    later.indexOf(first.unit ?? "") - later.indexOf(second.unit ?? "") || first.version - second.version;
  const winners = new Map<string, DocumentEntry>();
  const ids = Array.from(own.values(), ({ id }) => id);
  for await (const entries of documentIndex.entriesFor(ids, later)) {
    for (const entry of entries) {
      const [address, winner] = [addressOf(entry), winners.get(addressOf(entry))];
      if (entry.output === index.output && (!winner || order(entry, winner) > 0)) winners.set(address, entry);
    }
  }
  const overwritten = [...winners].flatMap(([address, winner]) => {
    const version = own.get(address)?.version;
    // Upsert carries no version, so the times of reading do not tell which write came last.
    if (version === undefined || (version < winner.version && index.target.action === "Index")) return [];
    return { ...winner, version: Math.max(version + 1, winner.version), unit: undefined };
  });
  await documentIndex.add(overwritten, rereader.reader.load);
  await restore(overwritten, index, rereader);
}

async function reorderIn(plan: ReadPlan, index: OpenIndex, rereader: Rereader): Promise<void> {
  // Create promises only that the document exists.
  if (!index.tracksDocuments || index.target.action === "Create") return;
  const { documentIndex } = rereader.state;
  const units = plan.shares.map(({ pod }) => unitOf(plan, pod));
  await documentIndex.refresh();
  for (let share = 0; share < units.length - 1; share++) {
    const [own, later] = [new Map<string, DocumentEntry>(), units.slice(share + 1)];
    for await (const { entries } of documentIndex.pagesOfUnit(at(units, share))) {
      for (const entry of entries) {
        const address = addressOf(entry);
        if (entry.output === index.output && entry.version > (own.get(address)?.version ?? 0)) own.set(address, entry);
      }
      if (own.size < ADDRESSES_AT_ONCE) continue;
      await restoreOverwritten(own, later, index, rereader);
      own.clear();
    }
    await restoreOverwritten(own, later, index, rereader);
  }
}

/**
 * Pods write their shares at the same time, so an id that is in several shares can end with an earlier record.
 * The document index shows where that happened, and the record that comes last in the files is written again.
 * It is for a plan whose shares have all ended, and can be repeated.
 */
export async function reorder(work: FileWork, runState: RunState): Promise<void> {
  if (runState.plan.shares.length < 2) return;
  const rereader = rereaderOf(work, runState);
  for (const index of openIndices(work, runState)) {
    await unlessOptional(index, () => reorderIn(runState.plan, index, rereader));
  }
}
