// The Connection to an object store, from a URL and the variables that the store's own tools read.
import type { SecretValue } from "../../api/connection.ts";
import { openStore } from "../../kinds/sync/endpoints.ts";
import type { Draft } from "./draft.ts";
import { initFromStore } from "./files.ts";
import { type InitOptions, TIMEOUT_MS } from "./options.ts";

const ROLE = "lake";
const S3 = /^s3a?:\/\/([\w.-]+)(\/.*)?$/is;
const AZURE = /^(?:abfs|wasb)s?:\/\/([$\w-]+)@(\w+)\.(?:dfs|blob)\.([\w.-]+)(\/[^?]*)?$/is;

function fromVariable(draft: Draft, key: string, variable: string): SecretValue | undefined {
  const value = process.env[variable];
  return value ? draft.secret(ROLE, key, value) : undefined;
}

function s3Settings(draft: Draft, bucket: string): object {
  const { AWS_REGION, AWS_DEFAULT_REGION, AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL } = process.env;
  const accessKeyId = fromVariable(draft, "accessKeyId", "AWS_ACCESS_KEY_ID");
  if (!accessKeyId) draft.note("AWS_ACCESS_KEY_ID is not set, so the bucket is read anonymously.");
  return {
    bucket,
    region: [AWS_REGION, AWS_DEFAULT_REGION].find(Boolean) ?? "us-east-1",
    endpoint: [AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL].find(Boolean),
    accessKeyId,
    secretAccessKey: accessKeyId && draft.secret(ROLE, "secretAccessKey", process.env.AWS_SECRET_ACCESS_KEY),
    sessionToken: accessKeyId && fromVariable(draft, "sessionToken", "AWS_SESSION_TOKEN"),
  };
}

function azureSettings(draft: Draft, container: string, account: string, domain: string): object {
  const accountKey = fromVariable(draft, "accountKey", "AZURE_STORAGE_KEY");
  const inOtherCloud = domain === "core.windows.net" ? undefined : `https://${account}.blob.${domain}`;
  return {
    account,
    container,
    endpoint: [process.env.AZURE_STORAGE_SERVICE_ENDPOINT, inOtherCloud].find(Boolean),
    accountKey,
    sasToken: accountKey ? undefined : fromVariable(draft, "sasToken", "AZURE_STORAGE_SAS_TOKEN"),
  };
}

function storeNamedBy(url: string, draft: Draft): { type: string; settings: object; path?: string } {
  const [, bucket, key] = S3.exec(url) ?? [];
  if (bucket) return { type: "s3", settings: s3Settings(draft, bucket), path: key };
  const [, container, account = "", domain = "", path] = AZURE.exec(url) ?? [];
  if (container) return { type: "azureBlob", settings: azureSettings(draft, container, account, domain), path };
  const forms = "s3://bucket/path or abfss://container@account.dfs.core.windows.net/path";
  throw new Error(`--from takes ${forms}. Credentials come from the environment, and not from the URL.`);
}

export async function initFromBucket(draft: Draft, options: InitOptions, signal: AbortSignal): Promise<void> {
  const { type, settings, path = "/" } = storeNamedBy(options.from, draft);
  const endpoint = draft.addConnection(ROLE, type, { ...settings, tls: await draft.tls(ROLE, options.fromCa) });
  using store = await openStore({ type, endpoint }, draft.readSecret, { timeout: TIMEOUT_MS, signal });
  await initFromStore(draft, { store, connection: endpoint.name, path, signal }, options);
}
