import type { ConnectionType } from "../connector.ts";
import { overBucket } from "../objects/connection-type.ts";
import { azureBlobConnection, type AzureBlobEndpoint } from "./schema.ts";

const connection: ConnectionType<"azureBlob", AzureBlobEndpoint> = {
  name: "azureBlob",
  schema: azureBlobConnection,
  loadCheck: async () => (await import("./endpoint.ts")).checkEndpoint,
  ...overBucket<AzureBlobEndpoint>(async (...access) => new (await import("./container.ts")).Container(...access)),
};

export const azureBlob = { connection };
