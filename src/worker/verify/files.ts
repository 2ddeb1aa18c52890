import type { ReadSecret } from "../../api/connection.ts";
import { HdfsClient } from "../../connectors/hdfs/client.ts";
import { fileKey, type Task, type TrackedFile } from "../../connectors/hdfs/ledger.ts";
import type { ListedFile } from "../../connectors/hdfs/listing.ts";
import { type Reader, readTask } from "../../connectors/hdfs/task-reader.ts";
import type { Records } from "../../core/records.ts";
import { plural } from "../../core/units.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { compileChanges } from "../../engine/addressing.ts";
import type { FilePlan } from "../../plan/file-plan.ts";
import { FileState } from "../../state/file-state.ts";
import { overTableRows, withTableFiles } from "../files/hive.ts";
import { matchingFiles } from "../files/matching.ts";
import { readerOf } from "../files/reader.ts";
import { WORKER_TIMEOUT_MS } from "../persist.ts";
import { Audit, type Finding, type Verification } from "./audit.ts";

/** Default ids depend on how often a file was rewritten in place, which only the ledger knows. */
async function tracked(listing: ListedFile[], { scope }: FilePlan, state: FileState): Promise<TrackedFile[]> {
  const generations = new Map<number, number>();
  for await (const { value } of state.notes.all()) {
    const { fileId, generation } = value.file;
    if (generation > (generations.get(fileId) ?? 0)) generations.set(fileId, generation);
  }
  return listing.map((file) => {
    const generation = generations.get(file.fileId) ?? 0;
    return { ...file, generation, key: fileKey(scope, file.fileId, generation) };
  });
}

async function* recordsOf(file: TrackedFile, reader: Reader, unreadable: Finding[]): AsyncGenerator<Records> {
  const to = Math.max(1, Math.ceil(file.length / reader.cuts.splitSize));
  const task: Task = { file, from: 0, to, suspects: {}, bytes: file.length, fileShare: 1 };
  for await (const { records, notes } of readTask(task, undefined, reader)) {
    if (records) yield records;
    const problem = notes.find(({ state }) => state === "failed")?.problem;
    if (problem) unreadable.push({ verdict: "missing", id: file.path, remark: problem });
  }
}

export async function* verifyFiles(declared: FilePlan, readSecret: ReadSecret, signal: AbortSignal): Verification {
  const patience = { timeout: WORKER_TIMEOUT_MS, signal };
  const plan = await withTableFiles(declared, readSecret, patience);
  using search = new SearchClient(plan.search, readSecret, patience);
  using hdfs = new HdfsClient(plan.hdfs, readSecret, patience);
  const { listing } = await matchingFiles({ plan, hdfs }, undefined);
  const files = await tracked(listing, plan, new FileState(search, plan.identity));

  const reader = readerOf(plan, hdfs, "");
  const toChange = overTableRows(compileChanges(plan.transforms, plan.target), plan.columns);
  const audit = await Audit.begin(search, plan.target);
  const unreadable: Finding[] = [];
  for (const file of files) yield* audit.readStrand(recordsOf(file, reader, unreadable), toChange);
  yield* unreadable;
  yield* audit.differences();

  // The documents of a deleted file stay on purpose, and cannot be told from another writer's.
  const keys = new Set(files.map(({ key }) => key));
  const keyLength = files[0]?.key.length;
  for await (const ids of audit.strays()) {
    for (const id of ids) {
      const isOurs = keys.has(id.slice(0, keyLength));
      yield { verdict: "extra", id, ...(!isOurs && { foreign: true, remark: "in none of the files" }) };
    }
  }
  return `${plural(files.length, "file")}, with ${plural(audit.compared, "record")} to write`;
}
