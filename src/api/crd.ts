import { z } from "zod";
import { GROUP, type Kind, VERSION } from "./resource.ts";

type Schema = z.core.JSONSchema.BaseSchema;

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
function makeStructural({ jsonSchema: node }: { jsonSchema: Schema }): void {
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

/** With every default that the product applies. */
export function openApi(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, { target: "openapi-3.0", io: "input", override: makeStructural });
}

/**
 * Server-side apply compares a list as a whole, so a default that the API server put into an item would be a difference
 * from git for ever. Such defaults are only described, and the operator applies them when it validates the spec.
 */
function withoutDefaultsInLists(schema: Schema, isInList = false): Schema {
  const { default: fallback, description = "", properties, items } = schema;
  const node = { ...schema };
  if (isInList && fallback !== undefined) {
    delete node.default;
    node.description = `${description} The default is ${JSON.stringify(fallback)}.`;
  }
  if (items) node.items = withoutDefaultsInLists(items as Schema, true);
  if (properties) {
    const fields = Object.entries(properties as Record<string, Schema>);
    node.properties = Object.fromEntries(
      fields.map(([name, field]) => [name, withoutDefaultsInLists(field, isInList)]),
    );
  }
  return node;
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
    spec: { description: "The desired state.", ...withoutDefaultsInLists(openApi(spec)) },
    // The default tells kstatus that a resource which the operator has not yet seen is not current.
    status: { description: "The observed state.", ...openApi(status), default: { observedGeneration: -1 } },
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
