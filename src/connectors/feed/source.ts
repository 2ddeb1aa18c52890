import type { Reset } from "../../api/requests.ts";
import { chunks, range, sum } from "../../core/collections.ts";
import { digest } from "../../core/digest.ts";
import { sleep } from "../../core/time.ts";
import { amountOf } from "../../core/units.ts";
import { type Entry, Inbox } from "../streams/inbox.ts";
import type { NewLoad, PartitionLease, StreamBatch, StreamContext, StreamSource } from "../streams/ports.ts";
import { type Reply, WebClient } from "../web/client.ts";
import type { HttpEndpoint } from "../web/schema.ts";
import { itemRecords, type Page } from "./items.ts";
import { pageIn, requestPage } from "./pages.ts";
import type { FeedSpec } from "./schema.ts";
import { SeenItems, type StoredHashes } from "./seen.ts";

const FEED_UNIT = "feed";
/** Items that have left the feed are remembered too, since feeds bring them back. */
const REMEMBERED = 10_000;
/** A failing feed is asked again no sooner than this, or its interval. */
const RETRY_MS = 60_000;
/**
 * Some APIs give a new cursor with every reply, and some give empty pages before their last. So this many empty ones in a
 * row count as the end. A load or a single run looks further, since no later poll makes up for what it leaves.
 */
const EMPTY_PAGES = { following: 3, loading: 100 };

export interface FeedCursor extends StoredHashes {
  /** A digest of the Connection, path and `json`. When it changes, the next three fields are discarded. */
  request?: string;
  etag?: string;
  lastModified?: string;
  cursor?: string;
  isLoaded: boolean;
}

type Polled = Page & Pick<FeedCursor, "etag" | "lastModified">;

export class FeedSource implements StreamSource {
  readonly #spec: FeedSpec;
  readonly #context: StreamContext;
  readonly #client: WebClient;
  readonly #request: string;
  readonly #remembered: number;
  /** The last reply, which is used again when an attempt fails, so that retries do not hammer the feed's server. */
  #latest?: { asked: string; reply: Promise<Reply>; until: number };

  constructor(spec: FeedSpec, endpoint: HttpEndpoint, context: StreamContext) {
    // With only an idExpression, items that look unrelated here may be forms of one document. An item that has left the
    // feed and comes back may then undo a change, so it must be delivered again.
    this.#remembered = context.target.idExpression !== undefined && spec.json && !spec.json.id ? 0 : REMEMBERED;
    this.#spec = spec;
    this.#context = context;
    this.#client = new WebClient(endpoint, context.readSecret, { ...context.timeouts, signal: context.stopping });
    this.#request = digest([spec.connection, spec.path, spec.json]);
  }

  begin({ cause }: NewLoad): ReturnType<NonNullable<StreamSource["begin"]>> {
    return Promise.resolve({ cause, cursors: {} });
  }

  rewind({ cursor = this.#spec.json?.cursor?.initial }: Reset): Promise<Record<string, FeedCursor>> {
    this.pollNow();
    return Promise.resolve({ [FEED_UNIT]: { request: this.#request, cursor, seen: "", isLoaded: false } });
  }

  pollNow(): void {
    this.#latest = undefined;
  }

  async *read(lease: PartitionLease, failed: AbortSignal): AsyncGenerator<StreamBatch> {
    const { once, stopping, batch } = this.#context;
    let position: FeedCursor = { seen: "", isLoaded: false };
    await lease.acquire<FeedCursor>(({ [FEED_UNIT]: saved = position }) => {
      const { seen, ids, isLoaded } = saved;
      position =
        saved.request === this.#request
          ? saved
          : { request: this.#request, seen, ids, isLoaded, cursor: this.#spec.json?.cursor?.initial };
      return Promise.resolve({ cursors: { [FEED_UNIT]: position } });
    }, true);

    // Polls before the inbox starts, whose first empty checkpoint would make the sync look healthy.
    let polled = await this.#poll(position);
    const inbox = new Inbox(batch);
    const fill = async (signal: AbortSignal): Promise<void> => {
      for (let emptyPages = 0; ;) {
        emptyPages = polled.items.length > 0 ? 0 : emptyPages + 1;
        const limit = position.isLoaded && !once ? EMPTY_PAGES.following : EMPTY_PAGES.loading;
        const isEnd = polled.cursor === position.cursor || emptyPages >= limit;
        position = this.#admit(inbox, polled, position, isEnd);
        if (isEnd) {
          if (once) return;
          await sleep(amountOf(this.#spec.interval), signal);
        }
        await inbox.room(signal);
        this.#latest = undefined;
        polled = await this.#poll(position);
      }
    };
    yield* inbox.read({ fill, sequence: 0, failed, stopping });
  }

  async #poll({ etag, lastModified, cursor }: FeedCursor): Promise<Polled> {
    const { interval } = this.#spec;
    const asked = digest([etag, lastModified, cursor]);
    if (this.#latest?.asked !== asked || Date.now() > this.#latest.until) {
      const reply = requestPage(this.#client, this.#spec, { etag, lastModified, cursor });
      this.#latest = { asked, reply, until: Date.now() + Math.min(RETRY_MS, amountOf(interval)) };
    }
    const reply = await this.#latest.reply;
    if (reply.status === 304 || reply.status === 204) return { items: [], etag, lastModified, cursor };
    const page = pageIn(reply, this.#client, this.#spec, cursor);
    // ETag and Last-Modified apply to one URL, which a new cursor changes.
    return page.cursor === cursor
      ? { ...page, etag: reply.headers.etag, lastModified: reply.headers["last-modified"] }
      : page;
  }

  #admit(inbox: Inbox, { items, cursor, etag, lastModified }: Polled, before: FeedCursor, isEnd: boolean): FeedCursor {
    const seen = new SeenItems(before);
    const fresh = seen.freshAmong(items);
    const isUnchanged = fresh.length === 0 && seen.hasAll(items);
    const entries = [...chunks(fresh, this.#context.batch.maxRecords)].map((own): Entry => {
      seen.add(own);
      const records = { ...itemRecords(own, this.#spec, this.#context.identity), isLoad: !before.isLoaded };
      const bytes = sum(range(records.count), (record) => records.raw(record).length);
      return { records, bytes, delta: { cursors: { [FEED_UNIT]: { ...before, ...seen.stored } } } };
    });

    if (!isUnchanged) seen.keep(items, this.#remembered);
    const isLoaded = before.isLoaded || isEnd;
    const after = { request: before.request, etag, lastModified, cursor, isLoaded, ...seen.stored };
    for (const entry of entries.slice(0, -1)) inbox.add(entry);
    inbox.add({ ...entries.at(-1), delta: { cursors: { [FEED_UNIT]: after } } });
    return after;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return Promise.resolve(this.#client[Symbol.dispose]());
  }
}
