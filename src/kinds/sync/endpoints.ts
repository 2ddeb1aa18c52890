// Resolves Connections whose types only the registry of connectors knows.
import type { Endpoint, ReadSecret } from "../../api/connection.ts";
import type { ConnectionType } from "../../connectors/connector.ts";
import { connectionTypes, type Endpoints, type NamesByType } from "../../connectors/registry.ts";
import type { Chosen } from "../../connectors/variants.ts";
import { invalidSpec } from "../../core/fault.ts";
import type { Timeouts } from "../../core/servers.ts";
import type { FileStore } from "../../files/store.ts";
import { connectionKind, refuseIfLocalOnly } from "../connection/schema.ts";
import { type Namespace, resolveEndpoint } from "./references.ts";

/** The Connections that a stream source or an output refers to: for each type that it uses, a name. */
export function connectionsOf(chosen: Chosen<"source"> | Chosen<"output"> | undefined): NamesByType {
  return chosen?.type.connections(chosen.spec) ?? {};
}

export async function resolveEndpoints(
  namespace: Namespace,
  path: string,
  names: NamesByType,
): Promise<Partial<Endpoints>> {
  const endpoints: Record<string, Endpoint> = {};
  for (const type of connectionTypes.all) {
    const name = names[type.name as keyof NamesByType];
    if (name) endpoints[type.name] = await resolveAs(type, namespace, name, path);
  }
  return endpoints;
}

function resolveAs(type: ConnectionType, namespace: Namespace, name: string, path: string): Promise<Endpoint> {
  refuseIfLocalOnly(type, namespace.isLocal, path);
  return resolveEndpoint(namespace, type.name as keyof Endpoints, name, path);
}

/** A Connection that holds files, as a plan carries it. */
export interface StoreEndpoint {
  type: string;
  endpoint: Endpoint;
}

const STORES = connectionTypes.all.filter((type) => "store" in type);

/** Resolves a Connection that may be of any of some types. */
export async function resolveOneOf(
  types: string[],
  namespace: Namespace,
  name: string,
  path: string,
): Promise<StoreEndpoint> {
  const spec = namespace.find(connectionKind, name)?.spec as object | undefined;
  // Where the Connection is missing, resolving it as the first type says so.
  const chosen = spec ? types.find((each) => each in spec) : types[0];
  const type = connectionTypes.all.find((each) => each.name === chosen);
  if (!type) throw invalidSpec(path, `Connection "${name}" is not of the type ${types.join(" or ")}.`);
  return { type: type.name, endpoint: await resolveAs(type, namespace, name, path) };
}

/** Resolves a Connection of any type that has a file store. An output cannot use one that is local only. */
export function resolveStore(
  namespace: Namespace,
  name: string,
  path: string,
  isForOutput = false,
): Promise<StoreEndpoint> {
  const types = STORES.filter(({ isLocalOnly }) => !isForOutput || !isLocalOnly).map((store) => store.name);
  return resolveOneOf(types, namespace, name, path);
}

export async function openStore(
  { type, endpoint }: StoreEndpoint,
  readSecret: ReadSecret,
  timeouts: Timeouts,
): Promise<FileStore> {
  const store = await STORES.find(({ name }) => name === type)?.store?.(endpoint, readSecret, timeouts);
  if (!store) throw new Error(`A Connection of the type ${type} holds no files.`);
  return store;
}
