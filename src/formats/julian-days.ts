// How Spark and Hive mark a Parquet or Avro file whose days before October 1582 are counted by the Julian calendar.
import { ticksFromJulian, timestampOf } from "./exact-values.ts";

type Metadata = ReadonlyMap<string, string | undefined>;

const isFromSpark = (metadata: Metadata, versions: RegExp): boolean =>
  versions.test(metadata.get("org.apache.spark.version") ?? "");

/** Hive has one key for Parquet and another for Avro. */
const isJulianInHive = (metadata: Metadata): boolean =>
  (metadata.get("writer.date.proleptic") ?? metadata.get("writer.proleptic")) === "false";

/** For dates and instants. Timestamps that are marked as having no zone came later, and are always Gregorian. */
export const hasJulianDays = (metadata: Metadata): boolean =>
  metadata.has("org.apache.spark.legacyDateTime") || isFromSpark(metadata, /^2\./) || isJulianInHive(metadata);

/** Spark changed the calendar of Parquet's INT96 timestamps one release later, and has a separate setting for it. */
export const hasJulianInt96 = (metadata: Metadata): boolean =>
  metadata.has("org.apache.spark.legacyINT96") || isFromSpark(metadata, /^(2|3\.0)\./) || isJulianInHive(metadata);

export function instantConverter(isJulian: boolean, digits: number): (ticks: number | bigint) => string {
  return (ticks) => timestampOf(isJulian && ticks < 0 ? ticksFromJulian(BigInt(ticks), digits) : ticks, digits);
}
