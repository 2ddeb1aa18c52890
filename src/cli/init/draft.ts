// The manifests that `init` is writing, with their comments and the Secrets that they refer to.
import { readFile } from "node:fs/promises";
import { type ReadSecret, type SecretValue, secretText } from "../../api/connection.ts";
import { API_VERSION } from "../../api/resource.ts";
import { digest } from "../../core/digest.ts";
import { isReservedIndex } from "../../core/reserved.ts";
import { secretNotFound } from "../../kinds/sync/references.ts";
import { Comments } from "../print-manifests.ts";
import type { Address } from "./address.ts";

/** Leaves room for the suffixes of the objects that are named after a resource. */
const MAX_NAME = 48;
const MAX_INDEX_BYTES = 200;

export interface DraftResource {
  apiVersion: string;
  kind: string;
  metadata: { name: string };
  spec: object;
}

/** Gives `wanted`, or that with a number, and adds it to `taken`. Letter case does not tell two names apart. */
export function unique(wanted: string, taken: Set<string>, separator = "_"): string {
  let name = wanted;
  for (let number = 2; taken.has(name.toLowerCase()); number++) name = `${wanted}${separator}${number}`;
  taken.add(name.toLowerCase());
  return name;
}

/** Cuts between characters. */
export function withinBytes(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}

function resourceNameOf(text: string): string {
  const words = text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const name = words
    .replace(/[^a-z\d]+/g, "-")
    .replace(/^-+/, "")
    .slice(0, MAX_NAME)
    .replace(/-+$/, "");
  // Letters of another script would otherwise leave nothing to tell two names apart.
  return name && !/[^\P{L}a-z]/u.test(words) ? name : `${name || "source"}-${digest(text).slice(0, 6)}`;
}

function indexNameOf(text: string): string {
  const legal = text
    .toLowerCase()
    .replace(/[\\/*?"<>|,#:\s\p{Cc}]+/gu, "_")
    .replace(/^[_+.-]+/, "");
  const name = withinBytes(legal, MAX_INDEX_BYTES) || resourceNameOf(text);
  return isReservedIndex(name) ? `source-${name}` : name;
}

export class Draft {
  readonly resources: DraftResource[] = [];
  readonly comments = new Comments();
  /** What the user should know before running the manifests. Each is also a comment, where it has a place. */
  readonly notes = new Set<string>();
  /** By name and key. A value is undefined if the user has yet to supply it. */
  readonly secrets = new Map<string, Record<string, string | undefined>>();
  readonly #prefix: string;
  readonly #names = new Set<string>();
  readonly #indices = new Set<string>();
  #search = "";

  constructor(prefix: string) {
    this.#prefix = prefix;
  }

  readonly readSecret: ReadSecret = ({ name, key }) => {
    const value = this.secrets.get(name)?.[key];
    return value === undefined
      ? Promise.reject(secretNotFound(name, key))
      : Promise.resolve(secretText(Buffer.from(value)));
  };

  note(text: string, holder?: object, key?: string): void {
    this.notes.add(text);
    if (holder) this.comments.add(holder, key, text);
  }

  connectionName(role: string): string {
    return resourceNameOf(this.#prefix + role);
  }

  /** The Secret has its Connection's name. */
  secret(role: string, key: string, value: string | undefined): SecretValue {
    const name = this.connectionName(role);
    this.secrets.set(name, { ...this.secrets.get(name), [key]: value });
    return { secretKeyRef: { name, key } };
  }

  /** For a server that takes no user without a password. */
  login(role: string, { user, password }: Address): { username?: string; password?: SecretValue } {
    return user ? { username: user, password: this.secret(role, "password", password) } : {};
  }

  async tls(role: string, caFile: string | undefined): Promise<{ ca: SecretValue } | undefined> {
    return caFile === undefined ? undefined : { ca: this.secret(role, "ca", await readFile(caFile, "utf8")) };
  }

  /** Gives the settings with the Connection's name, as a client takes them. */
  addConnection<Settings extends object>(role: string, type: string, settings: Settings): Settings & { name: string } {
    const name = this.connectionName(role);
    this.#add("Connection", name, { [type]: settings });
    if (type === "elasticsearch") this.#search = name;
    return { ...settings, name };
  }

  /** Adds an EsIndex and the sync that fills it, both named after `subject`. */
  addSync(kind: string, subject: string, mappings: object | undefined, spec: object): DraftResource {
    const name = unique(resourceNameOf(this.#prefix + subject), this.#names, "-");
    const index = unique(indexNameOf(this.#prefix + subject), this.#indices);
    this.#add("EsIndex", name, { connection: this.#search, name: index === name ? undefined : index, mappings });
    return this.#add(kind, name, Object.assign(spec, { target: { indexRef: name } }));
  }

  #add(kind: string, name: string, spec: object): DraftResource {
    const resource = { apiVersion: API_VERSION, kind, metadata: { name }, spec };
    this.resources.push(resource);
    return resource;
  }
}
