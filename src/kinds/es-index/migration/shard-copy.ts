// Makes the target equal to one snapshot after another of a source shard. The first is the copy; the rest catch up.
import { chunks } from "../../../core/collections.ts";
import { isBlamedOn } from "../../../core/fault.ts";
import { BulkBody } from "../../../elasticsearch/bulk-body.ts";
import type { SearchClient } from "../../../elasticsearch/client.ts";
import { withVectors } from "../../../elasticsearch/documents.ts";
import type { Throttle } from "../../../engine/throttle.ts";
import { deletedBetween } from "./deletions.ts";
import { copyDocuments, Page, removeDocuments } from "./mirror.ts";
import type { Migration } from "./plan.ts";
import type { ShardProgress, Span } from "./progress.ts";
import { isSnapshotLost, openSnapshot, readSeqNos, searchSnapshot, searchUnparsed, type Snapshot } from "./snapshot.ts";

const PAGE_BYTES = 2 * 2 ** 20;
const [FIRST_PAGE, LARGEST_PAGE] = [100, 10_000];
const BULKS_IN_FLIGHT = 4;
const SHARDS_AT_ONCE = 8;
const FEW_CHANGES = 20_000;
/** In `_seq_no`s. A span is copied again if its snapshot is lost. */
const [USUAL_SPAN, SHORTEST_SPAN] = [250_000, 1000];

/** What applies to one call of `advance`. */
interface Turn {
  /** When to stop and save, so that the pod's other shards get their turn. */
  until?: number;
  /** Slows a shard's first pass only. */
  throttle?: Throttle;
  /** No write is in flight, so the snapshot can take in the very latest. */
  isBlocked?: boolean;
}

export class Copier {
  readonly migration: Migration;
  readonly #spareBodies: BulkBody[] = [];
  #pageSize = FIRST_PAGE;
  #spanLength = USUAL_SPAN;

  constructor(migration: Migration) {
    this.migration = migration;
  }

  /** Finishes whatever snapshots are open, and then takes the latest. */
  async catchUp(client: SearchClient, shards: ShardProgress[], isBlocked = false): Promise<void> {
    const catchUpShard = async (shard: ShardProgress): Promise<void> => {
      if (shard.position.next) while (!(await this.advance(client, shard)));
      while (!(await this.advance(client, shard, { isBlocked })));
    };
    for (const some of chunks(shards, SHARDS_AT_ONCE)) {
      const failure = (await Promise.allSettled(some.map(catchUpShard))).find((result) => result.status === "rejected");
      if (failure) throw failure.reason;
    }
  }

  /** Copies at most one span. Says whether the shard's copy now equals a snapshot. */
  async advance(client: SearchClient, progress: ShardProgress, turn: Turn = {}): Promise<boolean> {
    try {
      return await this.#advance(client, progress, turn);
    } catch (error) {
      // Deletes that are missed by giving up a snapshot show in the counts, and `removeSurplus` finds them.
      const unopened = { ...progress.position, next: undefined, span: undefined };
      if (isSnapshotLost(error)) await progress.save(client, { ...unopened, base: undefined });
      else if (isBlamedOn("spec", error)) {
        // The rejected document may be corrected, which this snapshot would never show. Each retry copies less.
        this.#spanLength = Math.max(SHORTEST_SPAN, Math.floor(this.#spanLength / 8));
        await progress.save(client, unopened);
      }
      throw error;
    }
  }

  async #advance(client: SearchClient, progress: ShardProgress, turn: Turn): Promise<boolean> {
    const { source, window } = this.migration;
    const { shard, position } = progress;
    const { base, copiedTo, isCopied } = position;
    // Checks that the base snapshot is still there, and keeps it alive.
    if (base && !turn.isBlocked) await searchSnapshot(client, base, [{ match_none: {} }], { size: 0 });
    let { next } = position;
    if (!next) {
      const { node, settled, latest } = await readSeqNos(client, source, shard);
      const upTo = turn.isBlocked ? latest : settled;
      if (base && upTo <= base.upTo) return true;
      next = await openSnapshot(client, source, { shard, node, upTo });
      await progress.save(client, { ...position, next });
    }

    const deletions = base ? deletedBetween(client, base, next, window) : [];
    // If there are few changes, the deletes are looked for during the copy, and held in memory.
    const early = base && next.upTo - base.upTo <= FEW_CHANGES ? Array.fromAsync(deletions) : undefined;
    early?.catch(() => undefined);
    const span = {
      upTo: Math.min(next.upTo, copiedTo + this.#spanLength),
      afterDocument: -1,
      copied: 0,
      ...position.span,
    };
    if (!(await this.#copy(client, next, copiedTo, span, isCopied ? { until: turn.until } : turn))) {
      await progress.save(client, { ...progress.position, span });
      return false;
    }

    const reached = { copiedTo: span.upTo, copied: position.copied + (isCopied ? 0 : span.copied) };
    if (span.upTo < next.upTo) {
      if (span.copied < USUAL_SPAN / 2) this.#spanLength *= 2;
      await progress.save(client, { ...progress.position, ...reached, span: undefined });
      return false;
    }
    for await (const deleted of early ? [(await early).flat()] : deletions) {
      await removeDocuments(client, this.migration, deleted);
    }
    await progress.save(client, { ...reached, isCopied: true, base: next });
    return true;
  }

  /** Moves `span` on, and says whether it is done. */
  async #copy(
    client: SearchClient,
    snapshot: Snapshot,
    after: number,
    span: Span,
    { until = Infinity, throttle }: Turn,
  ): Promise<boolean> {
    const filters = [{ range: { _seq_no: { gt: after, lte: span.upTo } } }];
    const bulks: Promise<void>[] = [];
    let isDone;
    try {
      do {
        const size = Math.ceil(Math.min(this.#pageSize, this.migration.window, throttle?.perSecond ?? Infinity));
        const request = { size, sort: ["_doc"], search_after: [span.afterDocument], version: true };
        const page = await this.#readPage(client, snapshot, filters, request);
        isDone = page.count < size;
        if (page.count === 0) break;
        const fitting = (PAGE_BYTES * page.count) / page.sourceBytes;
        this.#pageSize = Math.min(LARGEST_PAGE, 8 * this.#pageSize, Math.ceil(fitting));

        await throttle?.admit(page.count);
        if (bulks.length === BULKS_IN_FLIGHT) await bulks.shift();
        const bulk = this.#write(client, page);
        // A failure is ignored here, and thrown where the bulk is awaited.
        bulk.catch(() => undefined);
        bulks.push(bulk);
        span.afterDocument = page.endsAt;
        span.copied += page.count;
      } while (!isDone && Date.now() < until);
      await Promise.all(bulks);
    } finally {
      await Promise.allSettled(bulks);
    }
    return isDone;
  }

  async #readPage(client: SearchClient, snapshot: Snapshot, filters: object[], request: object): Promise<Page> {
    const { reply, hits } = await withVectors(client, (source) =>
      searchUnparsed(client, snapshot, filters, { ...request, ...source }),
    );
    return new Page(this.migration, reply, hits, this.#spareBodies.pop() ?? new BulkBody());
  }

  async #write(client: SearchClient, given: Page): Promise<void> {
    using page = given;
    await copyDocuments(client, this.migration, page);
    if (this.#spareBodies.length < BULKS_IN_FLIGHT) this.#spareBodies.push(page.body);
  }
}
