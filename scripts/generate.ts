// Writes the files that are derived from the schemas and the chart. With --check, fails if any is stale instead.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { customResourceDefinition, openApi } from "../src/api/crd.ts";
import { KINDS } from "../src/kinds/registry.ts";
import { renderChart } from "../test/stack/chart.ts";
import { editorSchemas } from "./editor-schemas.ts";

const NOTICE = "Generated from src/api by `make generate`.";

const asYaml = (object) => stringify(object, { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 });

function typeOf(schema) {
  if (schema.enum) return schema.enum.join(", ");
  if (schema.type === "array") return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `map of ${typeOf(schema.additionalProperties)}`;
  if (schema.properties?.secretKeyRef) return "`secretKeyRef: {name, key}`";
  return schema.type ?? "quantity";
}

function* fieldRows(schema, prefix) {
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    const isScalarDefault = field.default !== undefined && !/^(\{\}|\[\])$/.test(JSON.stringify(field.default));
    const fallback = isScalarDefault
      ? `\`${JSON.stringify(field.default)}\``
      : schema.required?.includes(name) && prefix.startsWith("spec")
        ? "required"
        : "";
    const cells = [`\`${prefix}.${name}\``, typeOf(field), fallback, field.description];
    yield `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
    if (!field.properties?.secretKeyRef) {
      yield* fieldRows(field.items ?? field, `${prefix}.${name}${field.items ? "[]" : ""}`);
    }
  }
}

function referenceSection({ kind, spec, status }) {
  const rows = [...fieldRows(openApi(spec), "spec"), ...fieldRows(openApi(status), "status")];
  return `## ${kind}\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n${rows.join("\n")}\n`;
}

const definitions = KINDS.map(customResourceDefinition);
const files = new Map([
  ["docs/reference/fields.md", `# Every field\n\n${NOTICE}\n\n${KINDS.map(referenceSection).join("\n")}`],
]);
for (const definition of definitions) {
  const text = `# ${NOTICE}\n${asYaml(definition)}`;
  // Helm reads no file outside the chart.
  for (const folder of ["crds", "charts/tributary/definitions"]) {
    files.set(`${folder}/${definition.metadata.name}.yaml`, text);
  }
}

for (const [name, schema] of editorSchemas(KINDS)) files.set(`schemas/${name}`, `${JSON.stringify(schema, null, 1)}\n`);

const crdKustomization = {
  apiVersion: "kustomize.config.k8s.io/v1beta1",
  kind: "Kustomization",
  resources: definitions.map(({ metadata }) => `${metadata.name}.yaml`),
};
// With no extension, so that `kubectl apply -f crds` passes it over.
files.set("crds/Kustomization", `# ${NOTICE}\n${asYaml(crdKustomization)}`);

// Sorted and written afresh, since versions of Helm differ in their order and spacing.
const base = (await renderChart()).map((object) => `---\n${asYaml(object)}`).sort();
files.set("kustomize/base/operator.yaml", `# Generated from charts/tributary by \`make generate\`.\n${base.join("")}`);

for (const [name, text] of files) {
  const path = join(import.meta.dirname, "..", name);
  if (!process.argv.includes("--check")) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } else if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    console.error(`${name} is stale. Run \`make generate\`.`);
    process.exitCode = 1;
  }
}
