// Whether a Hive table's files are in the store that a sync's Connection reaches.
import { excerpt, invalidSpec } from "../../core/fault.ts";
import { fileSystemOf, locator, parseLocation, type StoreAddress } from "../../files/locations.ts";
import type { FileStore } from "../../files/store.ts";
import type { HiveSourceSpec, HiveTargetSpec } from "./schema.ts";

/** A local folder is refused, since `file:` in a metastore means the metastore's own disk. */
export async function sharedAddressOf(store: FileStore, field: string): Promise<StoreAddress> {
  const address = await store.address();
  if (!address.schemes.test("file")) return address;
  throw invalidSpec(field, "needs an HDFS Connection, or one to an object store, for the table's files.");
}

/** HttpFS and gateways do not name their cluster, which is then taken to be the one that holds the table's database. */
export function hiveLocator(
  { table, fileSystem }: HiveSourceSpec,
  databaseLocation: string,
  address: StoreAddress,
): (uri: string) => string {
  const [subject, field] = [`The Hive table "${table}"`, "spec.source.hive.fileSystem"];
  return locator(address, { subject, fileSystem, field, home: databaseLocation });
}

/**
 * What an export's table calls the store, since a bare path would be taken for one on the metastore's default file system.
 * It follows the table's database where that is in the store. An HDFS cluster's name cannot be guessed otherwise.
 */
export function registeredFileSystem(spec: HiveTargetSpec, databaseLocation: string, address: StoreAddress): string {
  const { connection, fileSystem: own, schemes } = address;
  const field = "spec.target.hive.fileSystem";
  const isHdfs = schemes.test("hdfs");
  const isInStore = (uri: string): boolean => {
    const location = parseLocation(uri);
    if (!location?.authority || !schemes.test(location.scheme)) return false;
    return own === undefined || address.pathOf(location, [own]) !== undefined;
  };

  if (spec.fileSystem) {
    if (schemes.test(parseLocation(spec.fileSystem)?.scheme ?? "")) return spec.fileSystem;
    throw invalidSpec(field, `does not name the type of store that Connection "${connection}" is.`);
  }
  const database = parseLocation(databaseLocation);
  if (database && isInStore(databaseLocation)) return fileSystemOf(database);
  if (own && !isHdfs) return own;
  if (!database?.authority || !schemes.test(database.scheme)) {
    throw invalidSpec(field, `is required, since the database of "${spec.table}" is not on HDFS.`);
  }
  const problem = `the table's database is on ${excerpt(fileSystemOf(database))}`;
  throw invalidSpec(field, `is required, since ${problem}, but Connection "${connection}" is ${own ?? ""}.`);
}
