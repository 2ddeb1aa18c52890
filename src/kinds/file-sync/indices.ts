// The indices that a file sync writes to: its target, and those of its `index` outputs.
import { indicesOf, type Target } from "../../api/target.ts";
import { chunks } from "../../core/collections.ts";
import { diagnose } from "../../core/fault.ts";
import { log } from "../../core/log.ts";
import type { Records } from "../../core/records.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { type Hit, scroll } from "../../elasticsearch/documents.ts";
import { type Discontinuity, TargetReplaced } from "../../elasticsearch/lineage.ts";
import { isOfOutput, type KnownIndices, MAX_KNOWN_INDICES, TargetIndices } from "../../elasticsearch/target-indices.ts";
import type { Passed } from "../../engine/outputs.ts";
import { type Address, addressOf, type Change } from "../../engine/ports.ts";
import { hasSplit } from "../../transforms/split.ts";
import { compileOutput } from "../sync/outputs.ts";
import { takesLoads } from "../sync/schema.ts";
import type { DocumentEntry } from "./document-index.ts";
import type { FilePlan } from "./plan.ts";
import type { CurrentLoad, RunState, ShareCheckpoints } from "./state.ts";

export interface WrittenIndex {
  /** The output's name, or "" for the target. */
  output: string;
  target: Target;
  /** As the spec names it. Under `mode: Replace`, `target` has the fresh index instead. */
  alias?: string;
  /** Whether its documents are entered in the document index. */
  tracksDocuments: boolean;
  isRequired: boolean;
  /** Whether every record that is read again is sure to be written again. */
  takesEverything: boolean;
  /** What the change to the target becomes here. Throws a Fault for a bad record. */
  render: (change: Change, records: Records, record: number) => Change | undefined;
}

export interface OpenIndex extends WrittenIndex {
  search: SearchClient;
  /** Set for the target of a table's clean-up. */
  followers?: Followers;
}

/** The outputs that are no index, and so must be told of each change that a clean-up is about to make to the target. */
export interface Followers {
  send(passed: Passed[]): Promise<void>;
  /** `place` is the default id of the record that had written the document. */
  sendDeletes(documents: (Address & { place: string })[]): Promise<void>;
}

/** Under `mode: Replace`, the fresh index until it is swapped in. */
export function targetOf({ target }: FilePlan, replacement: RunState["replacement"]): Target {
  return replacement && !replacement.isServing ? { ...target, indexRef: undefined, index: replacement.index } : target;
}

export function writtenIndices(plan: FilePlan, runState: CurrentLoad | undefined): WrittenIndex[] {
  // Create leaves no trace on a document that is read again, so after an edit only tracking shows which are still wanted.
  const needsTracking = ({ idExpression, action }: Target): boolean =>
    Boolean(plan.target.idExpression ?? idExpression) ||
    hasSplit(plan.transforms) ||
    (action === "Create" && runState?.load.cause === "SpecChanged");
  const target: WrittenIndex = {
    output: "",
    target: targetOf(plan, runState?.replacement),
    alias: plan.target.index,
    tracksDocuments: needsTracking(plan.target),
    isRequired: true,
    takesEverything: true,
    render: (change) => change,
  };
  const outputs = plan.outputs.flatMap((output, position): WrittenIndex | [] => {
    const { name, index, required = true } = output;
    if (!index) return [];
    const render = compileOutput(output, position);
    return {
      output: name,
      target: index,
      alias: index.index,
      tracksDocuments: needsTracking(index),
      isRequired: required,
      takesEverything: required && takesLoads(output),
      render: (change, records, record) => render({ change, records, record }),
    };
  });
  return [target, ...outputs];
}

/** A best-effort output never holds the sync up, so a step that fails there gives undefined. */
export async function unlessOptional<T>(index: WrittenIndex, step: () => Promise<T>): Promise<T | undefined> {
  try {
    return await step();
  } catch (error) {
    if (index.isRequired) throw error;
    const { reason } = diagnose(error);
    log.warn({ output: index.output, reason }, "Cannot look after an output's earlier documents");
    return undefined;
  }
}

export function entryOf({ output, alias }: WrittenIndex, change: Change, place: string, unit?: string): DocumentEntry {
  const { index, id, routing, version, source } = change;
  const effect = source === undefined ? "deletes" : "makes";
  return { output, index: alias ?? index, id, routing, place, unit, version, effect };
}

/** The documents of an earlier target are left alone. */
export function isWithin({ alias, target }: WrittenIndex, name: string): boolean {
  if (alias !== undefined) return name === alias;
  const matches = (pattern: string): boolean =>
    new RegExp(`^${pattern.split("*").map(RegExp.escape).join(".*")}$`).test(name);
  return indicesOf(target).split(",").some(matches);
}

/** The documents at some addresses, by `addressOf`. It searches, since an alias that rolls over cannot be read by id. */
export async function documentsAt({ search, target }: OpenIndex, addresses: Address[]): Promise<Map<string, Hit[]>> {
  const found = new Map<string, Hit[]>();
  for (const [index, own] of Map.groupBy(addresses, (address) => address.index)) {
    for (const values of chunks(new Set(own.map(({ id }) => id)), 5000)) {
      for await (const hits of scroll(search, target.index ?? index, { query: { ids: { values } }, _source: false })) {
        for (const hit of hits) {
          const address = addressOf({ index, id: hit._id, routing: hit._routing });
          found.set(address, [...(found.get(address) ?? []), hit]);
        }
      }
    }
  }
  return found;
}

/** Every index that the load has written to, but for the target's own where that is one name. */
export function knownIndicesOf(
  { target }: FilePlan,
  runState: RunState | undefined,
  checkpoints: ShareCheckpoints,
): KnownIndices {
  const all = [...(runState?.indices ?? []), ...checkpoints.flatMap((checkpoint) => checkpoint?.targets ?? [])];
  const others = new Map(all.filter(([name]) => target.index === undefined || isOfOutput(name)));
  return new Map([...others].slice(-MAX_KNOWN_INDICES));
}

/** Brings `known` up to date, and says why the load must start over, if it must. Between runs no worker would notice. */
export async function checkKnownIndices(
  { target, outputs }: FilePlan,
  search: SearchClient,
  known: KnownIndices,
): Promise<Discontinuity | undefined> {
  try {
    await new TargetIndices(search, target, { known }).confirmAll();
    for (const { name, index, required = true, endpoints } of outputs) {
      if (!index || !required || !endpoints.elasticsearch) continue;
      using client = search.connectTo(endpoints.elasticsearch);
      await new TargetIndices(client, index, { known, output: name }).confirmAll();
    }
    return undefined;
  } catch (error) {
    if (error instanceof TargetReplaced) return error.discontinuity;
    throw error;
  }
}
