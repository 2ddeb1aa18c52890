// Reads YAML and JSON files as kubectl does.
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { LineCounter, parseAllDocuments, type Tags } from "yaml";
import { isDocument } from "../core/json.ts";
import { errorIn, PARSE_OPTIONS } from "./yaml-errors.ts";

/** The API server takes no object above 3 MiB, and a file rarely holds many that are large. */
const MAX_FILE_BYTES = 32 * 2 ** 20;

export interface ManifestObject {
  file: string;
  content: Record<string, unknown>;
}

async function filesAt(path: string): Promise<string[]> {
  if (path === "-" || !(await stat(path)).isDirectory()) return [path];
  return (await readdir(path))
    .filter((name) => /\.(ya?ml|json)$/i.test(name))
    .sort()
    .map((name) => join(path, name));
}

/** kubectl reads YAML 1.1, in which `yes` is true, but leaves dates and times as text. */
const withoutTimes = (tags: Tags): Tags =>
  tags.filter((tag) => typeof tag === "string" || !(tag.tag.endsWith("timestamp") || tag.format === "TIME"));

async function objectsIn(file: string): Promise<ManifestObject[]> {
  const source = await text(file === "-" ? process.stdin : createReadStream(file, { end: MAX_FILE_BYTES }));
  if (Buffer.byteLength(source) > MAX_FILE_BYTES) throw new Error(`${file}: larger than the limit of 32 MiB.`);
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(source, {
    version: "1.1",
    customTags: withoutTimes,
    ...PARSE_OPTIONS,
    lineCounter,
  });
  return documents.flatMap((document) => {
    const error = errorIn(document);
    if (error) {
      throw new Error(
        `${file}, line ${lineCounter.linePos(error.pos[0]).line}: not valid YAML (${error.code.toLowerCase().replaceAll("_", " ")}).`,
      );
    }
    const content: unknown = document.toJS() ?? [];
    const items: unknown[] = isDocument(content) && content.kind === "List" ? [content.items].flat() : [content].flat();
    return items.map((item) => {
      if (!isDocument(item)) throw new Error(`${file}: holds something that is not a Kubernetes object.`);
      return { file, content: item };
    });
  });
}

export async function readManifestFiles(paths: string[]): Promise<ManifestObject[]> {
  const files = (await Promise.all(paths.map(filesAt))).flat();
  return (await Promise.all([...new Set(files)].map(objectsIn))).flat();
}
