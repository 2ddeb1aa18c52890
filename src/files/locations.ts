// Turns the URIs in a table's metadata, such as `s3a://lake/orders` or `hdfs://prod/orders`, into paths of a file store.
import { excerpt, Fault } from "../core/fault.ts";

/** A URI's parts as they are written. Hive and Iceberg do not percent-encode a path, so nothing is decoded. */
export interface Location {
  /** In lower case. Empty for a bare path. */
  scheme: string;
  /** Empty where the default file system is meant. */
  authority: string;
  path: string;
}

/** How Hadoop and the table formats refer to a store. */
export interface StoreAddress {
  /** The Connection's name. */
  connection: string;
  /** Such as `s3a://lake` or `hdfs://prod`. Absent if the server does not say, as with HttpFS and gateways. */
  fileSystem?: string;
  /** The schemes of this type of store. */
  schemes: RegExp;
  /**
   * The path of a location that has one of those schemes or none, or undefined if it lies in another store. `names` are the
   * file systems that are known or taken to be this store.
   */
  pathOf(location: Location, names: string[]): string | undefined;
}

export function parseLocation(uri: string): Location | undefined {
  const [, scheme = "", authority = "", path = ""] = /^(?:([a-z][\w+.-]*):(?:\/\/([^/]*))?)?(\/.*)?$/is.exec(uri) ?? [];
  if (!path && !authority) return undefined;
  // Older Hadoop took a key and its secret in the URI, as in `s3n://ID:SECRET@lake`, and messages quote the authority.
  return {
    scheme: scheme.toLowerCase(),
    authority: authority.replace(/^[^:]*:.*@/s, ""),
    path: path.replace(/(?<=.)\/$/s, "") || "/",
  };
}

export const fileSystemOf = ({ scheme, authority }: Location): string => `${scheme}://${authority}`;

export interface TableNaming {
  /** Begins a refusal, such as `The Hive table "sales.orders"`. */
  subject: string;
  /** Another name of the store, if the user gave one. */
  fileSystem?: string;
  /** The field in which the user can give it, if there is one. */
  field?: string;
  /** A URI that is taken to lie in a store which does not say its name. By default it is the first one asked about. */
  home?: string;
}

/** Gives a function from a URI to its path. That function throws a Fault that blames the spec if the URI is elsewhere. */
export function locator(address: StoreAddress, naming: TableNaming): (uri: string) => string {
  const { subject, fileSystem: declared, field, home = "" } = naming;
  const nameIn = (location?: Location): string | undefined =>
    location?.authority && address.schemes.test(location.scheme) ? fileSystemOf(location) : undefined;
  const known = address.fileSystem ?? declared;
  let ours = known ?? nameIn(parseLocation(home));

  return (uri) => {
    const location = parseLocation(uri);
    ours ??= nameIn(location);
    const isOfType = location && (!location.scheme || address.schemes.test(location.scheme));
    const path = isOfType && address.pathOf(location, [ours ?? [], declared ?? []].flat());
    if (path) return path;

    const where = location?.authority && fileSystemOf(location) !== ours ? `on ${fileSystemOf(location)}` : `at ${uri}`;
    const actual = ours ? `${known ? "is" : "is taken to be"} ${ours}` : "is of another type";
    const alias = field && isOfType ? ` If both names mean one place, set ${field} to the first.` : "";
    const problem = `${subject} has files ${excerpt(where)}, but Connection "${address.connection}" ${actual}.`;
    throw new Fault("spec", "TableOnOtherCluster", `${problem} Use a Connection to where they are.${alias}`);
  };
}
