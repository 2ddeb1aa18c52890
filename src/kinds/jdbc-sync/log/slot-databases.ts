// The databases in which a sync may have a slot: its own, and those that it read before an edit. The logins are kept,
// because `kubectl delete -f` removes a Connection and its Secret before the sync that uses them.
import { type ReadSecret, secretsIn } from "../../../api/connection.ts";
import { connectTo } from "../../../connectors/jdbc/connect.ts";
import type { Server, SlotDriver } from "../../../connectors/jdbc/dialect.ts";
import type { JdbcEndpoint } from "../../../connectors/jdbc/schema.ts";
import { parseJdbcUrl } from "../../../connectors/jdbc/url.ts";
import { digest } from "../../../core/digest.ts";
import type { Timeouts } from "../../../core/servers.ts";
import { type Namespace, resolveEndpoint } from "../../sync/references.ts";
import type { JdbcSync } from "../schema.ts";

export interface Login {
  endpoint: JdbcEndpoint;
  readSecret: ReadSecret;
}

export interface SlotDatabase extends Login {
  /** A digest of its hosts and its name. */
  id: string;
  /** When its slot was first to be dropped. */
  leftAt?: number;
}

/** Acts on each of the URL's hosts, since a former primary may still have a slot. None if the database has no slots. */
export async function onEachHost<Result>(
  { endpoint, readSecret }: Login,
  timeouts: Timeouts,
  act: (driver: SlotDriver, database: Server) => Promise<Result>,
): Promise<{ results: Result[]; errors: unknown[] }> {
  const { dialect, hosts } = parseJdbcUrl(endpoint);
  const driver = await dialect.loadSlots?.();
  const [results, errors] = [[] as Result[], [] as unknown[]];
  if (!driver) return { results, errors };
  async function actOn(host: (typeof hosts)[number], given: SlotDriver): Promise<void> {
    await using database = await connectTo(endpoint, readSecret, timeouts, { hosts: [host] });
    results.push(await act(given, database));
  }
  await Promise.all(hosts.map((host) => actOn(host, driver).catch((error: unknown) => errors.push(error))));
  return { results, errors };
}

export class SlotDatabases {
  /** The one that the spec names, if it is known. */
  own?: SlotDatabase;
  /** Why `own` is not known. */
  problem?: unknown;
  readonly #all = new Map<string, SlotDatabase>();

  get all(): SlotDatabase[] {
    return [...this.#all.values()];
  }

  get former(): SlotDatabase[] {
    return this.all.filter((each) => each !== this.own);
  }

  /** Called on each pass, so that no database is missed that a worker has been started on. It never throws. */
  async update({ spec, status }: JdbcSync, namespace: Namespace, rereadsSecrets: boolean): Promise<void> {
    const [{ connection }, recorded] = [spec.source, status?.log?.connection];
    // After a restart of the operator, only status tells of a former one.
    if (this.#all.size === 0 && recorded) await this.#add(recorded, namespace, false).catch(() => undefined);
    try {
      this.own = await this.#add(connection, namespace, rereadsSecrets);
    } catch (error) {
      this.own = this.all.findLast(({ endpoint }) => endpoint.name === connection);
      this.problem = error;
    }
  }

  forget({ id }: SlotDatabase): void {
    this.#all.delete(id);
  }

  async #add(connection: string, namespace: Namespace, rereadsSecrets: boolean): Promise<SlotDatabase> {
    const endpoint = await resolveEndpoint(namespace, "jdbc", connection, "spec.source.connection");
    const { hosts, database } = parseJdbcUrl(endpoint);
    const id = digest([hosts, database]);
    const known = this.#all.get(id);
    if (known && !rereadsSecrets) return known;
    const secrets = new Map<string, string>();
    for (const reference of secretsIn(endpoint)) secrets.set(digest(reference), await namespace.readSecret(reference));
    const readSecret: ReadSecret = (reference) => Promise.resolve(secrets.get(digest(reference)) ?? "");
    const entry = { id, endpoint, readSecret };
    // The latest comes last.
    this.#all.delete(id);
    this.#all.set(id, entry);
    return entry;
  }
}
