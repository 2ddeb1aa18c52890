import type { V1PodSpec, V1PodTemplateSpec, V1VolumeProjection } from "@kubernetes/client-node";
import type { SecretKeyRef } from "../../../api/connection.ts";
import { GROUP } from "../../../api/resource.ts";
import type { WorkerSpec } from "../../../api/sync.ts";
import { WORKER_ACCOUNT } from "../../../api/workload-identity.ts";
import { digest } from "../../../core/digest.ts";
import { type Assignment, ASSIGNMENT_FILE, secretFile, STATUS_PORT } from "../../pod-contract.ts";
import type { KubeObject } from "../kube.ts";
import { ownerReferences, workerMetadata } from "./ownership.ts";
import type { PodIdentity } from "./pod-identity.ts";
import { workerResources } from "./resources.ts";

const FOLDER = "/etc/tributary";
const ASSIGNMENT = `${GROUP}/assignment`;
const INPUTS = `${GROUP}/inputs`;
/** Other containers may be injected beside it, and Kubernetes lists their statuses by name. */
export const WORKER_CONTAINER = "worker";
/** V8 collects more often as it nears this, where the kernel would kill at the limit. The rest is for buffers. */
const NODE_OPTIONS = "--max-old-space-size-percentage=70";
/** A listener drains for up to 25 seconds, and then has 10 to write what it holds. */
const LISTENER_GRACE_SECONDS = 45;

export interface WorkerImage {
  name: string;
  pullPolicy: string;
  pullSecrets: string[];
}

export interface PodInputs {
  owner: KubeObject;
  installation: string;
  assignment: Assignment;
  secrets: SecretKeyRef[];
  identity?: PodIdentity;
  image: WorkerImage;
  worker?: WorkerSpec;
  port?: number;
  waitsForProgress?: boolean;
}

/** All that an object is built from. */
type Inputs = Pick<PodInputs, "owner" | "installation" | "port">;

function networking({ port, waitsForProgress }: PodInputs): object {
  const probe = (path: string): object => ({ httpGet: { path, port: "status" }, periodSeconds: 2, timeoutSeconds: 5 });
  return {
    ports: [{ name: "status", containerPort: STATUS_PORT }, ...(port ? [{ name: "ingest", containerPort: port }] : [])],
    // There is no liveness probe, since decoding one large block can keep a healthy worker from answering.
    startupProbe: { ...probe("/status"), initialDelaySeconds: 1, failureThreshold: 150 },
    ...(waitsForProgress && { readinessProbe: probe("/ready") }),
  };
}

/** Files rather than variables: the kubelet keeps a Secret's files current, and expands nothing in them. */
function mountedFiles({ secrets: references, identity }: PodInputs): V1VolumeProjection[] {
  const secrets = new Map(references.map((reference) => [secretFile(reference), reference]));
  return [
    {
      downwardAPI: {
        items: [{ path: ASSIGNMENT_FILE, fieldRef: { fieldPath: `metadata.annotations['${ASSIGNMENT}']` } }],
      },
    },
    ...secrets.entries().map(([path, { name, key }]) => ({ secret: { name, items: [{ key, path }] } })),
    ...(identity?.tokens ?? []),
  ];
}

/** Annotated with a digest of the inputs, which tells whether a live workload or pod is the wanted one. */
function stampedMetadata(inputs: Inputs): ReturnType<typeof workerMetadata> {
  const { labels, annotations } = workerMetadata(inputs.owner, inputs.installation);
  return { labels, annotations: { ...annotations, [INPUTS]: digest({ ...inputs, owner: inputs.owner.metadata.uid }) } };
}

export function hasSameInputs(first: KubeObject, second: KubeObject): boolean {
  return first.metadata.annotations?.[INPUTS] === second.metadata.annotations?.[INPUTS];
}

export function workloadMetadata(inputs: Inputs, name: string): KubeObject["metadata"] {
  return {
    name,
    namespace: inputs.owner.metadata.namespace,
    ownerReferences: ownerReferences(inputs.owner),
    ...stampedMetadata(inputs),
  };
}

export function workerPod(inputs: PodInputs, restartPolicy: string): V1PodTemplateSpec {
  const { assignment, image, worker, port, identity } = inputs;
  const { labels, annotations } = stampedMetadata(inputs);
  const { resources, ...placement } = worker ?? {};
  const spec = {
    ...placement,
    restartPolicy,
    ...(identity && { serviceAccountName: WORKER_ACCOUNT }),
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    imagePullSecrets: image.pullSecrets.map((name) => ({ name })),
    ...(port && { terminationGracePeriodSeconds: LISTENER_GRACE_SECONDS }),
    // The user is the image's, or on OpenShift one from the namespace's range. So any user may read the mounted files.
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    // No emptyDir, since `kubectl drain` and the cluster autoscaler refuse to evict a pod that has one.
    volumes: [{ name: "inputs", projected: { defaultMode: 0o444, sources: mountedFiles(inputs) } }],
    containers: [
      {
        name: WORKER_CONTAINER,
        image: image.name,
        imagePullPolicy: image.pullPolicy,
        command: ["tributary", "worker", `--folder=${FOLDER}`, "--address=$(POD_IP)"],
        env: [
          { name: "POD_IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } },
          { name: "NODE_OPTIONS", value: NODE_OPTIONS },
          ...(identity?.env ?? []),
        ],
        ...networking(inputs),
        volumeMounts: [{ name: "inputs", mountPath: FOLDER, readOnly: true }],
        resources: workerResources(resources),
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"] },
        },
      },
    ],
  };
  const hints = { "kubectl.kubernetes.io/default-container": WORKER_CONTAINER };
  return {
    metadata: { labels, annotations: { ...annotations, ...hints, [ASSIGNMENT]: JSON.stringify(assignment) } },
    spec: spec as V1PodSpec,
  };
}
