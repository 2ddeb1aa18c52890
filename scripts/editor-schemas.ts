// JSON Schemas of the manifests, for editors and for kubeconform. Unlike a CRD's, they refuse unknown fields.
import { z } from "zod";
import { API_VERSION, VERSION } from "../src/api/resource.ts";

const $schema = "http://json-schema.org/draft-07/schema#";

/** As kubeconform looks it up. */
const fileOf = ({ kind }) => `${kind.toLowerCase()}_${VERSION}.json`;

function schemaOf({ kind, description, spec }) {
  const manifest = z.strictObject({
    apiVersion: z.literal(API_VERSION),
    kind: z.literal(kind),
    metadata: z.looseObject({ name: z.string() }),
    spec,
    status: z.looseObject({}).optional(),
  });
  const override = ({ jsonSchema }) => delete jsonSchema["x-kubernetes-validations"];
  return { title: kind, description, ...z.toJSONSchema(manifest, { target: "draft-7", io: "input", override }) };
}

/** One file for each kind, and one for files that mix them with each other and with Secrets. */
export function editorSchemas(kinds) {
  const where = (field, value, then) => ({
    if: { required: [field], properties: { [field]: { const: value } } },
    then,
  });
  const ours = {
    properties: { kind: { enum: kinds.map(({ kind }) => kind) } },
    allOf: kinds.map((each) => where("kind", each.kind, { $ref: fileOf(each) })),
  };
  return [
    ...kinds.map((kind) => [fileOf(kind), schemaOf(kind)]),
    ["tributary.json", { $schema, title: "Tributary", ...where("apiVersion", API_VERSION, ours) }],
  ];
}
