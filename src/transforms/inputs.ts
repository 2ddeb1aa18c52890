// What a step needs from a Connection: a file, a key or a server. Steps are synchronous and know no Connection, so whoever
// runs them loads their inputs first, and passes on copies of their specs that carry them. JSON leaves the inputs out,
// so a plan's hash does not change. kinds/sync/step-inputs.ts does the loading.
import { type DataFileSpec, type Operation, OPERATIONS, type TransformSpec } from "../api/transforms.ts";
import { parseDictionary } from "./dictionary-file.ts";
import type { Service } from "./waiting.ts";

const INPUT = Symbol("input");

/** Replaced as a whole when the file or the Secret changes. */
export interface Loaded<Content = unknown> {
  content: Content;
}

interface Needed {
  /** Where the step is in the spec. */
  step: string;
  /** The field that names the Connection. */
  path: string;
  connection: string;
  /** A copy of the step that carries the input. */
  carrying(loaded: Loaded): TransformSpec;
}

export type StepInput =
  | (Needed & { kind: "hashKey" })
  /** For a step that waits. Its content is a `Service`. */
  | (Needed & { kind: "service"; spec: TransformSpec })
  /** `parse` throws an Error that says what is wrong with the file, and quotes none of it. */
  | (Needed & { kind: "file"; file: DataFileSpec; parse(bytes: Buffer): Promise<unknown> });

export function inputOf(step: TransformSpec, index: number): StepInput | undefined {
  const needed = (operation: Operation, field: string, connection: string): Needed => ({
    step: `spec.transforms[${index}].${operation}`,
    path: `spec.transforms[${index}].${operation}.${field}`,
    connection,
    carrying: (loaded) => ({ ...step, [operation]: { ...(step[operation] as object), [INPUT]: loaded } }),
  });
  const { hash, geoip, dictionary, lookup, embed } = step;
  if (lookup) return { ...needed("lookup", "connection", lookup.connection), kind: "service", spec: step };
  if (embed) return { ...needed("embed", "connection", embed.connection), kind: "service", spec: step };
  if (hash) return { ...needed("hash", "connection", hash.connection), kind: "hashKey" };
  if (geoip) {
    const file = geoip.database;
    const parse = async (bytes: Buffer): Promise<unknown> => (await import("./geoip-database.ts")).openDatabase(bytes);
    return { ...needed("geoip", "database.connection", file.connection), kind: "file", file, parse };
  }
  if (dictionary?.file) {
    const { file } = dictionary;
    const parse = (bytes: Buffer): Promise<unknown> => parseDictionary(bytes, dictionary);
    return { ...needed("dictionary", "file.connection", file.connection), kind: "file", file, parse };
  }
  return undefined;
}

export const inputsOf = (steps: TransformSpec[]): StepInput[] =>
  steps.flatMap((step, index) => inputOf(step, index) ?? []);

/** An operation's input as it is now. A spec that is only being checked has none. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- The operation knows what was loaded for it.
export function inputIfLoaded<Content>(operation: object): Content | undefined {
  return (operation as { [INPUT]?: Loaded<Content> })[INPUT]?.content;
}

/** Gives a function that returns an operation's input as it is now. A spec that is only being checked has none. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- The operation knows what `parse` gives it.
export function currentInput<Content>(operation: object, path: string): () => Content {
  const loaded = (operation as { [INPUT]?: Loaded<Content> })[INPUT];
  return () => {
    if (!loaded) throw new Error(`${path} was run before its input was loaded.`);
    return loaded.content;
  };
}

/** Whether the steps can give another result for the same record, once a file, a key or a row has changed. */
export const readsOutsideData = (steps: TransformSpec[]): boolean =>
  inputsOf(steps.filter(({ embed }) => !embed)).length > 0;

const TUNING = ["batchSize", "concurrency", "cache", "maxTextsPerSecond", "forgetAfterDays"];

/** For a spec hash: the steps without those settings of `lookup` and `embed` that cannot change a document. */
export function withoutTuning(steps: TransformSpec[]): object[] {
  const untuned = (operation?: object): object | undefined =>
    operation && Object.fromEntries(Object.entries(operation).filter(([name]) => !TUNING.includes(name)));
  return steps.map((step) => ({ ...step, lookup: untuned(step.lookup), embed: untuned(step.embed) }));
}

/** Whether the step asks a server, and so can run only in the stage (engine/stage.ts). */
export const waits = (step: TransformSpec): boolean => inputOf(step, 0)?.kind === "service";

/** The servers of the steps that wait, once their inputs are loaded. */
export function servicesOf(steps: TransformSpec[]): Service[] {
  return steps.filter(waits).map((step) => {
    const operation = OPERATIONS.map((name) => step[name]).find(Boolean) as object;
    return currentInput<Service>(operation, "A step")();
  });
}

/** Empties the caches of the steps that wait. */
export function forgetAnswers(steps: TransformSpec[]): void {
  for (const service of servicesOf(steps)) service.forget?.();
}

export const looksUp = (steps: TransformSpec[]): boolean => steps.some(({ lookup }) => lookup);
