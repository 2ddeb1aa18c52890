import { z } from "zod";
import { type Endpoint, httpUrl, login, tls } from "../../api/connection.ts";
import { atMostOne, byteSize, duration, hdfsPath, resourceName, together, withRules } from "../../api/fields.ts";
import { writtenFormats } from "../../api/format.ts";
import { kerberos } from "../kerberos/schema.ts";

export const hdfsConnection = withRules(
  z.strictObject({
    namenodes: z
      .array(httpUrl)
      .min(1)
      .max(8)
      .describe("The URL of each NameNode, of HttpFS or of a gateway; an active one is found."),
    user: z.string().min(1).max(256).optional().describe("The Hadoop user, on a cluster that takes one's word for it."),
    kerberos: kerberos.optional().describe("Logs in with Kerberos."),
    username: login.username.describe("The user for a gateway's basic authentication."),
    password: login.password,
    tls: tls.optional(),
  }),
  together("username", "password"),
  atMostOne("kerberos", "password"),
).describe("An HDFS cluster, reached through WebHDFS.");

export const hdfsOutput = z
  .strictObject({
    connection: resourceName.describe("The Connection: HDFS, S3 or Azure."),
    path: hdfsPath.describe("The folder that the files appear in."),
    format: withRules(
      z.strictObject({ jsonLines: writtenFormats.jsonLines, delimited: writtenFormats.delimited }),
      atMostOne("jsonLines", "delimited"),
    )
      .prefault({})
      .describe("JSON lines by default."),
    compression: z.enum(["none", "gzip"]).default("none").describe("The files' codec."),
    rollSize: byteSize.default("128Mi").describe("The size at which a file is completed."),
    rollInterval: duration.default("5m").describe("The age at which a file is completed."),
  })
  .describe("Files in HDFS or an object store.");

export type HdfsEndpoint = Endpoint<typeof hdfsConnection>;
export type HdfsOutputSpec = z.output<typeof hdfsOutput>;
