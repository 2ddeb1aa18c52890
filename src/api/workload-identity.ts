// Workload identity: a worker trades a token that Kubernetes gives its pod for a cloud's credentials. A Connection only asks
// for it. The installation decides where the token goes, and the namespace whose token it is.

export const IDENTITY_PROVIDERS = {
  aws: { connectionType: "s3", audience: "sts.amazonaws.com", tokenVariable: "AWS_WEB_IDENTITY_TOKEN_FILE" },
  azure: {
    connectionType: "azureBlob",
    audience: "api://AzureADTokenExchange",
    tokenVariable: "AZURE_FEDERATED_TOKEN_FILE",
  },
} as const;

export type IdentityProvider = keyof typeof IDENTITY_PROVIDERS;
