// One Connection's tickets. They are ours to keep, so no other Connection, and no cache of the machine's, has a part in them.
import type { ReadSecret } from "../../api/connection.ts";
import { at } from "../../core/collections.ts";
import { excerpt, Fault } from "../../core/fault.ts";
import type { Timeouts } from "../../core/servers.ts";
import { KerberosError } from "./error.ts";
import { Remote } from "./helper.ts";
import { Kdcs } from "./kdc.ts";
import { type KeytabEntry, readKeytab } from "./keytab.ts";
import type { SecurityContext, Use } from "./native/security-context.ts";
import type { Ticket } from "./native/tickets.ts";
import { explainRefusal } from "./refusals.ts";
import { checkKerberos, type KerberosSpec, realmOf } from "./schema.ts";

/** The share of a ticket's life after which another is fetched. */
const RENEW_AFTER = 0.75;
/** The lengths of the keys of aes128-cts and aes256-cts, with SHA-1 and then with SHA-2, by encryption type. */
const AES_KEY_BYTES = new Map([
  [17, 16],
  [18, 32],
  [19, 16],
  [20, 32],
]);
const DEFAULT_SERVICE = { http: "HTTP/_HOST", sasl: "hive/_HOST" };

export class KerberosLogin {
  readonly #subject: string;
  readonly #spec: KerberosSpec;
  readonly #readSecret: ReadSecret;
  readonly #timeouts: Timeouts;
  /** From the principal's realm to the servers'. */
  readonly #realms: Map<string, Kdcs>;
  readonly #tickets = new Map<string, Promise<Ticket & { renewAt: number }>>();

  constructor(subject: string, spec: KerberosSpec, readSecret: ReadSecret, timeouts: Timeouts) {
    checkKerberos(spec, "kerberos");
    const path = [{ realm: realmOf(spec.principal), kdcs: spec.kdcs }, ...(spec.trustPath ?? [])];
    this.#subject = subject;
    this.#spec = spec;
    this.#readSecret = readSecret;
    this.#timeouts = timeouts;
    this.#realms = new Map(path.map(({ realm, kdcs }) => [realm, new Kdcs(subject, kdcs, timeouts)]));
  }

  /** The Authorization header for one request to a host. */
  async authorizationFor(host: string): Promise<string> {
    using context = await this.contextFor(host, "http");
    const { token } = await context.call("step", Buffer.alloc(0));
    return `Negotiate ${token.toString("base64")}`;
  }

  async contextFor(host: string, use: Use): Promise<Remote<SecurityContext>> {
    const ticket = await this.#ticketFor(this.#serviceAt(host, use));
    return Remote.create(this.#subject, this.#timeouts, "SecurityContext", ticket, use);
  }

  /** For a server that does not accept its ticket. The next request gets a new one, since the service's key may have changed. */
  refusedBy(host: string, use: Use, said: string): Fault {
    this.#tickets.clear();
    const problem = `${host} refuses the ticket for ${this.#serviceAt(host, use)} (${excerpt(said)}).`;
    const remedy =
      "Check kerberos.servicePrincipal, the server's clock, and that its keytab has the current key version.";
    return this.#refused(`${problem} ${remedy}`);
  }

  #serviceAt(host: string, use: Use): string {
    const { principal, servicePrincipal = DEFAULT_SERVICE[use], trustPath } = this.#spec;
    const name = servicePrincipal.replace("_HOST", host.toLowerCase()).replace(/@.*/s, "");
    return `${name}@${trustPath?.at(-1)?.realm ?? realmOf(principal)}`;
  }

  async #ticketFor(service: string): Promise<Ticket> {
    const kept = this.#tickets.get(service);
    const held = await kept?.catch(() => undefined);
    if (held && Date.now() < held.renewAt) return held;
    // Requests that waited for the same ticket share the next one too.
    const latest = this.#tickets.get(service);
    const fetching = latest && latest !== kept ? latest : this.#fetchTicket(service);
    this.#tickets.set(service, fetching);
    return fetching;
  }

  async #fetchTicket(server: string): Promise<Ticket & { renewAt: number }> {
    const [keys, askedAt, realms] = [await this.#readKeys(), Date.now(), [...this.#realms.keys()]];
    const trusts = realms.slice(1).map((next, index) => `krbtgt/${next}@${at(realms, index)}`);
    const order = { client: this.#spec.principal, keys, trusts, server };
    using exchange = await Remote.create(this.#subject, this.#timeouts, "TicketExchange", order);
    let wanted: string | undefined;
    try {
      let step = await exchange.call("next", Buffer.alloc(0));
      while (!step.done) {
        ({ wanted } = step.value);
        step = await exchange.call("next", await this.#kdcsOf(step.value.realm).ask(step.value.message));
      }
      // The KDC's clock may differ from ours by minutes, either way.
      const { auth, end } = step.value.times;
      return { ...step.value, renewAt: askedAt + RENEW_AFTER * Math.min(1000 * (end - auth), 1000 * end - askedAt) };
    } catch (error) {
      if (!(error instanceof KerberosError)) throw error;
      throw this.#refused(explainRefusal(error, wanted, at(keys, 0).version));
    }
  }

  #kdcsOf(realm: string): Kdcs {
    const kdcs = this.#realms.get(realm);
    if (kdcs) return kdcs;
    throw this.#refused(`a KDC refers to the realm ${excerpt(realm)}. Add it to kerberos.trustPath.`);
  }

  /** Read for each ticket, so that a new keytab needs no restart. */
  async #readKeys(): Promise<KeytabEntry[]> {
    const { principal, keytab } = this.#spec;
    const bytes = Buffer.from(await this.#readSecret(keytab.secretKeyRef), "base64");
    const entries = await Promise.try(readKeytab, bytes).catch(() =>
      Promise.reject(this.#refused("the Secret does not hold a keytab.")),
    );
    const usable = entries
      .filter((entry) => entry.principal === principal && AES_KEY_BYTES.get(entry.type) === entry.bytes.length)
      .sort((first, second) => first.version - second.version);
    const newest = usable.filter(({ version }) => version === usable.at(-1)?.version);
    if (newest.length > 0) return [...new Map(newest.map((entry) => [entry.type, entry])).values()];
    const held = [...new Set(entries.map((entry) => entry.principal))].join(", ");
    throw this.#refused(`the keytab has no aes256-cts or aes128-cts key for it. It has keys for: ${excerpt(held)}.`);
  }

  #refused(problem: string): Fault {
    const message = `${this.#subject} cannot log in as ${this.#spec.principal}: ${problem}`;
    return new Fault("environment", "AuthenticationFailed", message);
  }
}
