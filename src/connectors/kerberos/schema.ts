import { z } from "zod";
import { secretValue } from "../../api/connection.ts";
import { invalidSpec } from "../../core/fault.ts";

const kdcs = z
  .array(
    z
      .string()
      .max(300)
      .regex(/^(\[[0-9a-fA-F:.]+\]|[-\w.]+)(:[0-9]{1,5})?$/, "must be a host, or host:port"),
  )
  .min(1)
  .max(8)
  .describe("The realm's KDCs, tried in turn.");

const trustingRealm = z.strictObject({
  realm: z
    .string()
    .max(255)
    .regex(/^[-\w.]+$/, "must be a realm, as in HADOOP.EXAMPLE.COM")
    .describe("A realm that trusts the one before it."),
  kdcs,
});

export const kerberos = z.strictObject({
  principal: z
    .string()
    .max(256)
    .regex(/^[^@\s]+@[^@\s]+$/, "must include its realm, as in etl@EXAMPLE.COM")
    .describe("Whom to log in as."),
  keytab: secretValue.describe("That principal's keytab."),
  kdcs,
  servicePrincipal: z
    .string()
    .min(1)
    .max(256)
    .optional()
    .describe("The servers' principal. The default is `HTTP/_HOST` for HDFS, and `hive/_HOST` for a metastore."),
  trustPath: z
    .array(trustingRealm)
    .min(1)
    .max(8)
    .optional()
    .describe("If the servers are in another realm: the realms on the way there, in order, ending with theirs."),
});

export type KerberosSpec = z.output<typeof kerberos>;

export const realmOf = (principal: string): string => principal.slice(principal.lastIndexOf("@") + 1);

/** `field` is where the settings are in the manifest. */
export function checkKerberos(spec: KerberosSpec | undefined, field: string): void {
  if (!spec?.trustPath) return;
  const { principal, servicePrincipal = "", trustPath } = spec;
  const realms = [realmOf(principal), ...trustPath.map(({ realm }) => realm)];
  if (new Set(realms).size < realms.length) {
    throw invalidSpec(`${field}.trustPath`, "must name each realm once, and leave out the principal's own.");
  }
  if (servicePrincipal.includes("@") && realmOf(servicePrincipal) !== realms.at(-1)) {
    throw invalidSpec(
      `${field}.trustPath`,
      `must end with ${realmOf(servicePrincipal)}, the realm of servicePrincipal.`,
    );
  }
}
