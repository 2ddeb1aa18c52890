// Compares what a record would write with what the index holds. Polls, sweeps and `verify` all use this.
import { hash } from "node:crypto";
import type { Target } from "../../api/target.ts";
import { digest } from "../../core/digest.ts";
import { excerpt } from "../../core/fault.ts";
import { type Document, getOwn, isDocument, merge, parseExact } from "../../core/json.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { getDocuments, type Hit } from "../../elasticsearch/documents.ts";
import type { Change } from "../../engine/ports.ts";
import { hasOtherVectors, lacksVector, withStoredVectors } from "./embedding/stored-vectors.ts";

const NAMED_PATHS = 10;

/** What was last sent to the index for a document, which may not have arrived. */
export interface LastWrite {
  /** Of the document as it was sent. */
  digest: string;
  version: number;
  /** Under Upsert with a pipeline: a digest of what the index then held in the document's fields. */
  held?: string;
}

export interface Expected extends Change {
  /** Where this is known it is trusted over `_source`, which a pipeline or the mappings may have altered. */
  lastWrite?: LastWrite;
}

export interface ComparedTarget extends Target {
  /** Whether its indices may hold a document otherwise than it was sent, by a pipeline or a partial `_source`. */
  altersDocuments?: boolean;
}

export interface Comparison {
  /** extra: the record asks for a delete, and the document is there. */
  verdict: "same" | "missing" | "differing" | "extra";
  /** The document, if it is there. */
  hit?: Hit;
}

/** 66 bits, which is ample to tell one form of a document from the next. */
export const sourceDigest = (source: Buffer | string): string => hash("sha256", source, "base64").slice(0, 11);

const documentOf = (source: Buffer | string): Document => parseExact(source.toString()) as Document;

/** Of what a document holds in the fields that `source` has. */
export function heldDigest({ _source: stored }: Hit, source: Buffer | string): string {
  return digest(Object.fromEntries(Object.keys(documentOf(source)).map((field) => [field, getOwn(stored, field)])));
}

/** The top-level fields of `source` that a document lacks or holds otherwise. */
export function differingFields({ _source: stored = {} }: Partial<Hit>, source: Buffer | string): string[] {
  return Object.entries(documentOf(source))
    .filter(([field, value]) => digest({ value }) !== digest({ value: getOwn(stored, field) }))
    .map(([field]) => field);
}

/** What writing `source` would make of a stored document. */
function afterWriting(
  stored: Document,
  source: Buffer | string,
  { action, replacesFields, embedded }: Target,
): Document {
  const wanted = embedded ? withStoredVectors(documentOf(source), stored, embedded) : documentOf(source);
  if (action === "Index") return wanted;
  return replacesFields ? { ...stored, ...wanted } : merge(stored, wanted);
}

function* differingPaths(stored: Document, wanted: Document, prefix: string): Generator<string> {
  for (const field of new Set([...Object.keys(wanted), ...Object.keys(stored)])) {
    const [held, value] = [getOwn(stored, field), getOwn(wanted, field)];
    if (isDocument(held) && isDocument(value)) yield* differingPaths(held, value, `${prefix}${field}.`);
    else if (digest({ value }) !== digest({ value: held })) yield prefix + field;
  }
}

/** For a person: the paths at which a document differs from what a change would make of it. */
export function describeDifference(
  { _source: stored = {} }: Partial<Hit>,
  source: Buffer | string,
  target: ComparedTarget,
): string {
  const paths = [...differingPaths(stored, afterWriting(stored, source, target), "")];
  const more = paths.length > NAMED_PATHS ? ` and ${paths.length - NAMED_PATHS} more` : "";
  if (paths.length === 0) return "not as it was last written";
  return `in ${paths
    .slice(0, NAMED_PATHS)
    .map((path) => excerpt(path, 80))
    .join(", ")}${more}`;
}

function holds(hit: Hit, source: Buffer | string, last: LastWrite | undefined, target: ComparedTarget): boolean {
  const { action, pipeline, embedded, altersDocuments = pipeline !== undefined } = target;
  if (action === "Create") return true;
  const { _source: stored = {} } = hit as Partial<Hit>;
  if (last && !(embedded && lacksVector(source.toString(), embedded))) {
    if (last.digest !== sourceDigest(source)) return false;
    // Anyone else's write gives the document another version, and so does a write of ours that never arrived.
    if (action === "Index" && hit._version === last.version) return true;
    if (last.held !== undefined) return last.held === heldDigest(hit, source);
  } else if (altersDocuments) {
    // What the index makes of a document cannot be foreseen, but for the digests of its vectors.
    return !embedded || !hasOtherVectors(source.toString(), stored, embedded);
  }
  if (JSON.stringify(stored) === source.toString()) return true;
  return digest(stored) === digest(afterWriting(stored, source, target));
}

export async function compareChanges(
  search: SearchClient,
  target: ComparedTarget,
  changes: Expected[],
): Promise<Comparison[]> {
  const hits = await getDocuments(search, changes);
  return changes.map(({ source, lastWrite }, position): Comparison => {
    const hit = hits[position];
    if (!hit) return { verdict: source === undefined ? "same" : "missing" };
    if (source === undefined) return { verdict: "extra", hit };
    return { verdict: holds(hit, source, lastWrite, target) ? "same" : "differing", hit };
  });
}
