import { z } from "zod";
import { type Endpoint, httpUrl, secretValue, tls } from "../api/connection.ts";
import { atMostOne, exactlyOne, together, withRules } from "../api/fields.ts";

export const searchConnection = withRules(
  z.strictObject({
    url: httpUrl.optional().describe("The cluster's URL."),
    urls: z.array(httpUrl).min(1).max(32).optional().describe("Several URLs of one cluster, tried in turn."),
    username: z.string().min(1).max(256).optional().describe("The user for basic authentication."),
    password: secretValue.optional().describe("That user's password."),
    apiKey: secretValue.optional().describe("An API key, encoded or as `id:key`."),
    tls: tls.optional(),
    compression: z
      .enum(["None", "Gzip"])
      .optional()
      .describe("Gzip compresses large requests and asks for compressed replies, for a slow or metered link."),
  }),
  exactlyOne("url", "urls"),
  together("username", "password"),
  atMostOne("password", "apiKey"),
).describe("An Elasticsearch or OpenSearch cluster.");

export type SearchEndpoint = Endpoint<typeof searchConnection>;
