// Says why a KDC gave no ticket, and what to do about it.
import type { KerberosError } from "./error.ts";
import { realmOf } from "./schema.ts";

/** Codes of the library's error table, by what they come to. */
const CODES = {
  unknownClient: [6],
  unknownServer: [7],
  forbiddenPath: [12, 28, 43],
  noCommonCipher: [14],
  locked: [1, 18],
  expiredKey: [23],
  wrongKey: [24, 31, 41, 44, 45, 181, 210],
  otherProof: [25],
  skew: [11, 32, 33, 37, 148],
  unstated: [60],
  wrongRealm: [68],
};
type Explanations = Partial<Record<keyof typeof CODES, string>>;

const ofLogin = (keyVersion: number): Explanations => ({
  unknownClient: "the KDC does not know the principal.",
  noCommonCipher: "the KDC accepts none of the keytab's AES keys.",
  locked: "the principal is disabled, locked or expired.",
  expiredKey: "the principal's key has expired.",
  wrongKey: `the keytab's key, of version ${keyVersion}, is not the principal's current one. Export it again.`,
  otherProof: "the KDC wants a proof that a keytab cannot give.",
  skew: "this machine's clock is too far from the KDC's.",
  wrongRealm: "the KDC does not serve the principal's realm.",
});

function ofTicket(wanted: string): Explanations {
  const kdc = `the KDC of ${realmOf(wanted)}`;
  const remedy = wanted.startsWith("krbtgt/")
    ? "There is no such trust. Check kerberos.trustPath."
    : "Use the server's full host name in its URL, or set kerberos.servicePrincipal, or kerberos.trustPath if it is in another realm.";
  return {
    unknownServer: `the KDC does not know ${wanted}. ${remedy}`,
    forbiddenPath: `${kdc} forbids a ticket for ${wanted}. Check its policy, and that its capaths allow kerberos.trustPath.`,
    noCommonCipher: `${kdc} has no AES key for ${wanted}.`,
    wrongKey: `${kdc} cannot read the ticket of the realm before it. The key of their trust, or its version, differs.`,
    // All that MIT's KDC says of a key version that it lacks.
    unstated: `${kdc} gives no ticket for ${wanted}, and no reason. If it trusts another realm, check that both have the same key and key version for that.`,
    skew: `the clock of ${kdc} is too far from this machine's.`,
  };
}

/** `wanted` is the principal that a ticket was asked for, or undefined for the login itself. */
export function explainRefusal(
  { code, message }: KerberosError,
  wanted: string | undefined,
  keyVersion: number,
): string {
  const known = Object.entries(wanted === undefined ? ofLogin(keyVersion) : ofTicket(wanted));
  const [, explanation] = known.find(([cause]) => CODES[cause as keyof typeof CODES].includes(code)) ?? [];
  return explanation ?? `the KDC gives no ticket${wanted === undefined ? "" : ` for ${wanted}`} (${message}).`;
}
