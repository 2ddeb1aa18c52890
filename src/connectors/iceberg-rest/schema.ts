import { z } from "zod";
import { type Endpoint, httpUrl, secretValue, tls } from "../../api/connection.ts";
import { atMostOne, withRules } from "../../api/fields.ts";

const oauth2 = z.strictObject({
  clientId: z.string().min(1).max(256).describe("The client's id."),
  clientSecret: secretValue.describe("The client's secret."),
  tokenUrl: httpUrl.optional().describe("The token endpoint. By default, the catalog's own `/v1/oauth/tokens`."),
  scope: z.string().min(1).max(1024).optional().describe("The scope to ask for. By default, `catalog`."),
});

export const icebergRestConnection = withRules(
  z.strictObject({
    url: httpUrl.describe("The catalog's URL, up to but without `/v1`."),
    warehouse: z.string().min(1).max(1024).optional().describe("The warehouse, in a catalog that has several."),
    prefix: z
      .string()
      .max(1024)
      .regex(/^[^\s?#\\]+$/, "must hold no space, ?, # or backslash")
      .optional()
      .describe("What follows `/v1/` in each path, for a catalog that does not say so itself."),
    token: secretValue.optional().describe("Sent as `Authorization: Bearer`."),
    oauth2: oauth2.optional().describe("Gets tokens with OAuth2's client credentials flow."),
    tls: tls.optional(),
  }),
  atMostOne("token", "oauth2"),
).describe("A catalog of Iceberg tables with the REST API.");

export type IcebergRestEndpoint = Endpoint<typeof icebergRestConnection>;
