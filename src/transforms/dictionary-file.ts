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

/** Says where a file is wrong, and quotes none of it. */
class Misshapen extends Error {}

function fromCsv(text: string): Entries {
  const entries: Entries = new Map();
  let row = 0;
  for (const cells of rowsIn(text, ",", '"')) {
    const [key, value, ...more] = cells;
    row++;
    // Spreadsheets write empty rows, and empty cells after the last column.
    if (cells.every((cell) => !cell?.trim())) continue;
    if (value === undefined || more.some(Boolean)) {
      throw new Misshapen(`row ${row} is not a key and a value with a comma between them`);
    }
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
  csv: { parse: fromCsv, shape: "CSV whose quotes each enclose a whole cell" },
  json: { parse: fromJson, shape: "a JSON object" },
  yaml: { parse: fromYaml, shape: "a YAML mapping" },
};

export async function parseDictionary(bytes: Buffer, spec: SpecOf<"dictionary">): Promise<Entries> {
  const format = formatOf(spec) ?? "json";
  if (!isUtf8(bytes)) throw new Error("it is not UTF-8");
  if (format === "yaml" && bytes.length > MAX_YAML_BYTES) throw new Error("YAML is limited to 1 MiB. Use JSON or CSV");
  const { parse, shape } = FORMATS[format];
  const text = new TextDecoder().decode(bytes);
  // This is how a file looks just after a program has begun to rewrite it.
  if (text.trim() === "") throw new Error("it is empty");
  const entries = await (async () => parse(text))().catch((error: unknown) => {
    // A parser's own message would quote the file.
    if (error instanceof Misshapen) throw error;
  });
  if (!entries) throw new Error(`it is not ${shape}`);
  return entries;
}
