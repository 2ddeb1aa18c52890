import { Fault } from "../core/fault.ts";
import { checkResource, descriptorOf, SYNC_KINDS } from "../kinds/registry.ts";
import { labelOf } from "./manifests.ts";
import { printable, tableLines } from "./operations/terminal.ts";
import { type SubjectOptions, subjectsOf } from "./subjects.ts";

const SERVER_TIMEOUT_MS = 60_000;
const NOT_ALL_BY_KEY = 2;

interface Options extends SubjectOptions {
  name?: string;
  output?: "json";
  exitCode: boolean;
}

export default async function explain(options: Options, signal: AbortSignal): Promise<number> {
  const { name, sync, output, exitCode } = options;
  const subjects = (await subjectsOf(options, SYNC_KINDS)).filter(
    ({ resource }) =>
      "explain" in descriptorOf(resource) && (name ?? resource.metadata.name) === resource.metadata.name,
  );
  if (subjects.length === 0) {
    throw new Error(
      sync ? `${sync} is no JdbcSync.` : `The manifests hold no JdbcSync${name ? ` called ${name}` : ""}.`,
    );
  }

  const explained = [];
  for (const { resource, namespace } of subjects) {
    try {
      const timeouts = { timeout: SERVER_TIMEOUT_MS, signal };
      const tables = (await descriptorOf(resource).explain?.(await checkResource(resource), namespace, timeouts)) ?? [];
      explained.push({ name: resource.metadata.name, tables });
      if (output) continue;
      const rows = tables.map((table) => [table.name, table.followedBy, table.message ?? ""]);
      const advice = [...new Set(tables.flatMap((table) => table.advice ?? []))].map((line) => `  ${printable(line)}`);
      const lines = [
        ...tableLines([["TABLE", "FOLLOWED BY", "HOW"], ...rows]),
        ...(advice.length > 0 ? ["These would help:", ...advice] : []),
      ];
      console.log([`${labelOf(resource)}:`, ...lines].join("\n  "));
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      console.error(`${labelOf(resource)}: ${error.reason}. ${error.message}`);
    }
  }
  if (output) console.log(JSON.stringify(explained, null, 2));
  if (explained.length < subjects.length) return 1;
  const isAllByKey = explained.every(({ tables }) => tables.every(({ followedBy }) => followedBy === "Key"));
  return exitCode && !isAllByKey ? NOT_ALL_BY_KEY : 0;
}
