// What `lookup` needs of a database or an index, and what the two share in answering.
import type { LookupSpec } from "../api/lookup.ts";
import type { Document } from "../core/json.ts";
import { MAX_RECORD_BYTES } from "../core/limits.ts";
import type { Column } from "../core/records.ts";
import { formatBytes } from "../core/units.ts";
import type { LookupKey, Matches } from "../transforms/lookup.ts";

export interface MatchSource extends AsyncDisposable {
  readonly columns?: readonly Column[];
  /** Calls may overlap. It gives the matches of the first keys, and of at least one: about as many as fit `MAX_REPLY_BYTES`. */
  find(keys: LookupKey[]): Promise<Matches[]>;
  /** Makes the next `find` look at the schema again. */
  forget?(): void;
}

export const MAX_REPLY_BYTES = MAX_RECORD_BYTES;
export const TOO_LARGE = `The key's matches take more than ${formatBytes(MAX_REPLY_BYTES)}.`;

/** How many of a key's matches must be read, to use them or to know that they are too many. */
export function matchesToRead({ matches, maxMatches }: LookupSpec): number {
  return { First: 1, One: 2, All: maxMatches + 1 }[matches];
}

export function unlessTooMany(spec: LookupSpec, found: Document[]): Matches {
  if (spec.matches === "First" || found.length < matchesToRead(spec)) return found;
  return spec.matches === "One"
    ? "The key has several matches. Make it unique, or set matches to First or All."
    : `The key has more than ${spec.maxMatches} matches. Raise maxMatches.`;
}
