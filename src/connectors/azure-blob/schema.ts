import { z } from "zod";
import { type Endpoint, httpUrl, secretValue, tls } from "../../api/connection.ts";
import { atMostOne, withRules } from "../../api/fields.ts";

export const azureBlobConnection = withRules(
  z.strictObject({
    account: z
      .string()
      .regex(/^[a-z0-9]{3,24}$/, "must be a storage account's name: 3 to 24 lower-case letters and digits")
      .describe("The storage account."),
    container: z
      .string()
      .regex(/^[$a-z0-9][-a-z0-9]{2,62}$/, "must be a container's name, with no path")
      .describe(
        "The container, which Data Lake Storage calls a file system. A sync's `path` starts at its top, as `/`.",
      ),
    endpoint: httpUrl
      .optional()
      .describe("The URL of the account's Blob service. By default `https://ACCOUNT.blob.core.windows.net`."),
    accountKey: secretValue.optional().describe("A key of the account. With no credentials, requests are anonymous."),
    sasToken: secretValue.optional().describe("A shared access signature, as the query of its URL."),
    workloadIdentity: z
      .strictObject({
        tenantId: z
          .string()
          .regex(/^[A-Za-z0-9][-A-Za-z0-9.]{0,252}$/, "must be a tenant's id or domain")
          .describe("The Entra tenant."),
        clientId: z
          .string()
          .regex(/^[-A-Za-z0-9]{1,64}$/, "must be a client id")
          .describe("The application or managed identity."),
      })
      .optional()
      .describe("Signs in to Entra with the token of the namespace's service account `tributary-worker`."),
    tls: tls.optional(),
  }),
  atMostOne("accountKey", "sasToken", "workloadIdentity"),
).describe("A container of Azure Blob Storage or Data Lake Storage.");

export type AzureBlobEndpoint = Endpoint<typeof azureBlobConnection>;

export const serviceUrlOf = ({ account, endpoint }: AzureBlobEndpoint): URL =>
  new URL(endpoint ?? `https://${account}.blob.core.windows.net`);
