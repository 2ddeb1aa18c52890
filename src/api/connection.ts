// What Connections of every type share.
import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { resourceName, together, withRules } from "./fields.ts";
import type { IdentityProvider } from "./workload-identity.ts";

export const secretValue = z.strictObject({
  secretKeyRef: z
    .strictObject({
      name: resourceName.describe("The Secret's name."),
      key: z
        .string()
        .max(253)
        .regex(/^\.?[-\w][-\w.]*$/)
        .describe("The key within it."),
    })
    .describe("A key of a Secret in this Connection's namespace."),
});

export const httpUrl = z
  .string()
  .max(2048)
  .regex(/^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$/, "must be an http:// or https:// URL with no user, password or query");

export const tls = withRules(
  z.strictObject({
    ca: secretValue.optional().describe("PEM certificates to trust, in place of the system's."),
    cert: secretValue.optional().describe("The client certificate, in PEM."),
    key: secretValue.optional().describe("The client certificate's private key, in PEM."),
  }),
  together("cert", "key"),
).describe("Certificates for TLS.");

export const login = {
  username: z.string().min(1).max(256).optional().describe("The user to log in as."),
  password: secretValue.optional().describe("That user's password."),
};

export type SecretValue = z.output<typeof secretValue>;
export type SecretKeyRef = SecretValue["secretKeyRef"];
export type TlsSpec = z.output<typeof tls>;

/** A Connection's settings, with its name for use in messages. */
export type Endpoint<Schema extends z.ZodType = z.ZodType<object>> = z.output<Schema> & { name: string };

export interface ReadSecret {
  (reference: SecretKeyRef): Promise<string>;
  /**
   * Gives the token for a Connection's `workloadIdentity`. Only a process that works for one user has it: a worker, or a
   * command. The operator works for every namespace, and so has no identity to lend.
   */
  identityToken?: (provider: IdentityProvider) => Promise<string>;
}

/** Every Secret key named anywhere within a value. */
export function secretsIn(value: unknown): SecretKeyRef[] {
  if (typeof value !== "object" || value === null) return [];
  const reference = secretValue.safeParse(value);
  return reference.success ? [reference.data.secretKeyRef] : Object.values(value).flatMap(secretsIn);
}

/** `echo` and editors end a value with a newline that is no part of the password. A binary value is given as base64. */
export function secretText(bytes: Buffer): string {
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString().replace(/\r?\n$/, "") : bytes.toString("base64");
}
