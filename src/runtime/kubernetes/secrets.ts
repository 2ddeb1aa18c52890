import type { V1Secret } from "@kubernetes/client-node";
import { type ReadSecret, secretText } from "../../api/connection.ts";
import { secretNotFound } from "../../kinds/sync/references.ts";
import { type Kube, pathOf } from "./kube.ts";

const SECRETS = { apiVersion: "v1", plural: "secrets" };

/** Secrets that were fetched lately. The operator may not watch them, and a sync is looked at every few seconds. */
export class Secrets {
  readonly #kube: Kube;
  readonly #keepFor: number;
  readonly #fetched = new Map<string, { at: number; data: Promise<Map<string, string>> }>();

  constructor(kube: Kube, keepFor: number) {
    this.#kube = kube;
    this.#keepFor = keepFor;
  }

  /** Gives values that were fetched no earlier than `since`, on the clock of `performance.now`. */
  reader(namespace: string, since: number): ReadSecret {
    return async ({ name, key }) => {
      const path = pathOf(SECRETS, { namespace, name });
      const known = this.#fetched.get(path);
      const value = (await (known && known.at >= since ? known.data : this.#fetch(path))).get(key);
      if (value === undefined) throw secretNotFound(name, key);
      return secretText(Buffer.from(value, "base64"));
    };
  }

  #fetch(path: string): Promise<Map<string, string>> {
    const at = performance.now();
    const data = this.#kube
      .find<V1Secret>(path, { keepsConnection: true })
      .then((secret) => new Map(Object.entries(secret?.data ?? {})));
    this.#fetched.set(path, { at, data });
    const forget = (): void => {
      if (this.#fetched.get(path)?.at === at) this.#fetched.delete(path);
    };
    data.then(() => setTimeout(forget, this.#keepFor).unref(), forget);
    return data;
  }
}
