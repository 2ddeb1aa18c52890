// Reads the settings of a connector or a worker: the REST API's JSON, a Strimzi KafkaConnector, or properties.
import { isMap, isScalar, LineCounter, parseDocument, type Document, type YAMLMap } from "yaml";
import { errorIn, PARSE_OPTIONS } from "../../yaml-errors.ts";
import type { Entry } from "../conversion.ts";
import { readProperties } from "../properties.ts";

/** Parses the JSON as YAML, because that parser reports each setting's line. */
function parseWithLines(text: string, lineCounter: LineCounter): Document.Parsed {
  try {
    return parseDocument(text, { lineCounter, ...PARSE_OPTIONS });
  } catch (cause) {
    throw new Error("it is not valid JSON, or nests too deeply.", { cause });
  }
}

/** What a KafkaConnector has beside its `config`. */
const STRIMZI_NAMES = new Map([
  ["class", "connector.class"],
  ["tasksMax", "tasks.max"],
  ["name", "name"],
]);

function readTree(text: string): Entry[] {
  const lineCounter = new LineCounter();
  const document = parseWithLines(text, lineCounter);
  const [{ contents }, error] = [document, errorIn(document)];
  if (error || !isMap(contents)) {
    throw new Error(`line ${lineCounter.linePos(error?.pos[0] ?? 0).line} is not valid JSON.`);
  }
  const entriesIn = (map: unknown): Entry[] =>
    ((isMap(map) ? map.items : []) as YAMLMap.Parsed["items"]).flatMap(({ key, value }): Entry[] => {
      const line = lineCounter.linePos(key.range[0]).line;
      return isScalar(value) ? [[String(key), { value: String(value.value), line }]] : [];
    });
  const isStrimzi = contents.get("kind") === ("KafkaConnector" as unknown);
  const config = entriesIn(contents.getIn(isStrimzi ? ["spec", "config"] : ["config"]));
  const beside = isStrimzi
    ? ["metadata", "spec"]
        .flatMap((part) => entriesIn(contents.get(part)))
        .flatMap(([name, setting]): Entry[] => {
          const own = STRIMZI_NAMES.get(name);
          return own ? [[own, setting]] : [];
        })
    : entriesIn(contents);
  // The REST API gives the name both beside the configuration and in it.
  const configured = new Map(config);
  return [...beside.filter(([name]) => !configured.has(name)), ...config];
}

export const isStrimziResource = (text: string): boolean => /^kind:\s*["']?KafkaConnector\b/m.test(text);

/** The settings of each file, with lines that are counted through all of them. */
export function readSettings(texts: string[]): Entry[][] {
  let offset = 0;
  return texts.map((text) => {
    const before = offset;
    offset += text.split("\n").length;
    const entries = text.trimStart().startsWith("{") || isStrimziResource(text) ? readTree(text) : readProperties(text);
    return entries.map(([name, { value, line }]) => [name, { value, line: before + line }]);
  });
}

/** A connector that names no converter has the worker's, with all of that converter's settings. */
export function withWorker(own: Entry[], worker: Entry[]): Entry[] {
  const names = new Set(own.map(([name]) => name));
  const converterOf = (name: string): string => /^(key|value)\.converter/.exec(name)?.[0] ?? "";
  const inherited = worker.filter(([name]) =>
    converterOf(name)
      ? !names.has(converterOf(name))
      : /^(bootstrap\.servers$|consumer\.)/.test(name) && !names.has(name),
  );
  const fromWorker = new Map(inherited);
  return [...inherited, ...own.filter(([name]) => !fromWorker.has(converterOf(name)))];
}
