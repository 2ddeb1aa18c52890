import { z } from "zod";
import { GROUP, type Kind, VERSION } from "./resource.ts";

const SCALE = {
  specReplicasPath: ".spec.replicas",
  statusReplicasPath: ".status.replicas",
  labelSelectorPath: ".status.selector",
};

/** Deleting a CRD deletes every resource of its kind, so Helm, Argo CD and Flux are each told to leave it. */
const NEVER_PRUNED = {
  "helm.sh/resource-policy": "keep",
  "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
  "kustomize.toolkit.fluxcd.io/prune": "disabled",
};

/** Rewrites one node of zod's JSON Schema into the structural form that Kubernetes takes. */
function makeStructural({ jsonSchema: node }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  const extra = node.additionalProperties;
  const isOpen = typeof extra === "object" && Object.keys(extra).length === 0;
  if (isOpen) node["x-kubernetes-preserve-unknown-fields"] = true;
  if (isOpen || extra === false) delete node.additionalProperties;
  if (node.anyOf) node["x-kubernetes-int-or-string"] = true;
  delete node.anyOf;
  delete node.propertyNames;
  // The API server drops what is empty, and a GitOps tool would then find a difference for ever.
  if (Object.keys(node.properties ?? {}).length === 0) delete node.properties;
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
}

function openApi(schema: z.ZodType, description: string): object {
  return { description, ...z.toJSONSchema(schema, { target: "openapi-3.0", io: "input", override: makeStructural }) };
}

function readyColumn(name: string, field: string): object {
  return { name, type: "string", jsonPath: `.status.conditions[?(@.type=="Ready")].${field}` };
}

export function customResourceDefinition({
  kind,
  plural,
  shortNames,
  description,
  spec,
  status,
  columns,
  scalable,
}: Kind): object {
  const properties = {
    apiVersion: { type: "string" },
    kind: { type: "string" },
    metadata: { type: "object" },
    spec: openApi(spec, "The desired state."),
    // The default tells kstatus that a resource which the operator has not yet seen is not current.
    status: { ...openApi(status, "The observed state."), default: { observedGeneration: -1 } },
  };
  const version = {
    name: VERSION,
    served: true,
    storage: true,
    subresources: { status: {}, ...(scalable && { scale: SCALE }) },
    additionalPrinterColumns: [
      readyColumn("Ready", "status"),
      readyColumn("Reason", "reason"),
      ...columns,
      { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
      { ...readyColumn("Message", "message"), priority: 1 },
    ],
    schema: { openAPIV3Schema: { type: "object", description, required: ["spec"], properties } },
  };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${GROUP}`, annotations: NEVER_PRUNED },
    spec: {
      group: GROUP,
      scope: "Namespaced",
      names: { kind, plural, singular: kind.toLowerCase(), shortNames, categories: ["tributary"] },
      versions: [version],
    },
  };
}
