// OAuth2's client credentials flow.
import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { ReadSecret } from "../../api/connection.ts";
import { digest } from "../../core/digest.ts";
import { Fault } from "../../core/fault.ts";
import type { Timeouts } from "../../core/servers.ts";
import { WebClient } from "../web/client.ts";
import { parsedReply } from "./replies.ts";
import type { IcebergRestEndpoint } from "./schema.ts";

const UNSTATED_LIFE_SECONDS = 300;
const grant = z.object({ access_token: z.string().regex(/^[!-~]+$/), expires_in: z.coerce.number().optional() });

/** By a digest of all that was needed to get each. Identity providers limit how many tokens a client may ask for. */
const tokens = new LRUCache<string, string>({ max: 1000 });

/** `isRefused` passes over a token that was got earlier, which the catalog no longer takes. */
export async function accessToken(
  { name, url, tls, oauth2 }: IcebergRestEndpoint,
  { readSecret, timeouts, isRefused }: { readSecret: ReadSecret; timeouts: Timeouts; isRefused: boolean },
): Promise<string | undefined> {
  if (!oauth2) return undefined;
  const { clientId, clientSecret, scope = "catalog", tokenUrl = `${url.replace(/\/+$/, "")}/v1/oauth/tokens` } = oauth2;
  const secret = await readSecret(clientSecret.secretKeyRef);
  const form = { grant_type: "client_credentials", client_id: clientId, client_secret: secret, scope };
  const key = digest([tokenUrl, form, tls?.key && (await readSecret(tls.key.secretKeyRef))]);
  const known = isRefused ? undefined : tokens.get(key);
  if (known) return known;

  using client = new WebClient({ name, url: tokenUrl, tls }, readSecret, timeouts);
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  const reply = await client.request("", { method: "POST", headers, body: new URLSearchParams(form).toString() });
  if (reply.status === 400) {
    const problem = `${client.subject} is refused a token. Check oauth2.clientId, oauth2.scope and the Secret.`;
    throw new Fault("environment", "AuthenticationFailed", problem);
  }
  const { access_token: token, expires_in: life } = parsedReply(client, reply, grant, "an OAuth2 token endpoint");
  tokens.set(key, token, { ttl: Math.max(1, Math.floor((1000 * (life || UNSTATED_LIFE_SECONDS)) / 2)) });
  return token;
}
