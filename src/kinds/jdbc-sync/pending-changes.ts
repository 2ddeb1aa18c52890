// A parent's change is worked out before the engine sees it, so that it can be compared with the index first.
import type { PageItem, Parent } from "../../connectors/jdbc/parents.ts";
import type { Key } from "../../connectors/jdbc/sql.ts";
import { at } from "../../core/collections.ts";
import { Fault, isBlamedOn } from "../../core/fault.ts";
import type { Document } from "../../core/json.ts";
import { MAX_ID_BYTES, MAX_RECORD_BYTES } from "../../core/limits.ts";
import { recordTooLarge, type Traceable } from "../../core/records.ts";
import { compileChanges } from "../../engine/addressing.ts";
import type { Change } from "../../engine/ports.ts";
import type { Expected } from "../sync/compare.ts";
import { identityOfEntry } from "./key-index.ts";
import type { KeyEntry } from "./key-page.ts";
import type { SqlPlan } from "./plan.ts";

/** What a change takes in memory besides its document. Counting it keeps a batch of narrow rows as small as any other. */
const OVERHEAD_BYTES = 250;

export interface PendingChange extends PageItem, Pick<Parent, "rowsDigest"> {
  /** Undefined if a filter dropped it. */
  result: Change | Fault | undefined;
  /** The untransformed document, for a dead letter. */
  raw: string;
  /** Set once the key index is found to have an entry for the same key and address. */
  hasEntry?: boolean;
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

export function compilePending({ transforms, target }: SqlPlan): (parent: Parent) => PendingChange {
  const toChange = compileChanges(transforms, target);
  return ({ key, rows, rowsDigest, document, columns, fault }) => {
    const raw = JSON.stringify(document);
    const pending: PendingChange = { key, rows, rowsDigest, raw, bytes: raw.length + OVERHEAD_BYTES, result: fault };
    const record = {
      id: () => key.name,
      meta: () => metaOf(key),
      document: () => document,
      json: () => raw,
      columnsOf: () => columns,
    };
    try {
      pending.result ??= checked(toChange(record, 0, 0));
    } catch (error) {
      if (!isBlamedOn("record", error)) throw error;
      pending.result = error;
    }
    return pending;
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
