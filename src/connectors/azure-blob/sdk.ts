import {
  AnonymousCredential,
  ContainerClient,
  type IHttpClient,
  StorageSharedKeyCredential,
} from "@azure/storage-blob";
import { below } from "../../core/servers.ts";
import type { Transport } from "../objects/transport.ts";
import type { AzureCredentials } from "./credentials.ts";
import { type AzureBlobEndpoint, serviceUrlOf } from "./schema.ts";

/** A signature or a token is added here, last of all, so that no error of the SDK's can quote it. */
function httpClient(transport: Transport, { sas, bearer }: AzureCredentials): IHttpClient {
  const signed = (url: string): string => (sas ? `${url}${url.includes("?") ? "&" : "?"}${sas}` : url);
  return {
    async sendRequest(request) {
      const sent = request.headers.toJson();
      if (bearer) sent.authorization = `Bearer ${bearer}`;
      if (sent["x-ms-copy-source"]) sent["x-ms-copy-source"] = signed(sent["x-ms-copy-source"]);
      const body = request.body as Buffer | string | undefined;
      const reply = await transport.send(new URL(signed(request.url)), { method: request.method, headers: sent, body });

      const headers = request.headers.clone();
      for (const name of headers.headerNames()) headers.remove(name);
      for (const [name, value] of Object.entries(reply.headers)) headers.set(name, String(value));
      const { statusCode: status = 0 } = reply;
      if (request.streamResponseStatusCodes?.has(status)) {
        return { request, status, headers, readableStreamBody: reply };
      }
      return { request, status, headers, bodyAsText: (await transport.bytesOf(reply)).toString() };
    },
  };
}

export function containerClient(
  endpoint: AzureBlobEndpoint,
  credentials: AzureCredentials,
  transport: Transport,
): ContainerClient {
  const { accountKey } = credentials;
  return new ContainerClient(
    below(serviceUrlOf(endpoint), `/${endpoint.container}`, {}).href,
    accountKey === undefined ? new AnonymousCredential() : new StorageSharedKeyCredential(endpoint.account, accountKey),
    { httpClient: httpClient(transport, credentials), retryOptions: { maxTries: 1 } },
  );
}
