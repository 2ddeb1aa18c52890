// The calls of the official client that we use, which the package does not export by themselves. Its entry point also
// loads Arrow, OpenTelemetry, a transport and every other call, which cost each process 0.16 CPU seconds and 30 MB.
import type { Client, Transport } from "@elastic/elasticsearch";
import { createRequire } from "node:module";
import { onFirstUse, requirePackage } from "../core/lazy.ts";

const GROUPS = ["cluster", "indices", "nodes"] as const;
const CALLS = [
  "bulk",
  "clearScroll",
  "closePointInTime",
  "count",
  "index",
  "mget",
  "msearch",
  "openPointInTime",
  "scroll",
  "search",
  "update",
] as const;

export type Calls = Pick<Client, (typeof GROUPS | typeof CALLS)[number] | "transport">;

const load = onFirstUse(() => {
  const require = createRequire(requirePackage.resolve("@elastic/elasticsearch"));
  function exportOf(name: string): unknown {
    const file = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    return (require(`./lib/api/api/${file}.js`) as { default: unknown }).default;
  }
  return {
    groups: GROUPS.map((name) => [name, exportOf(name) as new (transport: unknown) => unknown] as const),
    calls: Object.fromEntries(CALLS.map((name) => [name, exportOf(name)])),
  };
});

export function officialCalls(request: (...call: Parameters<Transport["request"]>) => unknown): Calls {
  const [{ groups, calls }, transport] = [load(), { request }];
  const grouped = Object.fromEntries(groups.map(([name, Group]) => [name, new Group(transport)]));
  return { ...calls, ...grouped, transport } as unknown as Calls;
}
