import { z } from "zod";
import { type ReadSecret, secretText } from "../api/connection.ts";
import { resourceName } from "../api/fields.ts";
import { API_VERSION, type Resource } from "../api/resource.ts";
import { tokenFromEnvironment } from "../api/workload-identity.ts";
import { KINDS } from "../kinds/registry.ts";
import { type Namespace, secretNotFound } from "../kinds/sync/references.ts";
import { type ManifestObject, readManifestFiles } from "./manifest-files.ts";

export type AnyResource = Resource<unknown, unknown>;

const metadata = z.looseObject({ name: resourceName, namespace: resourceName.optional() });
const envelope = z.strictObject({
  apiVersion: z.literal(API_VERSION),
  kind: z.enum(KINDS.map(({ kind }) => kind)),
  metadata,
  spec: z.unknown(),
  status: z.unknown().optional(),
});
const values = z.record(z.string(), z.string("must be text; put it in quotes")).default({});
const secret = z.object({ metadata, data: values, stringData: values });

function parsed<T>(schema: z.ZodType<T>, { file, content }: ManifestObject): T {
  const { data, error } = schema.safeParse(content);
  if (!error) return data;
  throw new Error(
    `${file}: ${error.issues.map(({ path, message }) => `${path.join(".") || "object"}: ${message}`).join("; ")}`,
  );
}

/** A misspelt group or kind must be an error. Other objects, such as a Namespace, are none of our business. */
function isMeantForUs({ content: { apiVersion, kind } }: ManifestObject): boolean {
  if (typeof apiVersion !== "string") return true;
  const own = KINDS.find((ours) => ours.kind === kind);
  return /tributary/i.test(apiVersion) || (own !== undefined && !(own.hasCommonName && apiVersion.includes(".")));
}

export const labelOf = ({ kind, metadata: { name, namespace } }: AnyResource): string =>
  `${kind}/${namespace === "default" ? "" : `${namespace}/`}${name}`;

/** The resources and Secrets of some files, standing in for a cluster. */
export class Manifests {
  readonly resources: AnyResource[];
  readonly #byLabel = new Map<string, AnyResource>();
  readonly #secrets = new Map<string, Buffer>();

  readonly #defaultNamespace: string;

  private constructor(objects: ManifestObject[], defaultNamespace: string) {
    this.#defaultNamespace = defaultNamespace;
    for (const object of objects) {
      if (object.content.apiVersion === "v1" && object.content.kind === "Secret") {
        this.#addSecret(parsed(secret, object));
      } else if (isMeantForUs(object)) this.#addResource(object);
    }
    this.resources = [...this.#byLabel.values()];
  }

  static async read(paths: string[], defaultNamespace = "default"): Promise<Manifests> {
    if (!resourceName.safeParse(defaultNamespace).success) {
      throw new Error(`"${defaultNamespace}" cannot name a namespace.`);
    }
    const manifests = new Manifests(await readManifestFiles(paths), defaultNamespace);
    if (manifests.resources.length === 0) throw new Error(`No Tributary resource is in ${paths.join(", ")}.`);
    return manifests;
  }

  namespace(namespace: string, installation: string): Namespace {
    const readSecret: ReadSecret = ({ name, key }) => {
      const value = this.#secrets.get(`${namespace}/${name}/${key}`);
      return value ? Promise.resolve(secretText(value)) : Promise.reject(secretNotFound(name, key));
    };
    readSecret.identityToken = tokenFromEnvironment;
    return {
      installation,
      isLocal: true,
      find: ({ kind }, name) =>
        this.#byLabel.get(labelOf({ apiVersion: API_VERSION, kind, metadata: { name, namespace }, spec: {} })),
      all: () => this.resources.filter(({ metadata }) => metadata.namespace === namespace),
      readSecret,
    };
  }

  #addResource(object: ManifestObject): void {
    const { apiVersion, kind, metadata: given, spec } = parsed(envelope, object);
    const { namespace = this.#defaultNamespace } = given;
    const resource = { apiVersion, kind, metadata: { ...given, namespace, generation: 1 }, spec };
    if (this.#byLabel.has(labelOf(resource))) {
      throw new Error(`${object.file}: ${labelOf(resource)} is declared twice.`);
    }
    this.#byLabel.set(labelOf(resource), resource);
  }

  #addSecret({
    metadata: { namespace = this.#defaultNamespace, name },
    data,
    stringData,
  }: z.output<typeof secret>): void {
    for (const [key, value] of Object.entries(data)) {
      this.#secrets.set(`${namespace}/${name}/${key}`, Buffer.from(value, "base64"));
    }
    for (const [key, value] of Object.entries(stringData)) {
      this.#secrets.set(`${namespace}/${name}/${key}`, Buffer.from(value));
    }
  }
}
