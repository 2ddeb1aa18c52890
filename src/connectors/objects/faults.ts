// The faults that both stores have. None quotes a server's reply, which may echo a key or a signature.
import { excerpt, Fault } from "../../core/fault.ts";

/** What was asked of the store, for a message. */
export interface Operation {
  verb: "list" | "read" | "write" | "delete";
  key: string;
}

export interface Refusal extends Operation {
  status: number;
  /** The store's name for the error. It is empty if the reply had none. */
  code: string;
}

export const safeCode = (code: unknown): string => (typeof code === "string" && /^\w{1,64}$/.test(code) ? code : "");

export class StoreFaults {
  readonly #subject: string;
  readonly #field: string;

  /** `field` is where the Connection's settings are, such as `spec.s3`. */
  constructor(subject: string, field: string) {
    this.#subject = subject;
    this.#field = field;
  }

  missing(what: "bucket" | "container", name: string): Fault {
    return this.#fault("BucketNotFound", `there is no ${what} "${name}". Create it, or change ${this.#field}.${what}.`);
  }

  wrongRegion(bucket: string, given: string, actual = given): Fault {
    const where = actual === given ? `is not served here for ${given}` : `is in ${actual}, not ${given}`;
    return this.#fault(
      "WrongRegion",
      `the bucket "${bucket}" ${where}. Change ${this.#field}.region, or the endpoint.`,
    );
  }

  clockSkew(): Fault {
    const problem = "the store refuses requests because this machine's clock differs too much from its own.";
    return this.#fault("ClockSkew", `${problem} Set the clocks right.`);
  }

  archived({ key }: Operation): Fault {
    const remedy = "Restore it, or give a path that leaves it out.";
    return this.#fault("FileArchived", `/${excerpt(key)} is archived, and cannot be read. ${remedy}`);
  }

  credentials(code: string): Fault {
    const remedy = `Check them in ${this.#field} and its Secret, and that they have not expired.`;
    return this.#fault("AuthenticationFailed", `the store refuses the credentials (${code}). ${remedy}`);
  }

  /** For a reply that only its status explains. */
  byStatus({ verb, key, status, code }: Refusal, isAnonymous: boolean): Fault {
    const [action, cause] = [`${verb} /${excerpt(key)}`, code || `HTTP ${status}`];
    if (status === 429 || /^(SlowDown|ServerBusy)$/.test(code)) {
      return this.#fault("Throttled", "the store asks for fewer requests. The sync waits, and then goes on.");
    }
    if ((status >= 500 && status !== 501) || status === 408 || /^(RequestTimeout|InternalError)$/.test(code)) {
      return this.#fault("ServerUnavailable", `the store answers ${cause}. Check that it is up.`);
    }
    if (status === 401 && !isAnonymous) return this.credentials(cause);
    if (status === 401 || status === 403) {
      const remedy = isAnonymous ? `Give credentials in ${this.#field}, which has none.` : "Grant that.";
      return this.#fault(
        isAnonymous ? "AuthenticationFailed" : "AccessDenied",
        `may not ${action} (${cause}). ${remedy}`,
      );
    }
    if (code) return this.#fault("ServerRefused", `the store refuses to ${action} (${code}).`);
    return this.wrongServer(status);
  }

  #fault(reason: string, message: string): Fault {
    return new Fault("environment", reason, `${this.#subject}: ${message}`);
  }

  wrongServer(status: number): Fault {
    return this.#fault("WrongServer", `the server is no object store (HTTP ${status}). Check ${this.#field}.endpoint.`);
  }
}
