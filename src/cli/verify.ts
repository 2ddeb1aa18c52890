import { checkResource, descriptorOf, SYNC_KINDS } from "../kinds/registry.ts";
import type { Finding, Verification } from "../kinds/sync/audit.ts";
import { withLoadedSteps } from "../kinds/sync/step-inputs.ts";
import { labelOf } from "./manifests.ts";
import { type SubjectOptions, subjectsOf } from "./subjects.ts";

interface Options extends SubjectOptions {
  name?: string;
  ignoreForeign: boolean;
}

function lineFor({ verdict, id, detail }: Finding): string {
  // Quoted where it could pass for more than an id.
  const shown = /^[^\s"\p{C}]+$/u.test(id) ? id : JSON.stringify(id);
  return `${verdict} ${shown}${detail ? ` (${detail.replace(/\p{C}/gu, " ")})` : ""}`;
}

/** Says whether the index and the source agree. */
async function report(label: string, verification: Verification, ignoreForeign: boolean): Promise<boolean> {
  const counts = { missing: 0, extra: 0, differing: 0 };
  let next;
  while (!(next = await verification.next()).done) {
    if (next.value.foreign && ignoreForeign) continue;
    console.log(lineFor(next.value));
    counts[next.value.verdict]++;
  }
  const { missing, extra, differing } = counts;
  console.error(`${label}: ${next.value}; ${missing} missing, ${extra} extra, ${differing} differing.`);
  return missing + extra + differing === 0;
}

export default async function verify(options: Options, signal: AbortSignal): Promise<number> {
  const { name, sync, ignoreForeign } = options;
  const agreements = [];
  for (const { resource, namespace } of await subjectsOf(options, SYNC_KINDS)) {
    const descriptor = descriptorOf(resource);
    if (!descriptor.verify || (name ?? resource.metadata.name) !== resource.metadata.name) continue;
    await using opened = new AsyncDisposableStack();
    const valid = await withLoadedSteps(await checkResource(resource), namespace, { mode: "verify", signal }, opened);
    const verification = await descriptor.verify(valid, { ...namespace, onlyReads: true }, signal);
    if (verification) agreements.push(await report(labelOf(resource), verification, ignoreForeign));
  }
  if (agreements.length === 0) {
    const subject = sync ? `${sync} is no sync` : `The manifests hold no sync${name ? ` called ${name}` : ""}`;
    throw new Error(`${subject} from SQL, files or Kafka into an index.`);
  }
  return agreements.every(Boolean) ? 0 : 1;
}
