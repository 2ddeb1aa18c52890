// Which index a pass writes to, and whether that calls for a new load.
import type { Counters, Load } from "../../api/sync.ts";
import { digest } from "../../core/digest.ts";
import { type Lineage, readLineage } from "../../elasticsearch/lineage.ts";
import { prepareTarget } from "../../elasticsearch/target-indices.ts";
import { DeadLetterStore } from "../../state/dead-letter-store.ts";
import { discardReplacement, openReplacement, promoteReplacement } from "../es-index/replacement.ts";
import { aliasOf } from "../es-index/schema.ts";
import { causeOfNewLoad } from "../sync/loads.ts";
import { declarationOf, needsApproval } from "../sync/replacing.ts";
import type { FileWork } from "./context.ts";
import { targetOf } from "./indices.ts";
import type { Pass } from "./pass.ts";
import type { FilePlan } from "./plan.ts";
import type { RunState } from "./state.ts";

interface Destination {
  lineage: Lineage;
  cause?: Load["cause"];
  replacement?: RunState["replacement"];
}

/** Whether the EsIndex was edited after a fresh index that has yet to serve was made from it. */
export function isRedeclared({ replaces }: FilePlan, { replacement }: RunState): boolean {
  if (!replaces || !replacement?.declaration || replacement.isServing) return false;
  return replacement.declaration !== declarationOf(replaces);
}

function causeFrom(
  { specHash, target }: FilePlan,
  runState: RunState | undefined,
  lineage: Lineage,
): Destination["cause"] {
  if (!runState) return undefined;
  const stored = { isSpecChanged: runState.recipe !== specHash, lineage: target.index ? runState.target : undefined };
  return causeOfNewLoad(stored, lineage);
}

export async function destinationOf(
  { plan, run, search }: FileWork,
  runState: RunState | undefined,
  pass: Pass,
  knownCause: Load["cause"] | undefined,
): Promise<Destination> {
  const index = plan.replaces;
  if (!index) {
    const lineage = await prepareTarget(search, plan);
    return { lineage, cause: knownCause ?? causeFrom(plan, runState, lineage) };
  }

  const files = pass.contentDigest();
  const earlier = runState?.replacement;
  const lineage = await readLineage(search, targetOf(plan, earlier).index ?? "");
  const isOutdated = runState && runState.run !== run && earlier?.files !== files;
  const edited = runState && isRedeclared(plan, runState) ? "SpecChanged" : undefined;
  const cause = knownCause ?? causeFrom(plan, runState, lineage) ?? edited ?? (isOutdated ? "FilesChanged" : undefined);
  if (runState && !cause) return { lineage, replacement: earlier };

  // Without a run state, the alias's own lineage tells this load from one whose state was lost.
  const loadHash = digest([plan.specHash, files, runState?.load.id ?? lineage]);
  const name = await openReplacement(search, index, `${plan.identity} ${loadHash}`);
  if (earlier && earlier.index !== name) await discardReplacement(search, aliasOf(index), earlier.index);
  const deadLettersUpTo = await new DeadLetterStore(search, plan.identity).versionBound();
  return {
    cause,
    lineage: await readLineage(search, name),
    replacement: { index: name, files, declaration: declarationOf(index), isServing: false, deadLettersUpTo },
  };
}

/** Swaps a complete replacement in, unless so many of its records were rejected that it needs approval. */
export async function promoted(
  { plan, search }: FileWork,
  replacement: RunState["replacement"],
  load: Load,
  counters: Counters,
): Promise<RunState["replacement"]> {
  if (!plan.replaces || !replacement || replacement.isServing) return replacement;
  if (needsApproval(counters) && plan.approveLoad !== load.id) return { ...replacement, awaitsApproval: true };
  await promoteReplacement(search, aliasOf(plan.replaces), replacement.index);
  return { ...replacement, isServing: true, awaitsApproval: undefined };
}
