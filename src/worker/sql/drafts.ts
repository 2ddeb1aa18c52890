// A parent's change is worked out before the engine sees it, so that it can be compared with the index first.
import type { Key, Parent, ParentQuery } from "../../connectors/jdbc/parents.ts";
import { at } from "../../core/collections.ts";
import { Fault, isBlamedOn } from "../../core/fault.ts";
import type { Document } from "../../core/json.ts";
import { MAX_ID_BYTES, MAX_RECORD_BYTES } from "../../core/limits.ts";
import { type Records, recordTooLarge, type Traceable } from "../../core/records.ts";
import type { ToChange } from "../../engine/addressing.ts";
import type { Change } from "../../engine/ports.ts";

export interface Draft {
  key: Key;
  /** Undefined if a filter dropped it. */
  result: Change | Fault | undefined;
  /** The untransformed document, or else its first row, for a dead letter. */
  raw(): string;
}

export const changeOf = ({ result }: Draft): Change | undefined => (result instanceof Fault ? undefined : result);
const metaOf = ({ name }: Key): Document => ({ key: name });

function checked(change: Change | undefined): Change | undefined {
  if (change && (change.id === "" || Buffer.byteLength(change.id) > MAX_ID_BYTES)) {
    throw new Fault(
      "record",
      "IdTooLong",
      `The key is empty or longer than ${MAX_ID_BYTES} bytes, so it cannot be an id. Set idExpression.`,
    );
  }
  if ((change?.source?.length ?? 0) > MAX_RECORD_BYTES) throw recordTooLarge();
  return change;
}

export function draftsOf(parents: Parent[], query: ParentQuery, toChange: ToChange): Draft[] {
  const documentOf = ({ fault, rows }: Parent): Document => {
    if (fault) throw fault;
    return query.fold(rows);
  };
  const rawOf = (parent: Parent): string => {
    try {
      return JSON.stringify(documentOf(parent));
    } catch {
      return JSON.stringify(
        Object.fromEntries(parent.rows[0]?.map((cell, position) => [at(query.columns, position).name, cell]) ?? []),
      );
    }
  };
  const records: Records = {
    count: parents.length,
    id: (record) => at(parents, record).key.name,
    meta: (record) => metaOf(at(parents, record).key),
    raw: (record) => Buffer.from(rawOf(at(parents, record))),
    document: (record) => documentOf(at(parents, record)),
  };
  return parents.map((parent, record) => {
    const draft: Draft = { key: parent.key, raw: () => rawOf(parent), result: undefined };
    try {
      draft.result = checked(toChange(records, record, 0));
    } catch (error) {
      if (!isBlamedOn("record", error)) throw error;
      draft.result = error;
    }
    return draft;
  });
}

/** Drafts, as the engine reads them. */
export class DraftedRecords implements Traceable {
  readonly count: number;
  readonly #drafts: Draft[];

  constructor(drafts: Draft[]) {
    this.count = drafts.length;
    this.#drafts = drafts;
  }

  id(record: number): string {
    return at(this.#drafts, record).key.name;
  }

  meta(record: number): Document {
    return metaOf(at(this.#drafts, record).key);
  }

  raw(record: number): Buffer {
    return Buffer.from(at(this.#drafts, record).raw());
  }

  change(record: number, version: number): Change | undefined {
    const { result } = at(this.#drafts, record);
    if (result instanceof Fault) throw result;
    return result && { ...result, version };
  }
}
