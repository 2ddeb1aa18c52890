import type { ReadSecret, SecretValue } from "../../api/connection.ts";
import { Fault } from "../../core/fault.ts";
import type { Timeouts } from "../../core/servers.ts";
import { safeCode } from "../objects/faults.ts";
import {
  type CredentialSource,
  type Grant,
  tokenRefused,
  tokenServerDown,
  WorkloadIdentity,
} from "../objects/identity.ts";
import { keptBriefly, type Transport } from "../objects/transport.ts";
import type { S3Endpoint } from "./schema.ts";
import { type SdkError, sdkSettings } from "./sdk.ts";

export interface AccessKey {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/** The token goes to the region's own STS, unless the installation names another. A Connection cannot. */
async function assumeRole(
  roleArn: string,
  region: string,
  token: string,
  transport: Transport,
): Promise<Grant<AccessKey>> {
  const { fromWebToken } = await import("@aws-sdk/credential-provider-web-identity");
  const clientConfig = { ...sdkSettings(transport), region, endpoint: process.env.AWS_ENDPOINT_URL_STS || undefined };
  const { expiration, ...credentials } = await transport.call(
    () => fromWebToken({ roleArn, webIdentityToken: token, roleSessionName: "tributary", clientConfig })(),
    (error) => {
      const { Code, name, $metadata } = error as SdkError;
      const status = $metadata?.httpStatusCode ?? 200;
      if (status < 400 || status >= 500 || status === 429) throw tokenServerDown(transport.subject, status);
      throw tokenRefused(transport.subject, safeCode(Code ?? name), "the role");
    },
  );
  return { credentials, expiresAt: expiration?.getTime() ?? 0 };
}

/** Undefined for a Connection with no credentials. */
export function keySourceOf(
  endpoint: S3Endpoint,
  readSecret: ReadSecret,
  timeouts: Timeouts,
): CredentialSource<AccessKey> | undefined {
  const { name, region, accessKeyId, secretAccessKey, sessionToken, workloadIdentity } = endpoint;
  if (workloadIdentity) {
    return new WorkloadIdentity({ name, provider: "aws" }, readSecret, timeouts, (token, transport) =>
      assumeRole(workloadIdentity.roleArn, region, token, transport),
    );
  }
  if (!accessKeyId || !secretAccessKey) return undefined;

  async function read({ secretKeyRef }: SecretValue): Promise<string> {
    const value = (await readSecret(secretKeyRef)).trim();
    if (/^[ -~]+$/.test(value)) return value;
    const problem = `Connection "${name}": the key "${secretKeyRef.key}" of Secret "${secretKeyRef.name}"`;
    throw new Fault("environment", "AuthenticationFailed", `${problem} must be one line of ASCII text.`);
  }
  return {
    credentials: keptBriefly(async () => ({
      accessKeyId: await read(accessKeyId),
      secretAccessKey: await read(secretAccessKey),
      sessionToken: sessionToken && (await read(sessionToken)),
    })),
  };
}
