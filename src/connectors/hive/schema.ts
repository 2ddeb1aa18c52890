import { z } from "zod";
import { type Endpoint, tls } from "../../api/connection.ts";
import { invalidSpec } from "../../core/fault.ts";
import { checkKerberos, kerberos } from "../kerberos/schema.ts";

const protection = z.enum(["authentication", "integrity", "privacy"]);

export const hiveConnection = z
  .strictObject({
    uris: z
      .array(
        z
          .string()
          .max(300)
          .regex(/^thrift:\/\/(\[[0-9a-fA-F:.]+\]|[-\w.]+)(:[0-9]{1,5})?\/?$/, "must be one thrift://host:port"),
      )
      .min(1)
      .max(8)
      .describe("As in `hive.metastore.uris`; tried in turn."),
    user: z
      .string()
      .min(1)
      .max(256)
      .optional()
      .describe("The Hadoop user that the metastore acts as, without `kerberos`. The default is `tributary`."),
    kerberos: kerberos.optional().describe("Logs in with Kerberos."),
    protection: protection
      .optional()
      .describe("With `kerberos`, the least `hadoop.rpc.protection` to accept. The strongest on offer is used."),
    tls: tls.optional().describe("Turns TLS on."),
  })
  .describe("A Hive metastore.");

export type HiveEndpoint = Endpoint<typeof hiveConnection>;
export type Protection = z.output<typeof protection>;

export function checkHive({ kerberos, protection }: HiveEndpoint): void {
  if (protection && !kerberos) throw invalidSpec("spec.hive.protection", "needs spec.hive.kerberos.");
  checkKerberos(kerberos, "spec.hive.kerberos");
}
