import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, parse } from "node:path";
import { secretsIn } from "../api/connection.ts";
import { at } from "../core/collections.ts";
import { isBlamedOn, messageOf } from "../core/fault.ts";
import { formatBytes } from "../core/units.ts";
import { checkResource } from "../kinds/registry.ts";
import { importKafkaConnect } from "./importers/connect/connectors.ts";
import { isStrimziResource } from "./importers/connect/settings.ts";
import { Conversion, listIn, type Remark } from "./importers/conversion.ts";
import { type Direction, importEsHadoop } from "./importers/es-hadoop.ts";
import { importLogstash } from "./importers/logstash/pipeline.ts";
import type { AnyResource } from "./manifests.ts";
import { printedManifests } from "./print-manifests.ts";

const MAX_FILE_BYTES = 2 ** 20;
const INCOMPLETE = 2;
const PREFIXES = { needless: "note: ", note: "note: ", blank: "fill in: ", attention: "" };

interface Options {
  filename: string[];
  name?: string;
  direction?: Direction;
  var?: string[];
  brokers?: string;
  key?: string;
  ecsCompatibility?: string;
}

function readText(path: string): string {
  if (statSync(path).size > MAX_FILE_BYTES) {
    throw new Error(`it is larger than the limit of ${formatBytes(MAX_FILE_BYTES)}.`);
  }
  return new TextDecoder().decode(readFileSync(path));
}

function variablesIn(assignments: string[]): Map<string, string> {
  return new Map(
    assignments.map((assignment) => {
      const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
      if (!name) throw new Error("Write --var as NAME=VALUE.");
      return [name, value];
    }),
  );
}

function convert(texts: string[], conversion: Conversion, direction?: Direction): void {
  const text = texts.join("\n");
  if (/^\s*(input|filter|output)\s*(#.*\s*)*\{/m.test(text)) importLogstash(text, conversion);
  else if (text.includes("connector.class") || isStrimziResource(text)) importKafkaConnect(texts, conversion);
  else if (/\bes\.(resource|nodes)\b/.test(text)) importEsHadoop(text, conversion, direction);
  else throw new Error("it is no Logstash pipeline, Kafka Connect sink, or ES-Hadoop table or properties file.");
}

/** What was carried over may still be something that we refuse, such as a pattern with a back-reference. */
async function checkAll(conversion: Conversion): Promise<void> {
  for (const { line, resource } of conversion.manifests) {
    try {
      await checkResource(JSON.parse(JSON.stringify(resource)) as AnyResource);
    } catch (error) {
      if (!isBlamedOn("spec", error)) throw error;
      conversion.warn(line, `${resource.kind}/${resource.metadata.name}`, `needs an edit. ${error.message}`);
      const step = /^spec\.transforms\[(\d+)\]/.exec(error.message)?.[1];
      const holder = (resource.spec as { transforms?: object[] }).transforms?.[Number(step)];
      conversion.comment(conversion.takeUnplaced(), holder ?? resource, holder ? undefined : "spec");
    }
  }
}

/** The file and the line within it, for a line that is counted through all the files. */
function locate(line: number, filenames: string[], lineCounts: number[]): [file: string, line: number] {
  let [rest, file] = [line, 0];
  for (; file < lineCounts.length - 1 && rest > at(lineCounts, file); file++) rest -= at(lineCounts, file);
  return [at(filenames, file), rest];
}

function printRemarks({ remarks, manifests }: Conversion, placeOf: (remark: Remark) => string): void {
  for (const remark of remarks.toSorted((first, second) => first.line - second.line)) {
    console.error(`${placeOf(remark)}: ${PREFIXES[remark.level]}${remark.subject} ${remark.text}`);
  }
  for (const [name, keys] of Map.groupBy(secretsIn(manifests), (reference) => reference.name)) {
    const files = keys.map(({ key }) => `--from-file=${key}=FILE`).join(" ");
    console.error(`Create its Secret: kubectl create secret generic ${name} ${files}`);
  }
}

export default async function importFiles(options: Options): Promise<number> {
  const { filename: filenames, direction, brokers, ecsCompatibility, key } = options;
  const first = at(filenames, 0);
  function readBeside(name: string): string | undefined {
    const path = join(dirname(first), name);
    return existsSync(path) ? readText(path) : undefined;
  }
  const given = {
    variables: variablesIn(options.var ?? []),
    brokers,
    ecsCompatibility,
    key: key ? listIn(key) : undefined,
    readBeside,
  };
  const conversion = new Conversion(options.name ?? parse(first).name, given);
  const texts: string[] = [];
  let lineCounts: number[] = [];
  conversion.placeOf = (line) => {
    const [file, own] = locate(line, filenames, lineCounts);
    return `${basename(file)}:${own}`;
  };
  try {
    for (const filename of filenames) texts.push(readText(filename));
    lineCounts = texts.map((text) => text.split("\n").length);
    convert(texts, conversion, direction);
  } catch (error) {
    const line = /^line (\d+)(?=: expected)/.exec(messageOf(error));
    const [file, own] = line
      ? locate(Number(line[1]), filenames, lineCounts)
      : [filenames[texts.length] ?? filenames.join(", ")];
    throw new Error(`${file}: ${messageOf(error).replace(line?.[0] ?? "", own ? `line ${own}` : "")}`, {
      cause: error,
    });
  }
  await checkAll(conversion);

  process.stdout.write(
    printedManifests(
      conversion.manifests.map(({ resource }) => resource),
      conversion.comments,
    ),
  );
  printRemarks(conversion, ({ line }) => locate(line, filenames, lineCounts).join(":"));
  return conversion.remarks.some(({ level }) => level === "attention") ? INCOMPLETE : 0;
}
