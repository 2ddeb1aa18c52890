// What the definitions of the commands share. It loads nothing that a command needs only when it runs.
import { type Command, InvalidArgumentError, Option } from "commander";
import { enableCompileCache } from "node:module";
import { join } from "node:path";
import { amountOf, DURATION } from "../core/units.ts";

/** Inside the installation, since whoever can write to it can run code. Where that is read-only, nothing is cached. */
const COMPILE_CACHE = join(import.meta.dirname, "../../node_modules/.cache/tributary");

const stopping = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopping.abort());

export function milliseconds(text: string): number {
  if (!DURATION.test(text)) throw new InvalidArgumentError("Write it as 500ms, 10s, 5m or 1h.");
  return amountOf(text);
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const installation = (): Option =>
  new Option("--installation <name>", "the name that keys stored state").default("default");

/**
 * Each command is loaded only when it is used: the operator's libraries alone take most of a second. It finds its
 * arguments among its options, and its own name there as `command`.
 */
export function lazily(load: () => Promise<{ default: (options: never, signal: AbortSignal) => Promise<number> }>) {
  return async function (this: Command): Promise<void> {
    const given = this.registeredArguments.map((each, place): unknown[] => [each.name(), this.processedArgs[place]]);
    const options: unknown = { ...this.opts(), ...Object.fromEntries(given), command: this.name() };
    enableCompileCache(COMPILE_CACHE);
    process.exitCode = await (await load()).default(options as never, stopping.signal);
  };
}
