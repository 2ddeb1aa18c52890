import { z } from "zod";
import { type Endpoint, httpUrl, secretValue, tls } from "../../api/connection.ts";
import { atMostOne, together, withRules } from "../../api/fields.ts";

export const s3Connection = withRules(
  z.strictObject({
    bucket: z
      .string()
      .max(255)
      .regex(/^[A-Za-z0-9][\w.-]+[A-Za-z0-9]$/, "must be a bucket's name, with no s3:// and no path")
      .describe("The bucket. A sync's `path` starts at its top, as `/`."),
    region: z
      .string()
      .max(40)
      .regex(/^[A-Za-z0-9]+(-[A-Za-z0-9]+)*$/, "must be a region such as us-east-1")
      .default("us-east-1")
      .describe("The bucket's region."),
    endpoint: httpUrl.optional().describe("The URL of a store other than AWS's own, without the bucket."),
    addressing: z
      .enum(["Path", "VirtualHosted"])
      .optional()
      .describe("Whether the bucket is in a URL's path or host name. By default `Path` if there is an `endpoint`."),
    accessKeyId: secretValue.optional().describe("The access key's id. With no credentials, requests are anonymous."),
    secretAccessKey: secretValue.optional().describe("The access key's secret."),
    sessionToken: secretValue.optional().describe("The session token of a temporary key."),
    workloadIdentity: z
      .strictObject({
        roleArn: z
          .string()
          .max(2048)
          .regex(/^arn:[!-~]+$/, "must be such as arn:aws:iam::123456789012:role/lake")
          .describe("The role to assume."),
      })
      .optional()
      .describe("Assumes a role with the token of the namespace's service account `tributary-worker`."),
    tls: tls.optional(),
  }),
  together("accessKeyId", "secretAccessKey"),
  atMostOne("accessKeyId", "workloadIdentity"),
  {
    rule: "!has(self.sessionToken) || has(self.accessKeyId)",
    holds: ({ sessionToken, accessKeyId }) => !sessionToken || accessKeyId !== undefined,
    message: "sessionToken needs accessKeyId and secretAccessKey",
  },
).describe("A bucket of S3, or of a store with its interface.");

export type S3Endpoint = Endpoint<typeof s3Connection>;
