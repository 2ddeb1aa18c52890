// A mutating admission webhook, which is how a service mesh adds its sidecar and OpenShift picks a pod's user.
import { once } from "node:events";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { makeCertificates } from "../stack/certificates.ts";
import { apply } from "../stack/chart.ts";
import { kubectl } from "../stack/kubernetes.ts";
import { api } from "../support/cluster.ts";
import { uniqueName } from "../support/manifests.ts";
import { SANDBOX_IMAGE } from "./images.ts";

/** A container that sleeps until it is stopped, and meets the restricted Pod Security standard. */
export const idleContainer = (name) => ({
  name,
  image: SANDBOX_IMAGE,
  command: ["sh", "-c", "trap exit TERM; sleep infinity & wait"],
  securityContext: {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  },
});

export const idlePod = (name) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name },
  spec: { containers: [idleContainer("idle")], automountServiceAccountToken: false },
});

/** For the length of a test, `change` edits the spec of each new pod in the namespaces. It refuses one by throwing. */
export async function mutatePods(namespaces, change) {
  const [name, { ca, server: certificate }] = [uniqueName(), makeCertificates()];
  let isInForce = false;
  function answer({ dryRun, object: { spec } }) {
    if (dryRun) return ((isInForce = true), { allowed: true });
    try {
      change(spec);
    } catch (error) {
      return { allowed: false, status: { message: error.message } };
    }
    const patch = Buffer.from(JSON.stringify([{ op: "replace", path: "/spec", value: spec }])).toString("base64");
    return { allowed: true, patchType: "JSONPatch", patch };
  }
  const server = createServer(certificate, async (incoming, outgoing) => {
    const { request, ...review } = await json(incoming);
    outgoing.setHeader("content-type", "application/json");
    outgoing.end(JSON.stringify({ ...review, response: { uid: request.uid, ...answer(request) } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const webhook = {
    name: "pods.tests.tributary.dev",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(ca) },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
    namespaceSelector: {
      matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values: namespaces }],
    },
  };
  const kind = "MutatingWebhookConfiguration";
  await apply([{ apiVersion: "admissionregistration.k8s.io/v1", kind, metadata: { name }, webhooks: [webhook] }]);
  onTestFinished(() => kubectl(["delete", kind, name]).finally(() => server.close().closeAllConnections()));
  // The API server takes a moment to notice it.
  const tryPod = () => api("POST", `/api/v1/namespaces/${namespaces[0]}/pods?dryRun=All`, idlePod(name));
  await expect.poll(() => tryPod().then(() => isInForce)).toBe(true);
}
