// A parent's change is worked out before the engine sees it, so that it can be compared with the index first.
import type { PageItem, Parent } from "../../connectors/jdbc/parents.ts";
import type { Key } from "../../connectors/jdbc/sql.ts";
import { at, sum } from "../../core/collections.ts";
import { Fault, isBlamedOn } from "../../core/fault.ts";
import type { Document } from "../../core/json.ts";
import { MAX_ID_BYTES, MAX_RECORD_BYTES } from "../../core/limits.ts";
import { recordTooLarge, type Traceable } from "../../core/records.ts";
import { amountOf } from "../../core/units.ts";
import { compileChanges } from "../../engine/addressing.ts";
import { sizeOf } from "../../engine/changes.ts";
import type { Change } from "../../engine/ports.ts";
import { attempt, inStage } from "../../engine/stage.ts";
import { Waiting } from "../../transforms/waiting.ts";
import type { Expected } from "../sync/compare.ts";
import { identityOfEntry } from "./key-index.ts";
import type { KeyEntry } from "./key-page.ts";
import type { SqlPlan } from "./plan.ts";

/** What a change takes in memory besides its document. Counting it keeps a batch of narrow rows as small as any other. */
const OVERHEAD_BYTES = 250;
/** Where the steps suddenly add more, the rest of a page is read again once it is this many times the size of a batch. */
const PAGE_OVERRUN = 4;

export interface PendingChange extends PageItem, Pick<Parent, "rowsDigest"> {
  /** Undefined if a filter dropped it. */
  result: Change | Fault | undefined;
  /** The untransformed document, for a dead letter. */
  raw: string;
  /** Set once the key index is found to have an entry for the same key and address. */
  hasEntry?: boolean;
  /** Held only until the steps that wait have run. */
  parent?: Parent;
}

export const changeOf = ({ result }: PendingChange): Change | undefined =>
  result instanceof Fault ? undefined : result;
export const namesOf = (changes: PendingChange[]): string[] => changes.map(({ key }) => key.name);
const metaOf = ({ name }: Key): Document => ({ key: name });

/** Undefined for a change that writes no document. */
export function entryOf(pending: PendingChange, keyedBy: string): KeyEntry | undefined {
  const change = changeOf(pending);
  if (change?.source === undefined) return undefined;
  const { name, cells } = pending.key;
  return { keyedBy, name, cells, index: change.index, id: change.id, routing: change.routing, lastWrite: undefined };
}

export interface Expectation {
  pending: PendingChange;
  change: Expected;
  /** Its entry in the key index, if it has one. */
  entry?: KeyEntry;
}

/** Pairs each change that writes or deletes with its own among the entries. */
export function expectationsOf(changes: PendingChange[], entries: KeyEntry[], keyedBy: string): Expectation[] {
  const byIdentity = new Map(entries.map((entry) => [identityOfEntry(entry), entry]));
  return changes.flatMap((pending) => {
    const [change, wanted] = [changeOf(pending), entryOf(pending, keyedBy)];
    const entry = wanted && byIdentity.get(identityOfEntry(wanted));
    return change ? { pending, entry, change: { ...change, lastWrite: entry?.lastWrite } } : [];
  });
}

function checked(change: Change | undefined): Change | undefined {
  if (change && (change.id === "" || Buffer.byteLength(change.id) > MAX_ID_BYTES)) {
    const message = `The key is empty or longer than ${MAX_ID_BYTES} bytes, so it cannot be an id. Set idExpression.`;
    throw new Fault("record", "IdTooLong", message);
  }
  if ((change?.source?.length ?? 0) > MAX_RECORD_BYTES) throw recordTooLarge();
  return change;
}

interface Making {
  /** Called within the driver's handler, as soon as a parent's last row has arrived. */
  toItem: (parent: Parent) => PendingChange;
  /** Set if a step waits. `toItem` then leaves to this the parents whose answers are not cached. */
  finish?: (items: PendingChange[]) => Promise<PendingChange[]>;
}

export function compilePending({ transforms, target, batch }: SqlPlan, signal: AbortSignal): Making {
  const toChange = compileChanges(transforms, target);
  function changeFor({ key, raw }: PendingChange, document: () => Document, columns: Parent["columns"]) {
    const record = { id: () => key.name, meta: () => metaOf(key), document, json: () => raw, columnsOf: () => columns };
    return checked(toChange(record, 0, 0));
  }
  function untransformed({ key, rows, rowsDigest, document, fault }: Parent): PendingChange {
    const raw = JSON.stringify(document);
    return { key, rows, rowsDigest, raw, bytes: raw.length + OVERHEAD_BYTES, result: fault };
  }
  function transformed(parent: Parent): PendingChange {
    const pending = untransformed(parent);
    try {
      pending.result ??= changeFor(pending, () => parent.document, parent.columns);
    } catch (error) {
      if (!isBlamedOn("record", error)) throw error;
      pending.result = error;
    }
    return pending;
  }
  if (!toChange.prepare) return { toItem: transformed };

  /** What the steps added to each document of the last page, so that the next is no larger than a batch. */
  let growth = 0;
  const maxBytes = PAGE_OVERRUN * amountOf(batch.maxBytes);
  /** Once one parent of a page has had to wait, the later ones are likely to. */
  let isWaiting = false;
  /** The size of the documents of this page that were made with no wait. */
  let made = 0;
  function resultOf(pending: PendingChange, parent: Parent | undefined): PendingChange["result"] {
    // The steps change the top level of a document in place, and may run more than once.
    return parent ? changeFor(pending, () => ({ ...parent.document }), parent.columns) : pending.result;
  }
  return {
    toItem(parent) {
      const pending = untransformed(parent);
      if (pending.result) return pending;
      const outcome = isWaiting ? undefined : attempt(() => resultOf(pending, parent), 0);
      if (isWaiting || outcome instanceof Waiting) {
        isWaiting = true;
        pending.parent = parent;
        pending.bytes += growth;
      } else {
        pending.result = outcome;
        pending.bytes = Math.max(pending.bytes, sizeOf(outcome));
        // A sweep's page is bounded only by its rows, and the rest of it may have to be left.
        isWaiting = (made += sizeOf(outcome)) >= maxBytes;
      }
      return pending;
    },
    async finish(items) {
      [isWaiting, made] = [false, 0];
      if (!items.some(({ parent }) => parent)) return items;
      const work = (item: number): PendingChange["result"] => resultOf(at(items, item), at(items, item).parent);
      let [count, bytes] = [0, 0];
      for await (const results of inStage(items.length, work, { sizeOf, maxBytes, signal })) {
        for (const result of results) {
          const pending = at(items, count++);
          pending.result = result;
          pending.parent = undefined;
          bytes += sizeOf(result);
        }
        if (bytes >= maxBytes) break;
      }
      const done = items.slice(0, count);
      if (count > 0) growth = Math.max(0, Math.round((bytes - sum(done, ({ raw }) => raw.length)) / count));
      return done;
    },
  };
}

/** Pending changes, as the engine reads them. */
export class PendingRecords implements Traceable {
  readonly count: number;
  readonly isLoad: boolean;
  readonly #changes: PendingChange[];

  constructor(changes: PendingChange[], isLoad: boolean) {
    this.isLoad = isLoad;
    this.count = changes.length;
    this.#changes = changes;
  }

  pending(record: number): PendingChange {
    return at(this.#changes, record);
  }

  id(record: number): string {
    return this.pending(record).key.name;
  }

  meta(record: number): Document {
    return metaOf(this.pending(record).key);
  }

  raw(record: number): Buffer {
    return Buffer.from(this.pending(record).raw);
  }

  change(record: number, version: number): Change | undefined {
    const { result } = this.pending(record);
    if (result instanceof Fault) throw result;
    return result && { ...result, version };
  }
}
