// A name such as `search` means another Service in each namespace, and the operator connects on behalf of them all.
import { AsyncLocalStorage } from "node:async_hooks";
import dns from "node:dns";
import { isIP, type LookupFunction } from "node:net";

interface SearchPath {
  domains: string[];
  /** A name with fewer dots than this is tried in the domains first. */
  ndots: number;
}

/** Resolves in the process's own namespace, whichever pass is under way. */
export const ownLookup = dns.lookup as LookupFunction;

/** A pod's list begins `NAMESPACE.svc.DOMAIN svc.DOMAIN`. Gives undefined for the file of a machine outside a cluster. */
function searchPathIn(resolvConf: string, namespace: string): SearchPath | undefined {
  const last = (pattern: RegExp): string | undefined => [...resolvConf.matchAll(pattern)].at(-1)?.[1];
  const own = (last(/^search[ \t](.*)/gm)?.match(/\S+/g) ?? []).map((domain) => domain.replace(/\.$/, ""));
  const services = own.find((domain) => domain.startsWith("svc."));
  if (!services) return undefined;
  const isOfNamespace = (domain: string): boolean => domain.replace(/^[^.]+\./, "") === services;
  return {
    domains: own.map((domain) => (isOfNamespace(domain) ? `${namespace}.${services}` : domain)),
    ndots: Number(last(/^options[ \t].*\bndots:(\d+)/gm) ?? 1),
  };
}

/** In the order of resolv.conf(5). Each ends in a dot, which keeps the system from adding the operator's own domains. */
function fullNames(name: string, { domains, ndots }: SearchPath): string[] {
  const searched = domains.filter(Boolean).map((domain) => `${name}.${domain}.`);
  return name.split(".").length > ndots ? [`${name}.`, ...searched] : [...searched, `${name}.`];
}

/**
 * Replaces `dns.lookup`, which every socket of the process calls, so no connector or driver has to pass a namespace
 * along. Only the address changes: TLS, Host headers and Kerberos see the name as it was written.
 */
export class NamespaceDns implements Disposable {
  readonly #namespace = new AsyncLocalStorage<string>();
  readonly #resolvConf: string;
  readonly #system = dns.lookup as LookupFunction;

  /** Takes the text of the operator's own /etc/resolv.conf. */
  constructor(resolvConf: string) {
    this.#resolvConf = resolvConf;
    Object.assign(dns, { lookup: this.#lookup });
  }

  /** Whatever `work` connects to, now or later, is resolved as a pod of the namespace would resolve it. */
  within<Result>(namespace: string, work: () => Result): Result {
    return this.#namespace.run(namespace, work);
  }

  readonly #lookup: LookupFunction = (name, options, callback) => {
    const namespace = this.#namespace.getStore();
    const isComplete = name === "localhost" || name.endsWith(".") || isIP(name) !== 0;
    const path = namespace === undefined || isComplete ? undefined : searchPathIn(this.#resolvConf, namespace);
    if (!path) return this.#system(name, options, callback);

    const tryEach = ([first, ...rest]: string[], code = "ENOTFOUND"): void => {
      if (first === undefined) {
        const message = `${code}: "${name}" does not resolve in namespace "${namespace ?? ""}"`;
        return callback(Object.assign(new Error(message), { code }), []);
      }
      this.#system(first, options, (error, ...found) => {
        if (error) tryEach(rest, error.code === "ENOTFOUND" ? code : error.code);
        else callback(null, ...found);
      });
    };
    tryEach(fullNames(name, path));
  };

  [Symbol.dispose](): void {
    Object.assign(dns, { lookup: this.#system });
  }
}
