import { z } from "zod";
import type { ReadSecret } from "../../api/connection.ts";
import { Fault } from "../../core/fault.ts";
import { below, type Timeouts } from "../../core/servers.ts";
import { safeCode } from "../objects/faults.ts";
import {
  type CredentialSource,
  type Grant,
  tokenRefused,
  tokenServerDown,
  WorkloadIdentity,
} from "../objects/identity.ts";
import { keptBriefly, type Transport } from "../objects/transport.ts";
import type { AzureBlobEndpoint } from "./schema.ts";

/** At most one is set. */
export interface AzureCredentials {
  accountKey?: string;
  sas?: string;
  bearer?: string;
}

const granted = z.object({ access_token: z.string().regex(/^[!-~]+$/), expires_in: z.coerce.number() });
const refused = z.object({ error: z.string(), error_codes: z.array(z.number()).optional() });

/** OAuth's client credentials grant. The token goes to Entra, unless the installation names another authority. */
async function signIn(
  { tenantId, clientId }: NonNullable<AzureBlobEndpoint["workloadIdentity"]>,
  token: string,
  transport: Transport,
): Promise<Grant<AzureCredentials>> {
  const authority = new URL(process.env.AZURE_AUTHORITY_HOST || "https://login.microsoftonline.com");
  const form = new URLSearchParams({
    grant_type: "client_credentials",
    scope: "https://storage.azure.com/.default",
    client_id: clientId,
    client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
    client_assertion: token,
  });
  const response = await transport.send(below(authority, `/${tenantId}/oauth2/v2.0/token`, {}), {
    method: "POST",
    headers: { "content-type": "application/x-www-form-urlencoded" },
    body: form.toString(),
  });
  const { statusCode = 0 } = response;
  const text = (await transport.bytesOf(response)).toString();
  const reply = await Promise.try(() => JSON.parse(text) as unknown).catch(() => undefined);
  const grant = granted.safeParse(reply).data;
  if (grant) return { credentials: { bearer: grant.access_token }, expiresAt: Date.now() + grant.expires_in * 1000 };
  const refusal = statusCode < 429 ? refused.safeParse(reply).data : undefined;
  if (!refusal) throw tokenServerDown(transport.subject, statusCode);
  const code = refusal.error_codes?.[0] ? `AADSTS${refusal.error_codes[0]}` : safeCode(refusal.error);
  throw tokenRefused(transport.subject, code, "the identity's federated credential");
}

/** Undefined for a Connection with no credentials. */
export function credentialSourceOf(
  { name, accountKey, sasToken, workloadIdentity }: AzureBlobEndpoint,
  readSecret: ReadSecret,
  timeouts: Timeouts,
): CredentialSource<AzureCredentials> | undefined {
  if (workloadIdentity) {
    return new WorkloadIdentity({ name, provider: "azure" }, readSecret, timeouts, (token, transport) =>
      signIn(workloadIdentity, token, transport),
    );
  }
  const secret = accountKey ?? sasToken;
  if (!secret) return undefined;
  return {
    credentials: keptBriefly(async () => {
      const value = (await readSecret(secret.secretKeyRef)).trim();
      if (accountKey) return { accountKey: value };
      // The portal gives it with a `?`, or as a whole URL.
      const sas = new URLSearchParams(value.slice(value.indexOf("?") + 1));
      if (sas.has("sig")) return { sas: sas.toString() };
      const problem = `Connection "${name}": its sasToken has no sig parameter.`;
      throw new Fault("environment", "AuthenticationFailed", `${problem} The Secret must hold the whole signature.`);
    }),
  };
}
