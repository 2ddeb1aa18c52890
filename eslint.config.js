import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import { readdirSync } from "node:fs";
import typescript from "typescript-eslint";

// A folder imports only from the folders after it.
const LAYERS = [
  "cli",
  "runtime",
  "kinds",
  "state",
  "tables",
  "connectors",
  "files",
  "elasticsearch",
  "engine",
  "formats",
  "transforms",
  "api",
  "core",
];

const KINDS = readdirSync(new URL("src/kinds", import.meta.url)).filter(
  (name) => !name.endsWith(".ts") && name !== "sync",
);
/** Syncs refer to Connections and EsIndexes, `mode: Replace` swaps an EsIndex's alias, and a sync tends its lean load. */
const PUBLIC_FILES = "connection/schema|es-index/schema|es-index/replacement|es-index/lean-loads";

function forbidden(layer) {
  const above = LAYERS.slice(0, LAYERS.indexOf(layer)).map((name) => ({
    regex: `^(\\.\\./)+${name}/`,
    message: `${layer}/ is below ${name}/.`,
  }));
  const kubernetes = { regex: "^@kubernetes/", message: "Only the runtime talks to Kubernetes." };
  return layer === "runtime" ? above : [...above, kubernetes];
}

const importRule = (folder, patterns) => ({
  files: [`src/${folder}/**`],
  rules: { "no-restricted-imports": ["error", { patterns }] },
});

function kindRule(folder) {
  const others = KINDS.filter((kind) => kind !== folder).join("|");
  const insides = {
    regex: `^(\\.\\./)+(?!${PUBLIC_FILES})(${others})/`,
    message: "A kind imports no other kind's insides.",
  };
  return importRule(`kinds/${folder}`, [...forbidden("kinds"), insides]);
}

const branchOnKind = {
  selector: `:matches(BinaryExpression, SwitchCase) > Literal[value=/^(Connection|EsIndex|[A-Z]\\w+Sync|StreamIngest)$/]`,
  message: "Ask the kind's descriptor, rather than branch on its name.",
};

const unawaitedProperty = {
  selector: "ExpressionStatement > CallExpression[callee.object.name='fc'][callee.property.name='assert']",
  message: "Await it, or the test passes before its property has been checked.",
};

export default defineConfig(
  { ignores: ["dist", ".local"] },
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { curly: ["error", "multi-line"] } },
  {
    files: ["src/**"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "no-restricted-syntax": ["error", branchOnKind],
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/no-confusing-void-expression": "off",
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
  { files: ["test/**"], rules: { "no-restricted-syntax": ["error", unawaitedProperty] } },
  // The Kubernetes library declares its plain JSON shapes as classes.
  { files: ["src/runtime/kubernetes/**"], rules: { "@typescript-eslint/no-unsafe-class-instance-assignment": "off" } },
  // The search client deprecates `body`, but only that can carry a user's own mappings or query.
  { files: ["src/elasticsearch/**", "src/kinds/es-index/**"], rules: { "@typescript-eslint/no-deprecated": "off" } },
  LAYERS.map((layer) => importRule(layer, forbidden(layer))),
  [...KINDS, "sync"].map(kindRule),
);
