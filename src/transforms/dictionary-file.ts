import { isUtf8 } from "node:buffer";
import type { SpecOf } from "../api/transforms.ts";
import { isDocument, parseExact, type Value } from "../core/json.ts";
import { rowsIn } from "./csv.ts";

type DictionarySpec = SpecOf<"dictionary">;
export type Entries = Map<string, Value>;

export function formatOf({ format, file }: DictionarySpec): DictionarySpec["format"] {
  const ending = /\.(json|ya?ml|csv)(?:\.gz)?(?:\?|$)/i.exec(file?.path ?? "")?.[1];
  return format ?? (ending?.toLowerCase().replace("yml", "yaml") as DictionarySpec["format"]);
}

/** The parser needs some hundred times a file's size in memory. */
const MAX_YAML_BYTES = 2 ** 20;

function fromCsv(text: string): Entries | undefined {
  const entries: Entries = new Map();
  for (const [key, value, ...more] of rowsIn(text, ",", '"')) {
    if (key === null && value === undefined) continue;
    if (value === undefined || more.length > 0) return undefined;
    entries.set(key ?? "", value);
  }
  return entries;
}

function fromJson(text: string): Entries | undefined {
  const value = parseExact(text);
  return isDocument(value) ? new Map(Object.entries(value)) : undefined;
}

async function fromYaml(text: string): Promise<Entries | undefined> {
  const { parse } = await import("yaml");
  // Looking for a repeated key takes quadratic time. Keys stay as they are spelled, so that 007 is not 7.
  const options = { uniqueKeys: false, stringKeys: true, intAsBigInt: true, logLevel: "error" } as const;
  const exact = (_: string, value: unknown): unknown =>
    typeof value === "bigint" ? JSON.rawJSON(String(value)) : value;
  return fromJson(JSON.stringify(parse(text, options), exact));
}

const FORMATS = {
  csv: { parse: fromCsv, shape: "CSV with two cells in each row" },
  json: { parse: fromJson, shape: "a JSON object" },
  yaml: { parse: fromYaml, shape: "a YAML mapping" },
};

export async function parseDictionary(bytes: Buffer, spec: SpecOf<"dictionary">): Promise<Entries> {
  const format = formatOf(spec) ?? "json";
  if (!isUtf8(bytes)) throw new Error("it is not UTF-8");
  if (format === "yaml" && bytes.length > MAX_YAML_BYTES) throw new Error("YAML is limited to 1 MiB. Use JSON or CSV");
  const { parse, shape } = FORMATS[format];
  // A parser's own message would quote the file.
  const entries = await (async () => parse(new TextDecoder().decode(bytes)))().catch(() => undefined);
  if (!entries) throw new Error(`it is not ${shape}`);
  // This is how a file looks just after a program has begun to rewrite it.
  if (bytes.length === 0) throw new Error("it is empty");
  return entries;
}
