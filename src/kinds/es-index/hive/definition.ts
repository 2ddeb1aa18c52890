// The table that stands for an index, as `CREATE EXTERNAL TABLE … STORED BY` would store it, and how another differs.
import type { HiveColumn } from "../../../api/format.ts";
import type { MetastoreTable } from "../../../connectors/hive/metastore.ts";
import { at } from "../../../core/collections.ts";
import { excerpt, invalidSpec } from "../../../core/fault.ts";
import type { Mappings } from "../../../elasticsearch/mapped-fields.ts";
import { OWNER } from "../../../tables/hive/ownership.ts";
import { aliasOf, type EsIndex } from "../schema.ts";
import { type Field, flattened, mergeMappings, type Omission, readableFields } from "./fields.ts";
import { hiveNames, ID } from "./names.ts";
import type { LiveTableSpec } from "./schema.ts";

const HANDLER = "org.elasticsearch.hadoop.hive";
/** Where the handler puts `_id` in the document that it has read. */
const ID_PATH = "_metadata._id";

export interface TableInput {
  index: EsIndex;
  hive: LiveTableSpec;
  owner: string;
  /** Those of the index's Connection. */
  urls: string[];
  /** A later one decides a field's type. */
  mappings: Mappings[];
}

type Properties = Record<string, string>;

export function addressProperties(given: string[]): Properties {
  const urls = given.map((url) => new URL(url));
  const kinds = new Set(urls.map(({ protocol, pathname }) => protocol + pathname.replace(/\/+$/, "")));
  if (kinds.size > 1) {
    throw invalidSpec("spec.hive.urls", "must be URLs of one scheme and one path, as ES-Hadoop needs.");
  }
  const { protocol, pathname } = at(urls, 0);
  const isSecure = protocol === "https:";
  return {
    "es.nodes": urls.map(({ hostname, port }) => `${protocol}//${hostname}:${port || (isSecure ? 443 : 80)}`).join(","),
    "es.net.ssl": String(isSecure),
    "es.nodes.path.prefix": pathname.replace(/\/+$/, ""),
  };
}

function indexProperties(index: EsIndex): Properties {
  const [name, { dated, dataStream }] = [aliasOf(index), index.spec];
  // With no resource to write to, INSERT fails. Through the alias, a row would land in the index of another day.
  if (dated) return { "es.resource.read": name, "es.index.read.missing.as.empty": "true" };
  return { "es.resource": name, ...(dataStream && { "es.write.operation": "create" }) };
}

/** Which field each name stands for in an existing table. */
function holdersIn(existing: MetastoreTable | undefined): (name: string) => string {
  const pairs = (existing?.parameters["es.mapping.names"] ?? "").split(",").map((pair) => pair.split(":"));
  const holders = new Map(pairs.map(([name, field]) => [name, field === ID_PATH ? ID : field]));
  return (name) => holders.get(name) ?? name;
}

/** A new column goes last, since INSERT and `SELECT *` go by position. */
function inOrderOf(existing: HiveColumn[], columns: HiveColumn[]): HiveColumn[] {
  const positions = new Map(existing.map(({ name }, position) => [name, position]));
  const positionOf = ({ name }: HiveColumn): number => positions.get(name) ?? existing.length;
  return columns.toSorted((first, second) => positionOf(first) - positionOf(second));
}

export function defineTable(
  { index, hive, owner, urls, mappings }: TableInput,
  existing: MetastoreTable | undefined,
): { table: MetastoreTable; omitted: Omission[] } {
  const { fields, omitted } = readableFields(mergeMappings(mappings), hive.arrayFields);
  const all = flattened(fields);
  // An object may have a member called `_id` too, which needs a name of its own.
  const keyOf = ({ name }: Field): string => (name === ID ? `.${ID}` : name);
  const keys = [...new Set(all.map(keyOf))];
  const names = hiveNames([ID, ...keys], hive.columnNames ?? {}, holdersIn(existing));
  const nameOf = (key: string): string => names.get(key) ?? key;
  // The handler parses either every date or none.
  const parsesDates = all.every(({ date }) => date?.isParsed ?? true);

  function hiveTypeOf({ type, date, isArray }: Field): string {
    const element =
      typeof type === "string"
        ? ((parsesDates ? undefined : date?.rawType) ?? type)
        : `struct<${type.map((member) => `${nameOf(keyOf(member))}:${hiveTypeOf(member)}`).join(",")}>`;
    return isArray ? `array<${element}>` : element;
  }

  const columns = fields.map((field) => ({ name: nameOf(keyOf(field)), type: hiveTypeOf(field) }));
  const renamed = all.map((field) => [nameOf(keyOf(field)), field.name]).filter(([name, field]) => name !== field);
  const pathsOf = (some: { path: string }[]): string => some.map(({ path }) => path).join(",");
  const settings = {
    "es.nodes.wan.only": "true",
    "es.read.field.empty.as.null": "false",
    ...hive.properties,
    ...addressProperties(hive.urls ?? urls),
    ...indexProperties(index),
    "es.index.auto.create": "false",
    "es.mapping.names": [`${nameOf(ID)}:${ID_PATH}`, ...new Set(renamed.map((pair) => pair.join(":")))].join(","),
    "es.read.metadata": "true",
    "es.mapping.id": nameOf(ID),
    "es.mapping.exclude": ID_PATH,
    "es.mapping.date.rich": String(parsesDates),
    // Otherwise a field of a type that is newer than the handler reads as NULL.
    "es.read.unmapped.fields.ignore": "false",
    "es.read.field.as.array.include": pathsOf(all.filter(({ isArray }) => isArray)),
    // A struct's object is fetched whole, with members that the handler may fail on.
    "es.read.field.exclude": pathsOf(omitted.filter(({ path, isSpellable }) => isSpellable && path.includes("."))),
  };
  // Such as a comment.
  const others = Object.entries(existing?.parameters ?? {}).filter(([name]) => !name.startsWith("es."));
  const table = {
    type: "EXTERNAL_TABLE",
    inputFormat: `${HANDLER}.EsHiveInputFormat`,
    outputFormat: `${HANDLER}.EsHiveOutputFormat`,
    serde: `${HANDLER}.EsSerDe`,
    serdeParameters: { "serialization.format": "1" },
    // The metastore gives a new table an empty folder, which the handler insists on.
    location: existing?.location ?? "",
    columns: inOrderOf(existing?.columns ?? [], [{ name: nameOf(ID), type: "string" }, ...columns]),
    partitionColumns: [],
    parameters: {
      ...Object.fromEntries([...others, ...Object.entries(settings).filter(([, value]) => value !== "")]),
      EXTERNAL: "TRUE",
      storage_handler: `${HANDLER}.EsStorageHandler`,
      [OWNER]: owner,
    },
  };
  return { table, omitted };
}

function changedKeys(from: Properties, to: Properties): string[] {
  return Object.keys({ ...from, ...to }).filter((key) => from[key] !== to[key]);
}

/** What it takes to make one table into the other. It quotes no property's value, since someone may have set a password. */
export function changesBetween(from: MetastoreTable, to: MetastoreTable): string[] {
  const typesOf = ({ columns }: MetastoreTable): Map<string, string> =>
    new Map(columns.map(({ name, type }) => [name, type]));
  const [before, after] = [typesOf(from), typesOf(to)];
  const columns = [...new Set([...before.keys(), ...after.keys()])].flatMap((name) => {
    const [old, type] = [before.get(name), after.get(name)];
    if (type === undefined) return [`removes the column ${name}`];
    if (old === type) return [];
    return [
      `${old === undefined ? "adds the column" : "changes the column"} ${name} ${old === undefined ? "as" : "to"} ${excerpt(type, 100)}`,
    ];
  });
  const isStoredAlike =
    (["type", "inputFormat", "outputFormat", "serde"] as const).every((part) => from[part] === to[part]) &&
    changedKeys(from.serdeParameters, to.serdeParameters).length === 0;
  return [
    ...columns,
    ...changedKeys(from.parameters, to.parameters).map((key) => `${key in to.parameters ? "sets" : "removes"} ${key}`),
    ...(isStoredAlike ? [] : ["restores its storage format"]),
  ];
}
