import { validated } from "../api/validate.ts";
import { Fault } from "../core/fault.ts";
import { esIndexKind } from "../kinds/es-index/schema.ts";
import { descriptorOf, SYNC_KINDS } from "../kinds/registry.ts";
import type { AnySync } from "../kinds/sync/plan.ts";
import { labelOf } from "./manifests.ts";
import { type Subject, type SubjectOptions, subjectsOf } from "./subjects.ts";

const SERVER_TIMEOUT_MS = 15_000;
const WOULD_CHANGE = 2;

interface Options extends SubjectOptions {
  exitCode: boolean;
}

/** A sync stands for the EsIndex that it writes to. */
function indexOf({ resource, namespace }: Subject): Subject {
  if ("diff" in descriptorOf(resource)) return { resource, namespace };
  const name = (resource.spec as Partial<AnySync>).target?.indexRef;
  const index = name === undefined ? undefined : namespace.find(esIndexKind, name);
  if (!index) throw new Error(`${labelOf(resource)} writes to no EsIndex.`);
  return { resource: index, namespace };
}

export default async function diff(options: Options, signal: AbortSignal): Promise<number> {
  const { sync, exitCode } = options;
  const subjects = await subjectsOf(options, [esIndexKind, ...SYNC_KINDS]);
  const indices = sync ? subjects.map(indexOf) : subjects.filter(({ resource }) => "diff" in descriptorOf(resource));
  if (indices.length === 0) throw new Error("The manifests hold no EsIndex.");

  let [isRefused, wouldChange] = [false, false];
  for (const { resource: index, namespace } of indices) {
    try {
      const timeouts = { timeout: SERVER_TIMEOUT_MS, signal };
      const descriptor = descriptorOf(index);
      if (!descriptor.diff) continue;
      const { action, details } = await descriptor.diff(validated(descriptor.crd, index), namespace, timeouts);
      console.log([`${labelOf(index)}: ${action}`, ...details].join("\n  "));
      wouldChange ||= action !== "unchanged" && action !== "template";
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      console.error(`${labelOf(index)}: ${error.reason}. ${error.message}`);
      isRefused = true;
    }
  }
  if (isRefused) return 1;
  return exitCode && wouldChange ? WOULD_CHANGE : 0;
}
