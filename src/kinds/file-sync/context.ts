import type { SearchClient } from "../../elasticsearch/client.ts";
import type { WorkerContext } from "../host.ts";
import type { Destinations } from "../sync/delivery.ts";
import { type OpenIndex, writtenIndices } from "./indices.ts";
import type { Source } from "./plan.ts";
import type { CurrentLoad, FileState } from "./state.ts";

/** One pod of one run. */
export interface FileWork extends Source {
  run: number;
  pod: number;
  search: SearchClient;
  state: FileState;
  destinations: Destinations;
  /** The clients of the `index` outputs, by name. */
  outputClients: Map<string, SearchClient>;
  workerContext: WorkerContext;
  /** When this pod's process began its work. */
  startedAt: number;
  /** Set after planning has failed. A table's stored snapshot may have expired, so the next pass takes the current one. */
  dropsSnapshot?: boolean;
}

/** The target comes first. */
export function openIndices(work: FileWork, runState: CurrentLoad): OpenIndex[] {
  const { plan, search, outputClients } = work;
  return writtenIndices(plan, runState).map((index) => ({
    ...index,
    search: outputClients.get(index.output) ?? search,
  }));
}
