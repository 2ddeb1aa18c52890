// Finds the previous message with the same key, among those that were read last.
import type { RowRecords } from "../../../connectors/streams/ports.ts";
import { at, range, sum } from "../../../core/collections.ts";

/** Each search may look into all of them. */
const MAX_PARTS = 256;

export interface Row {
  records: RowRecords;
  record: number;
}

interface Part {
  records: RowRecords;
  bytes: number;
  isCommitted?: boolean;
  isForgotten?: boolean;
  /** Each key's last record. Most parts are never searched, so it is made on demand. */
  lastByKey?: Map<string | undefined, number>;
}

/** Equal for two messages about one row. Undefined for a message with no key. */
export function rowKey(records: RowRecords, record: number): string | undefined {
  const { topic, key = null } = records.meta(record);
  return key === null ? undefined : JSON.stringify([topic, key]);
}

export class RecentRows {
  readonly #maxBytes: number;
  readonly #parts: Part[] = [];

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** Forgets the oldest messages that are over the limit. */
  trim(): void {
    let bytes = sum(this.#parts, (part) => part.bytes);
    while (bytes > this.#maxBytes || this.#parts.length > MAX_PARTS) {
      const oldest = at(this.#parts.splice(0, 1), 0);
      bytes -= oldest.bytes;
      oldest.isForgotten = true;
      if (oldest.isCommitted) oldest.records.releaseEarlier?.();
    }
  }

  /** The `releaseEarlier` of records that were just added. Earlier ones may be searched for as long as these are kept. */
  releaseOf(records: RowRecords): RowRecords["releaseEarlier"] {
    const part = this.#parts.findLast((each) => each.records === records);
    if (!part) return records.releaseEarlier;
    return () => {
      part.isCommitted = true;
      if (part.isForgotten) records.releaseEarlier?.();
    };
  }

  /** Remembers the records, and gives the previous message of each wanted one that has any. */
  add(records: RowRecords, wanted: Set<number>): Map<number, Row> {
    const previous = new Map<number, Row>();
    if (!records.unavailableOf) return previous;
    const lastByKey = wanted.size > 0 ? new Map<string | undefined, number>() : undefined;
    for (let record = 0; lastByKey && record < records.count; record++) {
      const key = rowKey(records, record);
      if (key !== undefined && wanted.has(record)) {
        const own = lastByKey.get(key);
        const row = own === undefined ? this.#last(key) : { records, record: own };
        if (row) previous.set(record, row);
      }
      lastByKey.set(key, record);
    }
    this.#parts.push({ records, lastByKey, bytes: sum(range(records.count), (record) => records.raw(record).length) });
    return previous;
  }

  #last(key: string): Row | undefined {
    for (const part of this.#parts.toReversed()) {
      const { records } = part;
      part.lastByKey ??= new Map(range(records.count).map((record) => [rowKey(records, record), record]));
      const record = part.lastByKey.get(key);
      if (record !== undefined) return { records, record };
    }
    return undefined;
  }
}
