import { at, sum } from "../core/collections.ts";
import { isBlamedOn } from "../core/fault.ts";
import type { Change, Rejection } from "./ports.ts";

/**
 * What a connector implements for an output. It speaks the protocol; the engine retries, orders and counts. For all but an
 * index, a change's `id` is the message's key and its `source` is the body.
 */
export interface OutputWriter extends AsyncDisposable {
  /** The most changes in one `send`, and so the most that a failure can repeat. */
  readonly chunkSize: number;
  /**
   * Called for one chunk at a time, in the order of reading. It resolves once each change is acknowledged, or rejected for
   * its own content. On any other failure it throws, and is called again with the same changes.
   */
  send(changes: Change[]): Promise<Rejection[]>;
  /** Called after each batch, empty ones too. `closing` says that no more will come. */
  afterBatch?(closing: boolean): Promise<void>;
}

/** For a server that takes all changes or none. When it blames a record, the changes are halved until that one is found. */
export function bisecting(sendAll: (changes: Change[]) => Promise<void>): (changes: Change[]) => Promise<Rejection[]> {
  return async function send(changes): Promise<Rejection[]> {
    try {
      await sendAll(changes);
      return [];
    } catch (error) {
      if (!isBlamedOn("record", error)) throw error;
      if (changes.length === 1) return [{ version: at(changes, 0).version, fault: error }];
      const half = changes.length >> 1;
      return [...(await send(changes.slice(0, half))), ...(await send(changes.slice(half)))];
    }
  };
}

/** The deletes that filtered records make are not counted, since most find nothing. */
export function countSent(changes: Change[], rejections: Rejection[] = []): number {
  const rejected = new Set(rejections.map(({ version }) => version));
  return sum(changes, ({ version, isFiltered }) => (isFiltered || rejected.has(version) ? 0 : 1));
}
