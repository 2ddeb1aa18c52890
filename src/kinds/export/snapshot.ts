// Begins a run, or begins it again. Every pod may open a point in time and try to store it in the run state. The first
// write wins, and the other pods use that snapshot.
import { randomId } from "../../core/digest.ts";
import { Fault, invalidSpec } from "../../core/fault.ts";
import { isReservedIndex } from "../../core/reserved.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { findPartialSource } from "../../elasticsearch/partial-source.ts";
import { closePointInTime, openPointInTime, type PagedPointInTime } from "../../elasticsearch/point-in-time.ts";
import { SnapshotSearch } from "../../elasticsearch/snapshot-search.ts";
import { checkAllowed } from "../../elasticsearch/tenancy.ts";
import {
  type Column,
  type ColumnType,
  declaredType,
  mappedFields,
  type Mapping,
  type Member,
  typeAt,
} from "../../formats/writing/columns.ts";
import { ensureStateIndex, type Stored } from "../../state/store.ts";
import type { ExportContent, ExportWork } from "./plan.ts";
import { checkTable } from "./publish.ts";
import type { ColumnSpec } from "./schema.ts";
import type { RunState, Snapshot } from "./state.ts";

const VERSION_FIELD: Member = { name: "_version", type: { kind: "bigint" } };

/** What it takes to read an export's hits. */
interface Reading {
  plan: ExportContent & { identity: string };
  cluster: SearchClient;
}

export async function readFields({ plan, cluster }: Reading, pit: PagedPointInTime | undefined): Promise<Member[]> {
  if (!pit) return [];
  const indices = await cluster.api.indices.getMapping({ index: pit.indices });
  const mappings = Object.entries(indices).flatMap(([name, index]) =>
    isReservedIndex(name) ? [] : [index.mappings as Mapping],
  );
  return mappedFields(mappings, plan.source.arrayFields);
}

/** Undefined where documents are written whole. */
export async function columnsOf(
  { source, target, isTyped }: ExportContent,
  mapped: () => Promise<Member[]>,
): Promise<Column[] | undefined> {
  if (!isTyped && !target.format.delimited && !target.columns) return undefined;
  const needsMapping = !target.columns || (isTyped && target.columns.some(({ type }) => !type));
  const fields = needsMapping ? await mapped() : [];
  const typeOf = (from: string): ColumnType => {
    if (!isTyped) return { kind: target.format.delimited ? "text" : "any" };
    const text: ColumnType = { kind: "text" };
    const unmapped: ColumnType = source.arrayFields.includes(from) ? { kind: "array", of: text } : text;
    return typeAt([VERSION_FIELD, ...fields], from) ?? unmapped;
  };
  const names = [...new Set([...source.metadata, ...fields.map(({ name }) => name)])];
  const chosen = target.columns ?? names.map((name): ColumnSpec => ({ name }));
  return chosen.map(({ name, from = name, type }) => ({ name, from, type: type ? declaredType(type) : typeOf(from) }));
}

export async function checkIndices({ cluster, plan }: Reading, indices: string): Promise<void> {
  await checkAllowed(cluster, indices, plan.identity);
  const partial = !plan.source.allowPartialSource && (await findPartialSource(cluster, indices));
  if (!partial) return;
  const problem = `${cluster.subjectOf(partial.index)} may not give its documents back whole: ${partial.why}.`;
  const remedy = "Set spec.source.allowPartialSource to export what it gives.";
  throw new Fault("spec", "SourceIncomplete", `${problem} ${remedy}`);
}

async function snapshotOf(work: ExportWork, pit: PagedPointInTime | undefined, attempt: number): Promise<Snapshot> {
  const { source, target, parallelism } = work.plan;
  if (pit) await checkIndices(work, pit.indices);
  const takenAt = pit?.openedAt ?? Date.now();
  const hits = pit ? await new SnapshotSearch(work.cluster, source, pit).count() : 0;
  // The mapping is read after the point in time is opened, so that it has every field that the hits have.
  const columns = await columnsOf(work.plan, () => readFields(work, pit));
  if (hits > 0 && columns?.length === 0) {
    throw invalidSpec("spec.target.columns", "is required, since the mapping has no fields.");
  }
  return { id: randomId(), takenAt, attempt, pit, hits, slices: parallelism, path: target.path, columns };
}

export async function takeSnapshot(work: ExportWork, stored: Stored<RunState> | undefined): Promise<void> {
  const { plan, run, search, cluster, store, folder, state } = work;
  const old = stored?.value;
  const begun = old?.run === run ? old : undefined;
  await ensureStateIndex(search, plan.identity);
  await folder.inspect();
  await checkTable(work);
  // Listed before the run state is stored, so that none of these folders can belong to a later snapshot.
  const leftovers = await folder.stagedSnapshots();

  const pit = await openPointInTime(cluster, plan.source);
  const snapshot = await snapshotOf(work, pit, (begun?.snapshot.attempt ?? 0) + 1).catch(async (error: unknown) => {
    await closePointInTime(cluster, pit);
    throw error;
  });
  const runState: RunState = {
    run,
    trigger: plan.runHash,
    startedAt: begun?.startedAt ?? snapshot.takenAt,
    snapshot,
    failures: old?.trigger === plan.runHash ? old.failures : 0,
    published: old?.published,
    isCurrent: old?.trigger === plan.runHash && old.isCurrent,
  };
  if (!(await state.swapRunState(runState, stored?.revision))) return closePointInTime(cluster, pit);

  for (const leftover of leftovers) await folder.discard(leftover);
  if (!old || old.finishedAt) return;
  await closePointInTime(cluster, old.snapshot.pit);
  if (old.snapshot.path !== snapshot.path) {
    await store.stage(old.snapshot.path, plan.identity).discard(old.snapshot.id);
  }
}
