// Which files a Hive table is, and how its rows come from them.
import { isDeepStrictEqual } from "node:util";
import type { FormatSpec } from "../../api/format.ts";
import { Metastore, type MetastoreTable } from "../../connectors/hive/metastore.ts";
import { excerpt, Fault, invalidSpec, messageOf } from "../../core/fault.ts";
import type { Document } from "../../core/json.ts";
import type { StoreAddress } from "../../files/locations.ts";
import { folderShape, partitionText } from "../../formats/hive/partitions.ts";
import { compileCondition } from "../../transforms/expression.ts";
import type { Table, TableSnapshot } from "../table.ts";
import { hiveLocator, sharedAddressOf } from "./cluster.ts";
import type { HiveSourceSpec } from "./schema.ts";
import { formatOf } from "./serdes.ts";

const FILTER = "spec.source.hive.partitionFilter";
const TABLE_FORMATS: [string, RegExp][] = [
  ["Delta Lake", /\bdelta\b/i],
  ["Iceberg", /\biceberg\b/i],
  ["Hudi", /\b(hudi|hoodie)\b/i],
];

function unsupported(table: string, problem: string): Fault {
  const message = `The Hive table "${table}" ${problem}, which cannot be read. Copy it to a plain table.`;
  return new Fault("spec", "TableUnsupported", message);
}

/** Each engine marks a table in its own way, and may leave the SerDe and the other marks those of plain Parquet. */
function tableFormatOf(table: MetastoreTable): string | undefined {
  const { parameters, serdeParameters, inputFormat, serde, location } = table;
  const marks = [
    ...["spark.sql.sources.provider", "table_type", "storage_handler"].map((key) => parameters[key] ?? ""),
    ...Object.keys({ ...parameters, ...serdeParameters }).map(
      (key) => /^(delta|hoodie|iceberg)\./.exec(key)?.[1] ?? "",
    ),
    parameters.metadata_location ? "iceberg" : "",
    location.includes("/_symlink_format_manifest") ? "delta" : "",
    inputFormat,
    serde,
  ].join(" ");
  return TABLE_FORMATS.find(([, pattern]) => pattern.test(marks))?.[0];
}

function refuseSpecial({ connection, table: name }: HiveSourceSpec, table: MetastoreTable): void {
  const { type, parameters } = table;
  const format = tableFormatOf(table);
  if (format === "Iceberg" || format === "Delta Lake") {
    const [field, full] = [format === "Iceberg" ? "iceberg" : "delta", name.includes(".") ? name : `default.${name}`];
    const remedy = `In place of spec.source.hive, set spec.source.${field}: {catalog: ${connection}, table: ${full}}.`;
    throw new Fault("spec", "TableUnsupported", `The Hive table "${name}" is stored by ${format}. ${remedy}`);
  }
  const provider =
    format ?? parameters["spark.sql.sources.provider"] ?? parameters.table_type ?? parameters.storage_handler;
  if (type.includes("VIEW") && !type.includes("MATERIALIZED")) throw unsupported(name, "is a view");
  if (parameters.transactional?.toLowerCase() === "true") throw unsupported(name, "is transactional");
  if (provider && !/^(parquet|orc|avro|hive)$/i.test(provider)) throw unsupported(name, `is stored by ${provider}`);
}

/** The filter sees a partition's columns as `doc`. */
export function compilePartitionFilter({ partitionFilter = "true" }: HiveSourceSpec): (columns: Document) => boolean {
  const keeps = compileCondition(partitionFilter, FILTER);
  return (columns) => {
    try {
      return keeps(columns, () => ({}));
    } catch (error) {
      // As in SQL, a comparison with the null partition is not true.
      if (Object.values(columns).includes(null)) return false;
      throw new Fault("spec", "InvalidSpec", messageOf(error));
    }
  };
}

async function partitionFolders(
  metastore: Metastore,
  spec: HiveSourceSpec,
  table: MetastoreTable,
  tableFormat: FormatSpec,
  pathOf: (uri: string) => string,
): Promise<string[]> {
  const keeps = compilePartitionFilter(spec);
  const valuesIn = (folder: string): Document => folderShape(`${folder}/`, table.partitionColumns)?.document({}) ?? {};
  const names = (await metastore.partitionNames(spec.table)).filter((name) => keeps(valuesIn(name)));

  const folders = [];
  for await (const partition of metastore.partitions(spec.table, names)) {
    const [folder, called] = [pathOf(partition.location), `the partition ${excerpt(partition.values.join(", "))}`];
    if (!isDeepStrictEqual(formatOf({ ...partition, columns: table.columns }, table.parameters), tableFormat)) {
      throw unsupported(spec.table, `stores ${called} in another format than its own`);
    }
    // A row's partition columns are read from its file's path.
    const inPath = table.partitionColumns.map(({ name }) => partitionText(`${folder}/`, name));
    if (inPath.some((value, position) => value !== partition.values[position])) {
      throw unsupported(spec.table, `keeps ${called} in ${folder}, a folder not named key=value`);
    }
    folders.push(folder);
  }
  return folders;
}

async function snapshotOf(metastore: Metastore, spec: HiveSourceSpec, address: StoreAddress): Promise<TableSnapshot> {
  const table = await metastore.table(spec.table);
  if (!table) {
    const problem = `${metastore.subject} has no table "${spec.table}".`;
    throw new Fault("environment", "TableNotFound", `${problem} The sync starts once it exists.`);
  }
  refuseSpecial(spec, table);
  const tableFormat = formatOf(table, table.parameters);
  if (typeof tableFormat === "string") throw unsupported(spec.table, tableFormat);
  const { partitionColumns } = table;
  if (partitionColumns.length === 0 && spec.partitionFilter) {
    throw invalidSpec(FILTER, `"${spec.table}" has no partitions. Use a filter transform.`);
  }
  const pathOf = hiveLocator(spec, await metastore.databaseLocation(spec.table), address);
  const folders =
    partitionColumns.length > 0
      ? await partitionFolders(metastore, spec, table, tableFormat, pathOf)
      : [pathOf(table.location)];
  const columns = table.columns.length > 0 ? table.columns : undefined;
  return { format: tableFormat, partitionColumns, columns, folders };
}

export function hiveTable(spec: HiveSourceSpec, ...access: Parameters<typeof Metastore.open>): Table {
  return {
    async snapshot(store) {
      const address = await sharedAddressOf(store, "spec.source.hive");
      using metastore = await Metastore.open(...access);
      return await snapshotOf(metastore, spec, address);
    },
  };
}
