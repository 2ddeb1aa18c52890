import type { ReadSecret } from "../../api/connection.ts";
import { plural } from "../../core/units.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { compileChanges } from "../../engine/addressing.ts";
import { diff } from "../../files/diff.ts";
import { placeOf, type SplitState, type TrackedFile } from "../../files/split-state.ts";
import type { Reader } from "../../files/task-reader.ts";
import { assertMoved } from "../../state/move.ts";
import type { VersionedTable } from "../../tables/table.ts";
import { Audit, type Finding, type Verification } from "../sync/audit.ts";
import { openStore } from "../sync/endpoints.ts";
import type { Namespace } from "../sync/references.ts";
import { WORKER_TIMEOUT_MS } from "../sync/retry.ts";
import { matchingFiles } from "./matching.ts";
import { type FilePlan, resolveFilePlan, type Source } from "./plan.ts";
import type { HdfsToEsSync } from "./schema.ts";
import { currentSnapshot, diffContextOf, openSource, readerOf, recordsOf } from "./source.ts";
import { FileState } from "./state.ts";

interface Listed {
  /** Under the keys that a run would give them. */
  files: AsyncIterable<TrackedFile> | Iterable<TrackedFile>;
  /** The keys of the files that they have replaced. */
  outgoing: Iterable<string>;
  reader: Reader;
  /** Says which snapshot was compared. */
  note?: string;
}

async function listedFiles(source: Source, state: FileState): Promise<Listed> {
  const [runState, matches] = [(await state.runState())?.value, await matchingFiles(source, undefined)];
  async function* splits(): AsyncGenerator<SplitState> {
    for await (const saved of state.allSplits()) if (!matches.isWithheld(saved.file)) yield saved;
  }
  // No split is of this load, so every file is given a task.
  const context = { ...(await diffContextOf(source, runState, matches)), load: "", floor: 0, isLastPass: false };
  const { tasks, outgoing } = await diff(matches.listing, splits(), [], context);
  const listed = new Map(matches.listing.map(({ path, fileId }) => [path, fileId]));
  const files = Array.from(tasks, ({ file }) => file).filter(({ path, fileId }) => listed.get(path) === fileId);
  return { files, outgoing, reader: readerOf(source, "", { isFederated: context.hasAmbiguousIds }) };
}

async function listedSnapshot(source: Source, table: VersionedTable, state: FileState): Promise<Listed> {
  const { snapshot, files, reader } = await currentSnapshot(source, table);
  const mirrored = (await state.runState())?.value.table?.mirrored?.id;
  const lag = mirrored === undefined || mirrored === snapshot.id ? "" : ` (the last run mirrored ${mirrored})`;
  // Every file that the sync has read and the snapshot lacks is on its way out.
  const outgoing = await Array.fromAsync(state.allSplits(), ({ file }) => file.key);
  return { files, outgoing, reader, note: ` of snapshot ${snapshot.id ?? "none"}${lag}` };
}

async function* verifyFiles(declared: FilePlan, readSecret: ReadSecret, signal: AbortSignal): Verification {
  const timeouts = { timeout: WORKER_TIMEOUT_MS, signal };
  using store = await openStore(declared.store, readSecret, timeouts);
  const source = await openSource(declared, store, readSecret, timeouts);
  const { plan, table } = source;
  using search = new SearchClient(plan.search, readSecret, timeouts);
  await assertMoved(search, plan.identity);
  const state = new FileState(search, plan.identity);
  const {
    files,
    outgoing,
    reader,
    note = "",
  } = await (table ? listedSnapshot(source, table, state) : listedFiles(source, state));

  const toChange = compileChanges(plan.transforms, plan.target);
  const audit = await Audit.begin(search, plan.target);
  const unreadable: Finding[] = [];
  const keys = new Set(outgoing);
  let count = 0;
  for await (const file of files) {
    keys.add(file.key);
    count++;
    const records = recordsOf(file, reader, (detail) => unreadable.push({ verdict: "missing", id: file.path, detail }));
    yield* audit.readSequence(records, toChange);
  }
  yield* unreadable;
  yield* audit.differences();

  // The documents of a deleted file stay on purpose, and cannot be told from another writer's.
  const isInFiles = (place: string): boolean => keys.has(placeOf(place).key);
  for await (const ids of audit.extraIds()) {
    const tracked = new Set<string>();
    for await (const entries of state.documentIndex.entriesFor(ids)) {
      for (const { output, place, id } of entries) if (output === "" && isInFiles(place)) tracked.add(id);
    }
    for (const id of ids) {
      const isOurs = isInFiles(id) || tracked.has(id);
      yield { verdict: "extra", id, ...(!isOurs && { foreign: true, detail: "in none of the files" }) };
    }
  }
  return `${plural(count, "file")}${note}, with ${plural(audit.compared, "record")} to write`;
}

export async function verify(sync: HdfsToEsSync, namespace: Namespace, signal: AbortSignal): Promise<Verification> {
  return verifyFiles(await resolveFilePlan(sync, namespace), namespace.readSecret, signal);
}
