// Which URIs mean the cluster that an HDFS Connection reaches.
import { fileSystemOf, type StoreAddress } from "../../files/locations.ts";
import type { HdfsEndpoint } from "./schema.ts";

/** The port is empty for a name service, and where the default is meant. */
function authorityOf(fileSystem: string): { host: string; port: string } {
  const [, host = "", port = ""] = /^(?:\w+:\/\/)?(.*?)(?::(\d+))?$/s.exec(fileSystem.toLowerCase()) ?? [];
  return { host, port };
}

/** One of the two may lack its domain. */
const isSameHost = (first: string, second: string): boolean =>
  first === second || first === second.split(".")[0] || second === first.split(".")[0];

/** `rpcAddress` is the cluster's name service or `host:port`, if it says. It also goes by each NameNode's host. */
export function hdfsAddress({ name, namenodes }: HdfsEndpoint, rpcAddress?: string): StoreAddress {
  const urls = namenodes.map((text) => new URL(text));
  return {
    connection: name,
    fileSystem: rpcAddress && `hdfs://${rpcAddress}`,
    schemes: /^(s?web)?hdfs$|^viewfs$/,
    pathOf(location, names) {
      const { host, port } = authorityOf(fileSystemOf(location));
      const nameNodes = urls.map((url) => ({
        host: url.hostname,
        port: location.scheme.endsWith("webhdfs") ? url.port : authorityOf(rpcAddress ?? "").port,
      }));
      const isOurs = [...names.map(authorityOf), ...nameNodes].some(
        (each) => isSameHost(each.host, host) && (!each.port || !port || each.port === port),
      );
      return isOurs || !location.authority ? location.path : undefined;
    },
  };
}
