import { KubeConfig } from "@kubernetes/client-node";
import type { ApiServer } from "./kube.ts";

/** The API server that `kubectl` would use. */
export function serverInKubeconfig(context?: string): ApiServer & { namespace: string } {
  const config = new KubeConfig();
  config.loadFromDefault();
  if (context !== undefined) {
    if (!config.getContextObject(context)) throw new Error(`The kubeconfig has no context "${context}".`);
    config.setCurrentContext(context);
  }
  return {
    url: config.getCurrentCluster()?.server ?? "",
    namespace: config.getContextObject(config.getCurrentContext())?.namespace ?? "default",
    authorize: (options) => config.applyToHTTPSOptions(options),
  };
}
