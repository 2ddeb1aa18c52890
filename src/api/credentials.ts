import { X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { Fault, messageOf } from "../core/fault.ts";
import { memoized } from "../core/memoized.ts";
import type { TlsMaterial } from "../core/servers.ts";
import type { ReadSecret, SecretValue, TlsSpec } from "./connection.ts";

function checkPem(fields: string, parse: () => unknown): void {
  try {
    parse();
  } catch (error) {
    const cause = (error as { reason?: string }).reason ?? messageOf(error);
    throw new Fault(
      "environment",
      "TLSFailed",
      `Cannot use ${fields} (${cause}). The Secret must hold unencrypted PEM.`,
    );
  }
}

/** Parsing a certificate costs more than a request, and Secrets are read again each second. */
const checkCa = memoized((ca: string) => checkPem("tls.ca", () => new X509Certificate(ca)), 1000);

export async function readTls(spec: TlsSpec | undefined, readSecret: ReadSecret): Promise<TlsMaterial> {
  const read = async (value?: SecretValue): Promise<string | undefined> => value && readSecret(value.secretKeyRef);
  const [ca, cert, key] = await Promise.all([spec?.ca, spec?.cert, spec?.key].map(read));
  if (ca !== undefined) checkCa(ca);
  if (cert !== undefined) checkPem("tls.cert with tls.key", () => createSecureContext({ cert, key }));
  return { ca, cert, key };
}

export async function basicAuthorization(
  { username = "", password }: { username?: string; password?: SecretValue },
  readSecret: ReadSecret,
): Promise<Record<string, string>> {
  if (!password) return {};
  return {
    authorization: `Basic ${Buffer.from(`${username}:${await readSecret(password.secretKeyRef)}`).toString("base64")}`,
  };
}
