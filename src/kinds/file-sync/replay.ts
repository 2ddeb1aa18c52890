// A file's dead letters are replayed from what they hold, since the file may be gone.
import { Readable } from "node:stream";
import { at } from "../../core/collections.ts";
import { type Document, parseExact } from "../../core/json.ts";
import type { Records } from "../../core/records.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { compileChanges } from "../../engine/addressing.ts";
import { addressOf } from "../../engine/ports.ts";
import { RowSet } from "../../files/row-set.ts";
import { placeOf } from "../../files/split-state.ts";
import { jsonLinesLayout, type Layout, textLayout } from "../../formats/decoding.ts";
import { delimitedLayout } from "../../formats/delimited/layout.ts";
import { LF } from "../../formats/framing.ts";
import { hiveTextLayout } from "../../formats/hive/layout.ts";
import { jsonMessages } from "../../formats/messages.ts";
import { shapeOf, takesFolderColumns } from "../../formats/record-file.ts";
import type { StoredFile } from "../../formats/stored-file.ts";
import { contentOf } from "../../formats/text-file.ts";
import type { DeadLetterEntry } from "../../state/dead-letter-store.ts";
import type { WorkerContext } from "../host.ts";
import type { DeadLetterDecoder, DecodedRecord, Verdict } from "../sync/dead-letters/decoder.ts";
import {
  asDecoded,
  asReceived,
  changesOf,
  left,
  SUPERSEDED,
  TRUNCATED,
  wasBefore,
} from "../sync/dead-letters/decoder.ts";
import { runDeadLetterJob } from "../sync/dead-letters/job.ts";
import { openStore } from "../sync/endpoints.ts";
import { WORKER_TIMEOUT_MS } from "../sync/retry.ts";
import type { DocumentEntry } from "./document-index.ts";
import { deletedDocumentOf } from "./followers.ts";
import { targetOf, writtenIndices } from "./indices.ts";
import type { FilePlan } from "./plan.ts";
import { openSource } from "./source.ts";
import { FileState } from "./state.ts";
import { entriesOf, markJoined } from "./tracking.ts";

const NO_FILE: StoredFile = { length: 0, read: () => Readable.from([]) };

/** Undefined where a line means nothing without the top of its file. */
async function lineLayout({ format, timeZone }: FilePlan["source"]): Promise<Layout | undefined> {
  const { encoding } = await contentOf(NO_FILE, format);
  const { hiveText, text, delimited } = format;
  if (hiveText) return hiveTextLayout(hiveText, encoding, 0, timeZone);
  if (text) return textLayout(text, encoding, LF);
  if (!delimited) return jsonLinesLayout(encoding, LF);
  if (delimited.header || delimited.delimiter === undefined) return undefined;
  return delimitedLayout(delimited, { bytes: Buffer.alloc(0), encoding, complete: true }, LF);
}

/** A clean-up removes the dead letters of a table's deleted rows, but a replay may come first, or have fetched them already. */
async function ofDeletedRows(deadLetters: DeadLetterEntry[], state: FileState): Promise<Set<DeadLetterEntry>> {
  const gone = new Set<DeadLetterEntry>();
  const rowOf = (deadLetter: DeadLetterEntry) => placeOf(asReceived(deadLetter).id(0));
  for (const [key, own] of Map.groupBy(deadLetters, (each) => rowOf(each).key)) {
    const saved = await state.splitStateOf(key, 0);
    const deleted = RowSet.decode(saved?.deleted);
    for (const each of own) if (!saved || saved.isRetiring || deleted.has(rowOf(each).ordinal)) gone.add(each);
  }
  return gone;
}

async function fileDecoder(plan: FilePlan, search: SearchClient): Promise<DeadLetterDecoder> {
  const state = new FileState(search, plan.identity);
  const runState = (await state.runState())?.value;
  const indices = writtenIndices(plan, runState);
  const target = targetOf(plan, runState?.replacement);
  const toChange = compileChanges(plan.transforms, target);
  const readOptions = { ...plan.source, tableColumns: plan.tableColumns };
  const [layout, hasFolderColumns] = [await lineLayout(plan.source), await takesFolderColumns(NO_FILE, plan.source)];

  function fromRaw(deadLetter: DeadLetterEntry): Records | Verdict {
    const [received, { path, row }, { decoded }] = [asReceived(deadLetter), deadLetter.position, deadLetter];
    const shaped = (own: () => Document): Records => ({
      ...received,
      document: () => shapeOf(path as string, readOptions, hasFolderColumns)?.document(own()) ?? own(),
    });
    // A row of Parquet, ORC or Avro is stored as JSON, with null for a value that could not be decoded.
    if (row !== undefined) {
      if (deadLetter.reason === "InvalidRecord") return left("The dead letter lacks a value of its row.");
      const stored = jsonMessages(received);
      return plan.tableColumns ? shaped(() => stored.document(0)) : stored;
    }
    if (!layout) {
      if (decoded !== undefined) return { ...received, document: () => parseExact(decoded) as Document };
      return left("The row cannot be decoded without its file. A reset reads the file again.");
    }
    if (layout.checkJson && !hasFolderColumns && !plan.tableColumns) return jsonMessages(received);
    return shaped(() => layout.document(received.raw(0)));
  }

  function recordOf(deadLetter: DeadLetterEntry): Records | Verdict {
    // The index that it was meant for has been, or is being, replaced by one with only today's files.
    if (runState?.replacement) {
      // A load's start is known only to the second.
      const { deadLettersUpTo = 0 } = runState.replacement;
      if (deadLetter.version <= deadLettersUpTo || wasBefore(runState.load, deadLetter)) return SUPERSEDED;
    }
    if (deadLetter.truncated) return TRUNCATED;
    return asDecoded(deadLetter, asReceived(deadLetter)) ?? fromRaw(deadLetter);
  }

  /** Enters their documents in the document index, to go with their files. Gives those that a later delete has outdated. */
  async function track(all: DecodedRecord[]): Promise<Set<unknown>> {
    const tracked = all.map((decoded) => {
      const entries =
        "change" in decoded && decoded.change ? entriesOf(indices, decoded.change, decoded.records, 0) : [];
      return { decoded, entries, own: entries.find(({ output }) => output === "") };
    });
    if (tracked.every(({ entries }) => entries.length === 0)) return new Set();
    await state.documentIndex.refresh();
    const [deletedAt, known] = [new Map<string, number>(), new Set<string>()];
    const places = new Set(tracked.flatMap(({ entries }) => entries.map(({ place }) => place)));
    const nameOf = (entry: DocumentEntry): string => `${entry.output}/${entry.place}/${addressOf(entry)}`;
    const ids = tracked.flatMap(({ entries }) => entries.map(({ id }) => id));
    for await (const entries of state.documentIndex.entriesFor(ids)) {
      for (const entry of entries) {
        if (places.has(entry.place)) known.add(nameOf(entry));
        if (entry.output !== "" || entry.effect !== "deletes") continue;
        deletedAt.set(addressOf(entry), Math.max(entry.version, deletedAt.get(addressOf(entry)) ?? 0));
      }
    }
    const { outdated = [], current = [] } = Object.groupBy(tracked, ({ own }) =>
      own && own.version < (deletedAt.get(addressOf(own)) ?? 0) ? "outdated" : "current",
    );
    // A record that was entered when it was first read keeps that entry, which knows whether it made the document.
    const added = current.flatMap(({ entries }) => entries).filter((entry) => !known.has(nameOf(entry)));
    if (target.action !== "Index") await markJoined({ ...at(indices, 0), search }, added);
    await state.documentIndex.add(added, runState?.load.id ?? "");
    return new Set(outdated.map(({ decoded }) => decoded));
  }

  return {
    target,
    async forPage(deadLetters) {
      const rows = deadLetters.filter((each) => !deletedDocumentOf(each));
      const gone = runState?.table && (await ofDeletedRows(rows, state));
      const decoded = await changesOf(rows, (each) => (gone?.has(each) ? SUPERSEDED : recordOf(each)), toChange);
      const outdated = await track([...decoded.values()].flat());
      return (deadLetter) => {
        const [address, { version }] = [deletedDocumentOf(deadLetter), deadLetter];
        if (address) return Promise.resolve({ records: asReceived(deadLetter), change: { ...address, version } });
        return Promise.resolve((decoded.get(deadLetter) ?? []).map((each) => (outdated.has(each) ? SUPERSEDED : each)));
      };
    },
  };
}

export function workOnDeadLetters(plan: FilePlan, context: WorkerContext): Promise<void> {
  const { readSecret, signal } = context;
  return runDeadLetterJob(plan, context, async (search) => {
    const timeouts = { timeout: WORKER_TIMEOUT_MS, signal };
    using store = await openStore(plan.store, readSecret, timeouts);
    return await fileDecoder((await openSource(plan, store, readSecret, timeouts)).plan, search);
  });
}
