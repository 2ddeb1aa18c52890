// Keeps the credentials that a token server gives for a workload's token.
import type { ReadSecret } from "../../api/connection.ts";
import { type IdentityProvider, WORKER_ACCOUNT } from "../../api/workload-identity.ts";
import { Fault } from "../../core/fault.ts";
import type { Timeouts } from "../../core/servers.ts";
import { Transport } from "./transport.ts";

const RETRY_RENEWAL_MS = 10_000;

export interface CredentialSource<Credentials> {
  /** Called for each request. */
  credentials(): Promise<Credentials>;
  /** Called when the store refuses them, since they may have been revoked. */
  forget?(): void;
}

export interface Grant<Credentials> {
  credentials: Credentials;
  /** In milliseconds since 1970. */
  expiresAt: number;
}

/** It trusts the system's authorities, or the installation's. A Connection's `tls.ca` could vouch for an impostor. */
function tokenServerTransport(name: string, timeouts: Timeouts): Transport {
  const ca = process.env.TRIBUTARY_TOKEN_SERVER_CA;
  const tls = ca ? { ca: { secretKeyRef: { name: "", key: "" } } } : undefined;
  return new Transport({ name, tls }, () => Promise.resolve(ca ?? ""), timeouts);
}

export class WorkloadIdentity<Credentials> implements CredentialSource<Credentials> {
  readonly #obtain: () => Promise<Grant<Credentials>>;
  #grant?: Grant<Credentials> & { renewAt: number };
  #renewal?: Promise<Credentials>;

  constructor(
    { name, provider }: { name: string; provider: IdentityProvider },
    { identityToken }: ReadSecret,
    timeouts: Timeouts,
    exchange: (token: string, transport: Transport) => Promise<Grant<Credentials>>,
  ) {
    this.#obtain = async () => {
      using transport = tokenServerTransport(name, timeouts);
      if (!identityToken) {
        const problem = `${transport.subject} uses workload identity, which only a sync's own pods have.`;
        throw new Fault(
          "environment",
          "IdentityUnavailable",
          `${problem} Run this with -f and a Connection that has a key.`,
        );
      }
      // Read anew each time, since the kubelet replaces it.
      return await exchange(await identityToken(provider), transport);
    };
  }

  /** Renews them halfway through their life, so that they outlast an outage of the token server. */
  async credentials(): Promise<Credentials> {
    if (this.#grant && Date.now() < this.#grant.renewAt) return this.#grant.credentials;
    return (this.#renewal ??= this.#renew().finally(() => (this.#renewal = undefined)));
  }

  forget(): void {
    this.#grant = undefined;
  }

  async #renew(): Promise<Credentials> {
    try {
      const grant = await this.#obtain();
      this.#grant = { ...grant, renewAt: (Date.now() + grant.expiresAt) / 2 };
    } catch (error) {
      if (!this.#grant || Date.now() > this.#grant.expiresAt - RETRY_RENEWAL_MS) throw error;
      this.#grant.renewAt = Date.now() + RETRY_RENEWAL_MS;
    }
    return this.#grant.credentials;
  }
}

/** `code` is the token server's name for the error. */
export function tokenRefused(subject: string, code: string, identity: string): Fault {
  const remedy = `Check that ${identity} trusts this cluster's issuer, and the namespace's service account ${WORKER_ACCOUNT}.`;
  return new Fault(
    "environment",
    "AuthenticationFailed",
    `${subject}: the token server refuses the workload's token (${code}). ${remedy}`,
  );
}

export function tokenServerDown(subject: string, status: number): Fault {
  return new Fault(
    "environment",
    "ServerUnavailable",
    `${subject}: the token server answers HTTP ${status}, and gives no credentials.`,
  );
}
