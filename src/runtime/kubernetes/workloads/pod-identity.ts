// What a pod gets if one of its sync's Connections asks for workload identity.
import type { V1VolumeProjection } from "@kubernetes/client-node";
import { IDENTITY_PROVIDERS, IDENTITY_SETTINGS, type IdentityProvider } from "../../../api/workload-identity.ts";
import { tokenFile } from "../../pod-contract.ts";

const TOKEN_SECONDS = 3600;

export interface PodIdentity {
  /** The kubelet renews them. Kubernetes itself accepts none, since each is for a cloud's audience. */
  tokens: V1VolumeProjection[];
  env: { name: string; value: string }[];
}

export function podIdentity(providers: IdentityProvider[] = []): PodIdentity | undefined {
  if (providers.length === 0) return undefined;
  return {
    tokens: providers.map((provider) => ({
      serviceAccountToken: {
        path: tokenFile(provider),
        audience: IDENTITY_PROVIDERS[provider].audience,
        expirationSeconds: TOKEN_SECONDS,
      },
    })),
    env: IDENTITY_SETTINGS.map((name) => ({ name, value: process.env[name] ?? "" })).filter(({ value }) => value),
  };
}
