// A pod needs only two files to reach the API server. The library that reads kubeconfigs would cost it 60 MB.
import { readFileSync } from "node:fs";
import { Agent } from "node:https";
import { isIPv6 } from "node:net";
import { createSecureContext } from "node:tls";
import { SocketPool } from "../../core/http.ts";
import type { ApiServer } from "./kube.ts";

const FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";

/** Undefined outside a pod, and where a kubeconfig is named. */
export function serverOfPod(env = process.env): ApiServer | undefined {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = env;
  if (KUBECONFIG || !host) return undefined;
  const read = (file: string): string => readFileSync(`${env.TRIBUTARY_SERVICE_ACCOUNT_DIR ?? FOLDER}/${file}`, "utf8");
  const tls = { agent: new Agent(), secureContext: createSecureContext({ ca: read("ca.crt") }) };
  return {
    url: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    pool: new SocketPool(),
    authorize(options) {
      // The kubelet replaces the token before it expires.
      const headers = Object.assign({}, options.headers, { authorization: `Bearer ${read("token").trim()}` });
      Object.assign(options, tls, { headers });
    },
  };
}
