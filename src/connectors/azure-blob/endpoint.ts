import { invalidSpec } from "../../core/fault.ts";
import { type AzureBlobEndpoint, serviceUrlOf } from "./schema.ts";

const AZURE_HOST = /\.blob\.(core\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)|storage\.azure\.net)$/;

/**
 * An Entra token opens every account that its identity may use, to whoever holds it. So it goes only to Azure, as the
 * system's authorities vouch for it, or to a host that the installation lists.
 */
export function checkEndpoint(endpoint: AzureBlobEndpoint): void {
  const { protocol, hostname } = serviceUrlOf(endpoint);
  if (/\.dfs\.core\./.test(hostname)) {
    throw invalidSpec("spec.azureBlob.endpoint", "must be the account's Blob service. Write .blob. in place of .dfs.");
  }
  if (!endpoint.workloadIdentity) return;
  const isListed = process.env.TRIBUTARY_AZURE_BLOB_HOSTS?.split(",").includes(hostname) === true;
  if (protocol === "https:" && (isListed || (AZURE_HOST.test(hostname) && !endpoint.tls?.ca))) return;
  throw invalidSpec(
    "spec.azureBlob.workloadIdentity",
    "its token goes only over https, to Azure's own hosts with no tls.ca, or to one in the installation's workloadIdentity.azureBlobHosts.",
  );
}
