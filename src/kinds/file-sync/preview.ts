import { isBlamedOn } from "../../core/fault.ts";
import type { Records } from "../../core/records.ts";
import { partitionText } from "../../formats/hive/partitions.ts";
import { openRecordFile } from "../../formats/record-file.ts";
import { withCachedHead } from "../../formats/stored-file.ts";
import { refuseNoOpSteps } from "../../transforms/columns.ts";
import { openStore } from "../sync/endpoints.ts";
import {
  type Previewed,
  previewRecords,
  type PreviewRequest,
  recordsIn,
  sampleRecords,
  withoutSecrets,
} from "../sync/preview.ts";
import { matchingFiles } from "./matching.ts";
import { resolveFilePlan } from "./plan.ts";
import type { HdfsToEsSync } from "./schema.ts";
import { currentSnapshot, openSource, readerOf, recordsOf, schemasOf } from "./source.ts";

async function* ofSample({ spec }: HdfsToEsSync, path: string): AsyncGenerator<Records> {
  // A sample is seldom copied with its folders.
  const partitionColumns = spec.source.partitionColumns?.filter(({ name }) => partitionText(path, name) !== undefined);
  let isChecked = false;
  for await (const records of sampleRecords(path, { ...spec.source, partitionColumns })) {
    if (!isChecked && records.count > 0) {
      const columns = records.columnsOf?.(0);
      // The sync's files have the columns of their folders, though the sample may not.
      const ofFolders = spec.source.partitionColumns?.map(({ name }) => ({ name })) ?? [];
      await refuseNoOpSteps(spec.transforms, [columns && [...columns, ...ofFolders]]);
      isChecked = true;
    }
    yield records;
  }
}

async function* ofSource(sync: HdfsToEsSync, request: PreviewRequest): AsyncGenerator<Records> {
  const { namespace, timeouts, limit, warn } = request;
  const declared = await resolveFilePlan(sync, withoutSecrets(request));
  using store = await openStore(declared.store, namespace.readSecret, timeouts);
  const batch = { ...declared.batch, maxRecords: Math.min(limit, declared.batch.maxRecords) };
  const source = await openSource({ ...declared, batch }, store, namespace.readSecret, timeouts);
  if (source.table) {
    const { snapshot, files, reader } = await currentSnapshot(source, source.table);
    await refuseNoOpSteps(sync.spec.transforms, [snapshot.columns]);
    for await (const file of files) yield* recordsOf(file, reader, (problem) => warn(`${file.path}: ${problem}`));
    return;
  }
  const { listing } = await matchingFiles(source, undefined);
  await refuseNoOpSteps(sync.spec.transforms, schemasOf(source, listing));
  const reader = readerOf(source, "", { isFederated: await store.hasAmbiguousIds(listing) });
  for (const file of listing) {
    try {
      const opened = await openRecordFile(await withCachedHead(reader.files.open(file)), reader);
      yield* recordsIn(opened, file.modified, reader.cuts);
    } catch (error) {
      if (!isBlamedOn("file", error)) throw error;
      warn(`${file.path}: ${error.message}`);
    }
  }
}

export function preview(sync: HdfsToEsSync, request: PreviewRequest): AsyncIterable<Previewed> {
  return previewRecords(sync.spec, request, request.input ? ofSample(sync, request.input) : ofSource(sync, request));
}
