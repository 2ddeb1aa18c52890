import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Kube } from "../../src/runtime/kubernetes/kube.ts";
import { serverOfPod } from "../../src/runtime/kubernetes/service-account.ts";
import { write } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { scratchFolder } from "../support/scratch.ts";

const { kubernetes, elasticsearch } = readStack();
const { hostname, port } = new URL(kubernetes.url);

function inPod(ca) {
  const folder = scratchFolder();
  write(`${folder}/ca.crt`, ca);
  const env = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
  const kube = new Kube(serverOfPod({ ...env, TRIBUTARY_SERVICE_ACCOUNT_DIR: folder }));
  return (token, keepsConnection) => {
    write(`${folder}/token`, token);
    return kube.find("/api/v1/namespaces/default", { keepsConnection });
  };
}

test.each([false, true])("uses the latest token, and trusts only the pod's CA (kept connection: %s)", async (keeps) => {
  const readWith = inPod(readFileSync(kubernetes.ca));
  await expect(readWith("expired", keeps)).rejects.toThrow("Unauthorized");
  expect(await readWith(kubernetes.token, keeps)).toMatchObject({ kind: "Namespace" });

  await expect(inPod(elasticsearch.ca)(kubernetes.token, keeps)).rejects.toThrow("certificate");
});

test("leaves it to a kubeconfig that is named, and brackets an IPv6 address", () => {
  const folder = scratchFolder();
  write(`${folder}/ca.crt`, elasticsearch.ca);
  const env = { KUBERNETES_SERVICE_HOST: "::1", TRIBUTARY_SERVICE_ACCOUNT_DIR: folder };
  expect(serverOfPod(env).url).toBe("https://[::1]:443");
  expect([serverOfPod({ ...env, KUBECONFIG: "config" }), serverOfPod({})]).toEqual([undefined, undefined]);
});
