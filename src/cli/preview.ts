import { once } from "node:events";
import { isBlamedOn } from "../core/fault.ts";
import { hdfsToEsSyncKind } from "../kinds/file-sync/schema.ts";
import { checkResource, descriptorOf, SYNC_KINDS } from "../kinds/registry.ts";
import type { Previewed } from "../kinds/sync/preview.ts";
import { withLoadedSteps } from "../kinds/sync/step-inputs.ts";
import { type Subject, type SubjectOptions, subjectsOf } from "./subjects.ts";

/** How many records of a real source are read, unless the user says. */
const FIRST_RECORDS = 10;
const TIMEOUT_MS = 60_000;
const OUTPUT_CHUNK = 2 ** 16;

interface Options extends SubjectOptions {
  input?: string;
  limit?: string;
  name?: string;
  metadata: boolean;
  steps: boolean;
}

function chosenSync(subjects: Subject[], { name, input }: Options): Subject {
  const syncs = subjects.filter(({ resource }) => "preview" in descriptorOf(resource));
  const isNamed = ({ resource: { kind, metadata } }: Subject): boolean =>
    [undefined, metadata.name, `${kind}/${metadata.name}`].includes(name);
  const named = syncs.filter(isNamed);
  // A sample file is most likely meant for the sync that reads files.
  const ofFiles = input ? named.filter(({ resource }) => descriptorOf(resource).crd === hdfsToEsSyncKind) : [];
  const [chosen, ...others] = ofFiles.length > 0 ? ofFiles : named;
  if (chosen && others.length === 0) return chosen;
  if (syncs.length === 0) throw new Error("The manifests hold no sync.");
  const namesakes = Map.groupBy(
    syncs.map(({ resource }) => resource),
    ({ metadata }) => metadata.name,
  );
  const names = [...namesakes].flatMap(([own, same]) =>
    same.length > 1 ? same.map(({ kind }) => `${kind}/${own}`) : own,
  );
  throw new Error(`Choose a sync with --name: ${names.join(", ")}.`);
}

function limitOf({ limit, input }: Options): number {
  if (limit === undefined) return input ? Infinity : FIRST_RECORDS;
  if (!/^[1-9]\d*$/.test(limit)) throw new Error("--limit must be a whole number above 0.");
  return Number(limit);
}

function lineFor({ index, id, routing, source }: Previewed["changes"][number], withMetadata: boolean): string {
  const document = source?.toString().trim();
  if (!withMetadata) return document === undefined ? "" : `${document}\n`;
  const address = { _index: index || undefined, _id: id || undefined, _routing: routing };
  const head = JSON.stringify(address).slice(1, -1);
  return `{${head}${head && ","}${document === undefined ? '"deleted":true' : `"_source":${document}`}}\n`;
}

export default async function preview(options: Options, signal: AbortSignal): Promise<number> {
  const [limit, { input, steps }] = [limitOf(options), options];
  const subject = chosenSync(await subjectsOf(options, SYNC_KINDS), options);
  const namespace = { ...subject.namespace, onlyReads: true };
  await using opened = new AsyncDisposableStack();
  const valid = await checkResource(subject.resource);
  const sync = await withLoadedSteps(valid, namespace, { mode: "preview", signal }, opened);
  const request = { input, limit, steps, namespace, timeouts: { timeout: TIMEOUT_MS, signal }, warn: console.error };
  let [read, rejected, lines] = [0, 0, ""];
  async function flush(): Promise<void> {
    const hasRoom = process.stdout.write(lines);
    lines = "";
    if (!hasRoom) await once(process.stdout, "drain");
  }
  try {
    for await (const { changes, problems, steps: trace = [] } of descriptorOf(sync).preview?.(sync, request) ?? []) {
      signal.throwIfAborted();
      for (const line of trace) lines += `# ${line}\n`;
      for (const change of changes) lines += lineFor(change, options.metadata);
      if (problems.length > 0 || lines.length > OUTPUT_CHUNK) await flush();
      for (const problem of problems) console.error(problem);
      rejected += problems.length;
      if (++read >= limit) break;
    }
  } catch (error) {
    throw input && isBlamedOn("file", error) ? new Error(`${input}: ${error.message}`) : error;
  } finally {
    await flush();
  }
  if (read === 0) console.error(`${input ?? "The source"} has no records.`);
  return rejected > 0 ? 1 : 0;
}
