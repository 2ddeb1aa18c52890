import type { Resource } from "../api/resource.ts";
import { validated } from "../api/validate.ts";
import { Fault } from "../core/fault.ts";
import type { Timeouts } from "../core/servers.ts";
import type { Forecast } from "../kinds/descriptor.ts";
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

const isIndex = ({ resource }: Subject): boolean => "diff" in descriptorOf(resource);

function embeds({ resource }: Subject): boolean {
  const { transforms, target } = Object(resource.spec) as Partial<AnySync>;
  const isIntoIndex = (target?.indexRef ?? target?.index ?? target?.indexExpression) !== undefined;
  return isIntoIndex && Array.isArray(transforms) && transforms.some((step) => "embed" in Object(step));
}

/** A sync stands for the EsIndex that it writes to, and for itself if it embeds. */
function standsFor(subject: Subject): Subject[] {
  const { resource, namespace } = subject;
  if (isIndex(subject)) return [subject];
  const name = (resource.spec as Partial<AnySync>).target?.indexRef;
  const index = name === undefined ? undefined : namespace.find(esIndexKind, name);
  const found = [...(index ? [{ resource: index, namespace }] : []), ...[subject].filter(embeds)];
  if (found.length === 0) throw new Error(`${labelOf(resource)} writes to no EsIndex.`);
  return found;
}

async function forecastOf({ resource, namespace }: Subject, timeouts: Timeouts): Promise<Forecast | undefined> {
  const descriptor = descriptorOf(resource);
  const valid = validated(descriptor.crd, resource);
  if (descriptor.diff) return descriptor.diff(valid, namespace, timeouts);
  const { forecastEmbedding } = await import("../kinds/sync/embedding/models.ts");
  return forecastEmbedding(valid as Resource<AnySync, unknown>, namespace, timeouts);
}

export default async function diff(options: Options, signal: AbortSignal): Promise<number> {
  const { sync, exitCode } = options;
  const named = await subjectsOf(options, [esIndexKind, ...SYNC_KINDS]);
  const subjects = sync ? named.flatMap(standsFor) : [...named.filter(isIndex), ...named.filter(embeds)];
  if (subjects.length === 0) throw new Error("The manifests hold no EsIndex.");

  let [isRefused, wouldChange] = [false, false];
  for (const subject of subjects) {
    const label = labelOf(subject.resource);
    try {
      const { action = "unchanged", details = [] } =
        (await forecastOf(subject, { timeout: SERVER_TIMEOUT_MS, signal })) ?? {};
      console.log([`${label}: ${action}`, ...details].join("\n  "));
      wouldChange ||= action !== "unchanged" && action !== "template";
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      console.error(`${label}: ${error.reason}. ${error.message}`);
      isRefused = true;
    }
  }
  if (isRefused) return 1;
  return exitCode && wouldChange ? WOULD_CHANGE : 0;
}
