// What all importers share: the manifests that an import makes, and its remarks on what it could not convert.
import { API_VERSION } from "../../api/resource.ts";
import { Comments } from "../print-manifests.ts";

/**
 * `needless` is a setting that only tuned the old tool. A `note` needs no action. A `blank` is something that the file
 * cannot hold, such as an address. With `attention`, the documents would differ until the user has made an edit.
 */
export type Level = "needless" | "note" | "blank" | "attention";

export interface Remark {
  level: Level;
  /** Counted through all the files, one after another. */
  line: number;
  /** A setting's name, and never its value, which may be a password. */
  subject: string;
  text: string;
  /** The name of the manifest's field that it is about. */
  field?: string;
}

/** What the command line says, and the files do not. */
export interface Given {
  variables?: Map<string, string>;
  brokers?: string;
  /** The columns that identify a row. */
  key?: string[];
  ecsCompatibility?: string;
  /** Reads a file that lies beside the configuration, if it is there. */
  readBeside?: (name: string) => string | undefined;
}

interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string };
  spec: object;
}

/** A spec, or a function from the resource's final name to its spec. */
type Spec = object | ((name: string) => object);

/** A setting as the imported file has it. */
export type Entry<Value = string> = [name: string, { value: Value; line: number }];

const MAX_RESOURCES = 200;
const HEADINGS = { note: "NOTE", blank: "FILL IN", attention: "TODO" };

const kubernetesName = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 40)
    .replace(/^-+|-+$/g, "") || "imported";

export const listIn = (text: string): string[] =>
  text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

export const unlessEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);

/** The object nearest to the top that has this key. */
function holderOf(root: object, key: string): object | undefined {
  const objects = [root];
  for (const object of objects) {
    if ((object as Record<string, unknown>)[key] !== undefined) return object;
    objects.push(...Object.values(object).filter((value): value is object => value instanceof Object));
  }
  return undefined;
}

export class Conversion {
  readonly name: string;
  readonly given: Given;
  readonly manifests: { line: number; resource: Manifest }[] = [];
  readonly remarks: Remark[] = [];
  readonly comments = new Comments();
  /** Says where a line is, for a comment. */
  placeOf = (line: number): string => `line ${line}`;
  /** The remarks that are not yet a comment. */
  #unplaced: Remark[] = [];
  readonly #said = new Set<string>();

  constructor(name: string, given: Given = {}) {
    this.name = kubernetesName(name);
    this.given = given;
  }

  /** Adds a sync, which takes every remark that has no place yet. */
  add(kind: string, suffix: string, line: number, spec: object): void {
    const resource = this.#add(kind, suffix, line, spec);
    this.comment(this.takeUnplaced(), resource, "spec");
  }

  /** Adds a Connection, and gives its name. */
  connect(suffix: string, line: number, spec: Spec): string {
    return this.#add("Connection", suffix, line, spec).metadata.name;
  }

  /**
   * A name is numbered if another resource of the kind has it, but equal resources are made once. A remark that names one
   * of the resource's fields goes above that field.
   */
  #add(kind: string, suffix: string, line: number, spec: Spec): Manifest {
    if (this.manifests.length >= MAX_RESOURCES) throw new Error(`it would give more than ${MAX_RESOURCES} resources.`);
    const wanted = [this.name, suffix].filter(Boolean).join("-");
    for (let number = 1; ; number++) {
      const name = number > 1 ? `${wanted}-${number}` : wanted;
      const made = typeof spec === "function" ? (spec(name) as object) : spec;
      const taken = this.manifests.find(({ resource }) => resource.kind === kind && resource.metadata.name === name);
      if (taken && JSON.stringify(taken.resource.spec) !== JSON.stringify(made)) continue;
      const resource = taken?.resource ?? { apiVersion: API_VERSION, kind, metadata: { name }, spec: made };
      if (!taken) this.manifests.push({ line, resource });
      for (const remark of this.takeUnplaced()) {
        const holder = remark.field === undefined ? undefined : holderOf(resource.spec, remark.field);
        if (holder) this.comment([remark], holder, remark.field);
        else this.#unplaced.push(remark);
      }
      return resource;
    }
  }

  report(remark: Remark): void {
    const key = JSON.stringify([remark.line, remark.subject, remark.text]);
    if (!this.#said.has(key)) this.remarks.push(remark);
    this.#said.add(key);
    this.#unplaced.push(remark);
  }

  warn(line: number, subject: string, text: string, field?: string): void {
    this.report({ level: "attention", line, subject, text, field });
  }

  note(line: number, subject: string, text: string, field?: string): void {
    this.report({ level: "note", line, subject, text, field });
  }

  /** The caller must then place them with `comment`, or report them again. */
  takeUnplaced(): Remark[] {
    return this.#unplaced.splice(0);
  }

  comment(remarks: Remark[], holder: object, key?: string): void {
    for (const { level, line, subject, text } of remarks) {
      if (level === "needless") continue;
      this.comments.add(holder, key, `${HEADINGS[level]} (${this.placeOf(line)}): ${subject} ${text}`);
    }
  }
}

/** The settings of one job or plugin. It remembers which were taken, so that the rest can be reported. */
export class Settings<Value = string> {
  /** Where they begin. */
  readonly line: number;
  readonly conversion: Conversion;
  readonly #all: Map<string, Entry<Value>[1]>;
  readonly #taken = new Set<string>();

  constructor(entries: Entry<Value>[], line: number, conversion: Conversion) {
    this.line = line;
    this.conversion = conversion;
    this.#all = new Map(entries);
    for (const [name, setting] of entries) {
      if (this.#all.get(name) !== setting) {
        conversion.warn(setting.line, name, "is set again below, and only that one is used.");
      }
    }
  }

  has(...names: string[]): boolean {
    return names.some((name) => this.#all.has(name));
  }

  /** The first of these that is set. */
  take(...names: string[]): Value | undefined {
    const name = names.find((each) => this.#all.has(each)) ?? "";
    this.#taken.add(name);
    return this.#all.get(name)?.value;
  }

  /** Takes every setting whose name matches, because it has no bearing on the result. */
  ignore(pattern: RegExp): void {
    for (const name of this.#all.keys()) if (pattern.test(name)) this.#taken.add(name);
  }

  /** Reports what cannot be carried over as it is. If `subject` names a setting, the remark has that setting's line. */
  warn(subject: string, text: string, field?: string): void {
    this.#report("attention", subject, text, field);
  }

  blank(subject: string, text: string, field: string): void {
    this.#report("blank", subject, text, field);
  }

  note(subject: string, text: string, field?: string): void {
    this.#report("note", subject, text, field);
  }

  /** Adds a Connection, and gives its name. */
  connect(suffix: string, spec: Spec): string {
    return this.conversion.connect(suffix, this.line, spec);
  }

  /** Reports every setting that was not taken. `needless` matches those that only tune the old tool. */
  reportRest(needless: RegExp, advice: [RegExp, string][] = [], field?: string): void {
    for (const name of new Set(this.#all.keys()).difference(this.#taken)) {
      const hint = advice.find(([pattern]) => pattern.test(name))?.[1] ?? "";
      if (needless.test(name)) this.#report("needless", name, "is not needed.");
      else this.warn(name, `is not carried over. ${hint}`.trim(), field);
    }
  }

  #report(level: Level, subject: string, text: string, field?: string): void {
    this.#taken.add(subject);
    this.conversion.report({ level, line: this.#all.get(subject)?.line ?? this.line, subject, text, field });
  }
}

export const UNKNOWN_ACTION = "has no equivalent. Consider action: Upsert, or deleteWhen.";
