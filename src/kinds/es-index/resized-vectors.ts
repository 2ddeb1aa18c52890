// A migration copies documents as they are, so it cannot give their vectors another size. Only a sync can.
import type { estypes } from "@elastic/elasticsearch";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { refresh } from "../../elasticsearch/documents.ts";
import {
  ancestorsOf,
  fieldsByName,
  mappedFields,
  mappedSize,
  type Mappings,
} from "../../elasticsearch/mapped-fields.ts";
import { BreakingChange } from "./faults.ts";
import type { Generation } from "./generations.ts";

/** Throws if the index holds a vector that the `declared` mappings would reject. */
export async function refuseResizedVectors(client: SearchClient, declared: Mappings, index: Generation): Promise<void> {
  const live = fieldsByName(index.mappings);
  for (const { name, definition } of mappedFields(declared)) {
    const [before, after] = [live.get(name)?.definition ?? {}, definition].map(mappedSize);
    if (before === undefined || after === undefined || before === after) continue;
    const path = ancestorsOf(name).findLast((ancestor) => live.get(ancestor)?.type === "nested");
    const exists: estypes.QueryDslQueryContainer = { exists: { field: name } };
    await refresh(client, index.name);
    const { count } = await client.api.count({
      index: index.name,
      query: path ? { nested: { path, query: exists } } : exists,
    });
    if (count === 0) continue;
    throw new BreakingChange(
      `"${name}" holds vectors of ${before} numbers, which a copy cannot turn into ${after}.`,
      `"${index.name}" keeps serving until a sync with target.mode: Replace has filled a new index. If none is to, revert the change.`,
    );
  }
}
