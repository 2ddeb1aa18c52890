// Compares what a row would write with what the index holds. Polls, sweeps and `verify` all use this.
import type { TargetSpec } from "../../api/target.ts";
import { digest } from "../../core/digest.ts";
import { type Document, merge, parseExact } from "../../core/json.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { getDocuments } from "../../elasticsearch/documents.ts";
import type { Change } from "../../engine/ports.ts";
import { changeOf, type Draft } from "./drafts.ts";

export interface Comparison {
  /** extra: the row asks for a delete, and the document is there. */
  verdict: "same" | "missing" | "differing" | "extra";
  /** The document's version, if it is there. */
  version?: number;
}

function holds(stored: Document, source: string, { action, pipeline }: TargetSpec): boolean {
  // What a pipeline makes of a document cannot be foreseen.
  if (action === "Create" || pipeline !== undefined || JSON.stringify(stored) === source) return true;
  const wanted = parseExact(source) as Document;
  return digest(stored) === digest(action === "Upsert" ? merge(stored, wanted) : wanted);
}

/** Drafts that write nothing, being filtered or bad, have no entry. */
export async function compareWithIndex(
  search: SearchClient,
  target: TargetSpec,
  drafts: Draft[],
): Promise<Map<Draft, Comparison>> {
  const writing = drafts.flatMap((draft): [Draft, Change][] => {
    const change = changeOf(draft);
    return change ? [[draft, change]] : [];
  });
  const hits = await getDocuments(
    search,
    writing.map(([, change]) => change),
  );
  return new Map(
    writing.map(([draft, { source }], position): [Draft, Comparison] => {
      const hit = hits[position];
      if (!hit) return [draft, { verdict: source === undefined ? "same" : "missing" }];
      if (source === undefined) return [draft, { verdict: "extra", version: hit._version }];
      return [
        draft,
        { verdict: holds(hit._source, source.toString(), target) ? "same" : "differing", version: hit._version },
      ];
    }),
  );
}
