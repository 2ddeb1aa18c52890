// Workload identity: a worker trades a token that Kubernetes gives its pod for a cloud's credentials. A Connection only asks
// for it. The namespace decides whose token it is, and the installation where it is sent.
import { readFile } from "node:fs/promises";
import { Fault, messageOf } from "../core/fault.ts";

/** No manifest can name another, such as the operator's, or that of some other application in the namespace. */
export const WORKER_ACCOUNT = "tributary-worker";

/** `field` is what tells a Connection's `workloadIdentity` to be this provider's. */
export const IDENTITY_PROVIDERS = {
  aws: { field: "roleArn", audience: "sts.amazonaws.com", tokenVariable: "AWS_WEB_IDENTITY_TOKEN_FILE" },
  azure: { field: "clientId", audience: "api://AzureADTokenExchange", tokenVariable: "AZURE_FEDERATED_TOKEN_FILE" },
};

export type IdentityProvider = keyof typeof IDENTITY_PROVIDERS;

/** The variables that say where tokens may go. The chart sets them on the operator, which hands them on to workers. */
export const IDENTITY_SETTINGS = [
  "AWS_ENDPOINT_URL_STS",
  "AZURE_AUTHORITY_HOST",
  "TRIBUTARY_AZURE_BLOB_HOSTS",
  "TRIBUTARY_TOKEN_SERVER_CA",
];

/** The providers whose tokens the Connections anywhere within a value ask for. */
export function identitiesIn(value: unknown): IdentityProvider[] {
  if (typeof value !== "object" || value === null) return [];
  const asked = Object((value as { workloadIdentity?: object }).workloadIdentity) as object;
  const own = (Object.keys(IDENTITY_PROVIDERS) as IdentityProvider[]).filter(
    (each) => IDENTITY_PROVIDERS[each].field in asked,
  );
  return [...new Set([...own, ...Object.values(value).flatMap(identitiesIn)])];
}

/** For a command on the user's own machine or CI job, from the file that the cloud's usual variable names. */
export async function tokenFromEnvironment(provider: IdentityProvider): Promise<string> {
  const { tokenVariable } = IDENTITY_PROVIDERS[provider];
  const unavailable = (problem: string): Fault =>
    new Fault(
      "environment",
      "IdentityUnavailable",
      `A Connection uses workload identity, but ${tokenVariable} ${problem}.`,
    );
  const file = process.env[tokenVariable];
  if (!file) throw unavailable("is not set. Set it to the token's file");
  const token = await readFile(file, "utf8").catch((error: unknown) => {
    throw unavailable(`names a file that cannot be read (${messageOf(error)})`);
  });
  return token.trim();
}
