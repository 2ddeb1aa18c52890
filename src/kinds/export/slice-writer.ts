// Streams one slice into files. A checkpoint follows each file, so a retry redoes only the unfinished one.
import { at } from "../../core/collections.ts";
import { randomId } from "../../core/digest.ts";
import type { Fault } from "../../core/fault.ts";
import { amountOf } from "../../core/units.ts";
import type { RawHit } from "../../elasticsearch/hit-page.ts";
import { placeAfter, SnapshotSearch } from "../../elasticsearch/snapshot-search.ts";
import { assertBalanced } from "../../engine/counters.ts";
import { inStage, orThrow } from "../../engine/stage.ts";
import { Throttle } from "../../engine/throttle.ts";
import { type Encoder, extensionOf, type Row } from "../../formats/writing/encoder.ts";
import { openEncoder } from "../../formats/writing/open-encoder.ts";
import type { ClaimedEntry } from "../../state/claim.ts";
import { waits } from "../../transforms/inputs.ts";
import type { ExportWork } from "./plan.ts";
import { blameHit, compileRows, wantedMetadata } from "./rows.ts";
import type { Slice, Snapshot } from "./state.ts";

const PROGRESS_INTERVAL_MS = 1000;
/** A file this full is completed, since compression would otherwise fill the rest in ever smaller chunks. */
const FULL = 15 / 16;

const sizeOfRow = (row: Row | undefined): number => (Array.isArray(row) ? JSON.stringify(row) : (row ?? "")).length;

const padded = (number: number): string => String(number).padStart(5, "0");

export class SliceWriter {
  readonly #work: ExportWork;
  readonly #snapshot: Snapshot;
  readonly #onProgress: (seen: number) => void;
  readonly #toRow: (hit: RawHit) => Row | undefined;
  readonly #pages?: AsyncGenerator<RawHit[], void>;
  readonly #throttle: Throttle;
  readonly #counters: Slice["counters"];
  readonly #checkpoint: ClaimedEntry<Slice>;
  #page: RawHit[] = [];
  #next = 0;
  /** If a step waits: the portions of the page's rows, and what is left of the current one, last first. */
  #portions?: AsyncGenerator<(Row | Fault | undefined)[]>;
  #prepared: (Row | Fault | undefined)[] = [];
  /** The `search_after` value at the end of the previous page. */
  #afterEarlierPages?: string;

  constructor(
    work: ExportWork,
    snapshot: Snapshot,
    checkpoint: ClaimedEntry<Slice>,
    onProgress: (seen: number) => void,
  ) {
    const { plan, cluster, pod } = work;
    this.#work = work;
    this.#snapshot = snapshot;
    this.#onProgress = onProgress;
    this.#toRow = compileRows(plan, snapshot.columns);
    this.#checkpoint = checkpoint;
    this.#counters = { ...checkpoint.value.counters };
    this.#throttle = new Throttle(plan.maxRecordsPerSecond, work.context.signal);
    const pageSize = Math.min(plan.source.pageSize, this.#throttle.perSecond / snapshot.slices);
    const search = snapshot.pit && new SnapshotSearch(cluster, { ...plan.source, pageSize }, snapshot.pit);
    const withVersions = wantedMetadata(plan).includes("_version");
    this.#pages = search?.pages({ id: pod, max: snapshot.slices }, checkpoint.value.after, withVersions);
  }

  async write(): Promise<void> {
    // Claims the slice, so that no earlier worker can store a checkpoint.
    await this.#save({});
    while (await this.#hasHit()) await this.#writeFile();
    await this.#save({ done: true });
  }

  async #writeFile(): Promise<void> {
    const { plan, pod, folder } = this.#work;
    const { files, counters } = this.#checkpoint.value;
    const name = `part-${padded(pod)}-${padded(files.length)}-${randomId()}.${extensionOf(plan.target)}`;
    const file = { name, records: 0, bytes: 0 };
    const encoder = await openEncoder(plan.target, this.#snapshot.columns);
    await folder.write(this.#snapshot.id, name, this.#content(encoder, file));

    file.records = this.#counters.written - counters.written;
    assertBalanced(this.#counters);
    const completed = file.records > 0 ? [...files, file] : files;
    await this.#save({ files: completed, after: this.#place(), counters: { ...this.#counters } });
  }

  async *#content(encoder: Encoder, file: { bytes: number }): AsyncGenerator<Buffer> {
    const limit = amountOf(this.#work.plan.target.maxFileSize);
    while (file.bytes < FULL * limit) {
      let pending = 0;
      const room = Math.min(encoder.chunkBytes, limit - file.bytes);
      while (pending < room && (await this.#hasHit())) pending += this.#addRows(encoder, room - pending);
      if (pending === 0) break;
      const chunk = await encoder.flush();
      file.bytes += chunk.length;
      yield chunk;
    }
    const end = await encoder.end();
    file.bytes += end.length;
    if (end.length > 0) yield end;
  }

  /** Adds from the current page, and gives the size of what it added. */
  #addRows(encoder: Encoder, room: number): number {
    let added = 0;
    while (added < room && this.#isHitReady()) {
      const hit = at(this.#page, this.#next++);
      this.#counters.read++;
      try {
        const row = this.#portions ? orThrow(this.#prepared.pop()) : this.#toRow(hit);
        if (row !== undefined) added += encoder.add(row);
        this.#counters[row === undefined ? "filtered" : "written"]++;
      } catch (error) {
        throw blameHit(hit, error);
      }
    }
    return added;
  }

  /** The `search_after` value of the last hit that was read. */
  #place(): string | undefined {
    return this.#next > 0 ? placeAfter(at(this.#page, this.#next - 1)) : this.#afterEarlierPages;
  }

  #isHitReady(): boolean {
    return this.#portions ? this.#prepared.length > 0 : this.#next < this.#page.length;
  }

  async #hasHit(): Promise<boolean> {
    if (this.#next === this.#page.length) await this.#readPage();
    if (this.#portions && this.#prepared.length === 0) {
      const portion = await this.#portions.next();
      this.#prepared = portion.done ? [] : portion.value.reverse();
    }
    return this.#isHitReady();
  }

  async #readPage(): Promise<void> {
    if (Date.now() - this.#checkpoint.value.savedAt > PROGRESS_INTERVAL_MS) {
      await this.#work.state.confirm(this.#snapshot);
      await this.#save({});
    }
    this.#afterEarlierPages = this.#place();
    this.#page = (await this.#pages?.next())?.value ?? [];
    this.#next = 0;
    await this.#throttle.admit(this.#page.length, this.#snapshot.slices);
    const [{ plan, context }, page] = [this.#work, this.#page];
    if (!plan.transforms.some(waits)) return;
    const options = { sizeOf: sizeOfRow, signal: context.signal };
    this.#portions = inStage(page.length, (hit) => this.#toRow(at(page, hit)), options);
  }

  async #save(changes: Partial<Slice>): Promise<void> {
    await this.#checkpoint.save({ ...changes, seen: this.#counters.read, savedAt: Date.now() });
    this.#onProgress(this.#counters.read);
  }
}
