// Stores each key's address before its document is written. The document's digest is stored with the version of the
// write, so after a crash between the two they do not match, and the row is written again.
import { chunks } from "../../core/collections.ts";
import { Fault } from "../../core/fault.ts";
import { getDocuments } from "../../elasticsearch/documents.ts";
import { describeIndices } from "../../elasticsearch/lineage.ts";
import { passesPipeline } from "../../elasticsearch/settings.ts";
import type { Change, Receipt, Sink } from "../../engine/ports.ts";
import { heldDigest, sourceDigest } from "../sync/compare.ts";
import type { SqlContext } from "./context.ts";
import { ENTRIES_PER_PAGE, type KeyEntry, type KeyWrite, type PackedPage, packPage } from "./key-page.ts";
import { entryOf, type PendingRecords } from "./pending-changes.ts";

/** Upserts may be small where their documents are large. */
const READ_BACK_DOCUMENTS = 200;

interface Write {
  entry: KeyEntry & { lastWrite: KeyWrite };
  source: Buffer | string;
}

/** What is to be stored for the changes that have been made and not yet handed to `write`. */
class QueuedEntries {
  isLoad = false;
  readonly amended: KeyEntry[] = [];
  /** New entries are packed as they come. Held as objects, those of a load would take more memory than its documents. */
  readonly pages: PackedPage[] = [];
  readonly unpacked: KeyEntry[] = [];
  /** Only under Upsert. */
  readonly writes: Write[] = [];
  /** With the first version of each, to tell which keys the target has rejected. */
  readonly parts = new Map<PendingRecords, number>();
}

export class KeyIndexSink {
  readonly #sql: SqlContext;
  #queued = new QueuedEntries();
  readonly #amending = new Set<Promise<void>>();

  constructor(sql: SqlContext) {
    this.#sql = sql;
  }

  /** For the engine, which calls it as the sink takes each change. */
  readonly toChange = (records: PendingRecords, record: number, version: number): Change | undefined => {
    const { changeDetector, plan } = this.#sql;
    const [pending, queued] = [records.pending(record), this.#queued];
    const { result: change, rowsDigest } = pending;
    if (record === 0) queued.parts.set(records, version);
    if (change instanceof Fault) {
      changeDetector.rejectedKeys.note(pending.key.name);
      throw change;
    }
    if (!change) return undefined;
    // A pending change is delivered once, so it needs no copy.
    change.version = version;
    const entry = entryOf(pending, changeDetector.keyIndex.keyedBy);
    if (!entry || change.source === undefined) return change;

    entry.lastWrite = { digest: sourceDigest(change.source), version, rowsDigest };
    queued.isLoad ||= records.isLoad;
    if (plan.target.action === "Upsert") queued.writes.push({ entry: entry as Write["entry"], source: change.source });
    if (pending.hasEntry) queued.amended.push(entry);
    else if (queued.unpacked.push(entry) === ENTRIES_PER_PAGE) queued.pages.push(packPage(queued.unpacked.splice(0)));
    return change;
  };

  /**
   * A bulk may land after its worker has been replaced. If the row has changed back by then, only the stored digest
   * tells the successor to write it again. So digests are stored while a bulk is prepared, and before it is sent.
   */
  readonly beforeSend = (): Promise<unknown> => Promise.all(this.#amending);

  around(sink: Sink): Sink {
    return { sequential: sink.sequential, write: (changes) => this.#write([...changes], sink) };
  }

  async #write(changes: Change[], sink: Sink): Promise<Receipt> {
    const { search, plan, changeDetector } = this.#sql;
    const { keyIndex, rejectedKeys } = changeDetector;
    const { isLoad, amended, pages, unpacked, writes, parts } = this.#queued;
    this.#queued = new QueuedEntries();
    const amend = (entries: KeyEntry[]): Promise<void> =>
      isLoad ? keyIndex.amendPages(entries) : keyIndex.amend(entries);
    const amending = amend(amended);
    this.#amending.add(amending);
    const before = [keyIndex.add(unpacked, pages.splice(0)), ...(plan.target.action === "Index" ? [] : [amending])];
    const writing = Promise.all(before).then(() => sink.write(changes));
    await Promise.allSettled([amending, ...before, writing]);
    this.#amending.delete(amending);
    const [receipt] = await Promise.all([writing, amending]);

    const rejected = new Set(receipt.rejections.map(({ version }) => version));
    for (const [records, first] of parts) {
      for (const version of rejected) {
        if (version >= first && version < first + records.count) rejectedKeys.note(records.id(version - first));
      }
    }
    if (writes.length === 0) return receipt;
    const names = [...new Set(writes.map(({ entry }) => entry.index))].join();
    if (passesPipeline(plan.target, Object.values(await describeIndices(search, names)))) {
      await amend(await this.#readBack(writes.filter(({ entry }) => !rejected.has(entry.lastWrite.version))));
    }
    return receipt;
  }

  /** Under Upsert others write the same documents, so a version proves nothing. This digests our fields as stored. */
  async #readBack(writes: Write[]): Promise<KeyEntry[]> {
    const entries = [];
    for (const some of chunks(writes, READ_BACK_DOCUMENTS)) {
      const addresses = some.map(({ entry }) => entry);
      const hits = await getDocuments(this.#sql.search, addresses);
      for (const [position, { entry, source }] of some.entries()) {
        const hit = hits[position];
        if (hit) entries.push({ ...entry, lastWrite: { ...entry.lastWrite, held: heldDigest(hit, source) } });
      }
    }
    return entries;
  }
}
