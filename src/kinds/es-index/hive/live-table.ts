// Keeps the Hive table of an EsIndex, says what that would take, and drops it.
import { faultOutcome, type Outcome, type ResourceEvent } from "../../../api/conditions.ts";
import { identityOf } from "../../../api/resource.ts";
import { Metastore, type MetastoreTable, qualifiedName } from "../../../connectors/hive/metastore.ts";
import { diagnose, excerpt, Fault, messageOf } from "../../../core/fault.ts";
import type { Timeouts } from "../../../core/servers.ts";
import { plural } from "../../../core/units.ts";
import { SearchClient, unlessMissing } from "../../../elasticsearch/client.ts";
import type { Mappings } from "../../../elasticsearch/mapped-fields.ts";
import { whySourceIsPartial } from "../../../elasticsearch/partial-source.ts";
import { ownedTable } from "../../../tables/hive/ownership.ts";
import type { Forecast } from "../../descriptor.ts";
import { type Namespace, resolveEndpoint } from "../../sync/references.ts";
import { aliasOf, type EsIndex, type EsIndexStatus, isSeries } from "../schema.ts";
import { addressProperties, changesBetween, defineTable, type TableInput } from "./definition.ts";
import { checkLiveTable, type LiveTableSpec, type LiveTableStatus } from "./schema.ts";

/** Well within a pass, so that a silent metastore does not cost the index its status. */
const LONGEST_MS = 30_000;
const OMISSIONS_SHOWN = 20;
/** Dropping gives up on these faults, which waiting would not end. */
const KEEPS_TABLE = new Set(["ReferenceNotFound", "SecretNotFound", "TableNotOwned", "InvalidSpec"]);

type TableReference = Pick<LiveTableSpec, "connection" | "table">;

const isSameTable = (first: TableReference, second: TableReference | undefined): boolean =>
  first.connection === second?.connection && qualifiedName(first.table) === qualifiedName(second.table);

/** By default a metastore refuses to change the type at a column's position. Dropping the table would lose its grants. */
async function alter(metastore: Metastore, name: string, from: MetastoreTable, to: MetastoreTable): Promise<void> {
  try {
    await metastore.alterTable(name, to);
  } catch (error) {
    if (!messageOf(error).includes("incompatible")) throw error;
    const firstChanged = to.columns.findIndex(({ type }, position) => type !== from.columns[position]?.type);
    await metastore.alterTable(name, { ...to, columns: to.columns.slice(0, firstChanged) });
    await metastore.alterTable(name, to);
  }
}

export class LiveTable {
  readonly #index: EsIndex;
  readonly #namespace: Namespace;
  readonly #owner: string;
  readonly #timeouts: Timeouts;
  readonly #events: ResourceEvent[] = [];

  constructor(index: EsIndex, namespace: Namespace, timeouts: Timeouts) {
    this.#index = index;
    this.#namespace = namespace;
    this.#owner = identityOf(namespace.installation, index);
    this.#timeouts = timeouts;
  }

  /** Adds the table to what a pass has found of the index. A fault of the table holds up neither syncs nor migrations. */
  async reconcile<Found extends Outcome<EsIndexStatus>>(found: Found): Promise<Found> {
    const { spec, status } = this.#index;
    const deadline = AbortSignal.timeout(LONGEST_MS);
    const signal = AbortSignal.any([deadline, ...(this.#timeouts.signal ? [this.#timeouts.signal] : [])]);
    let [hive, verdict] = [status?.hive, {}];
    try {
      if (hive && (await this.#isLeftBehind(hive, signal))) {
        this.#events.push(await this.#release(hive, signal));
        hive = undefined;
      }
      // An index that is someone else's gets no table.
      if (spec.hive && found.status?.index) {
        const ensured = await this.#ensure(spec.hive, signal);
        hive = ensured.status;
        if (found.state === "ready") verdict = { message: `${found.message} ${ensured.message}` };
      }
    } catch (error) {
      this.#timeouts.signal?.throwIfAborted();
      const silence = `The servers took more than ${LONGEST_MS / 1000} seconds.`;
      const fault = diagnose(deadline.aborted ? new Fault("environment", "Unreachable", silence) : error);
      const message = `${found.message} Its Hive table is not as declared (${fault.reason}). ${fault.message}`;
      verdict =
        found.state === "ready" ? faultOutcome({ ...fault, reason: "HiveTableNotReady", message }) : { message };
    }
    return {
      ...found,
      ...verdict,
      status: { ...found.status, hive },
      events: [...(found.events ?? []), ...this.#events],
    };
  }

  /** Adds the table to what applying the index would do. Nothing here writes. */
  async forecast({ action, details }: Forecast): Promise<Forecast> {
    const { hive, mappings = {}, deletionPolicy } = this.#index.spec;
    const former = this.#index.status?.hive;
    const changes: string[] = [];
    if (former && (await this.#isLeftBehind(former, this.#timeouts.signal))) {
      changes.push(`Hive table "${former.table}": ${deletionPolicy === "Delete" ? "drops it" : "no longer keeps it"}`);
    }
    if (hive) {
      const input = await this.#inputOf(hive, this.#timeouts.signal);
      using metastore = await this.#open(hive, this.#timeouts.signal);
      const existing = await ownedTable(metastore, hive.table, this.#owner);
      // An edit migrates one index to the declared types, but leaves those of a series as they are.
      const coming = isSeries(this.#index) ? input.mappings : [...input.mappings, mappings];
      const { table } = defineTable({ ...input, mappings: coming }, existing);
      // `--via` may have put other URLs in the Connection.
      const ignored = hive.urls ? [] : Object.keys(addressProperties(input.urls));
      const columns = table.columns.map(({ name, type }) => `${name} ${type}`).join(", ");
      const steps = existing ? changesBetween(existing, table) : [`creates it with ${excerpt(columns, 1000)}`];
      for (const step of steps.filter((each) => !ignored.some((name) => each.endsWith(` ${name}`)))) {
        changes.push(`Hive table "${qualifiedName(hive.table)}": ${step}`);
      }
    }
    const isTableOnly = changes.length > 0 && (action === "unchanged" || action === "template");
    return { action: isTableOnly ? "update in place" : action, details: [...details, ...changes] };
  }

  /** For a resource that is being deleted. It gives what to add to the Event. */
  async finalize(): Promise<ResourceEvent[]> {
    const [{ spec, status }, { signal }] = [this.#index, this.#timeouts];
    // The status may not have been written since the table was made.
    const tables = [status?.hive, spec.hive && !isSameTable(spec.hive, status?.hive) ? spec.hive : undefined];
    return Array.fromAsync(
      tables.filter((table) => table !== undefined),
      (table) => this.#release(table, signal),
    );
  }

  /** Whether the spec no longer names a table. Another Connection that already shows it leads to the same metastore. */
  async #isLeftBehind(former: TableReference, signal: AbortSignal | undefined): Promise<boolean> {
    const { hive } = this.#index.spec;
    if (isSameTable(former, hive)) return false;
    if (!hive || qualifiedName(hive.table) !== qualifiedName(former.table)) return true;
    using metastore = await this.#open(hive, signal);
    return !(await ownedTable(metastore, qualifiedName(hive.table), this.#owner));
  }

  async #ensure(hive: LiveTableSpec, signal: AbortSignal): Promise<{ status: LiveTableStatus; message: string }> {
    const [name, input] = [qualifiedName(hive.table), await this.#inputOf(hive, signal)];
    using metastore = await this.#open(hive, signal);
    const existing = await ownedTable(metastore, name, this.#owner);
    const { table, omitted } = defineTable(input, existing);
    const changes = existing ? changesBetween(existing, table) : [];
    if (!existing) {
      await metastore.createTable(name, table);
      this.#events.push({ type: "Normal", reason: "Created", message: `Created the Hive table "${name}".` });
    } else if (changes.length > 0) {
      await alter(metastore, name, existing, table);
      const message = `Altered the Hive table "${name}": ${excerpt(changes.join(", "), 700)}.`;
      this.#events.push({ type: "Normal", reason: "Updated", message });
    }

    const shown = omitted.slice(0, OMISSIONS_SHOWN).map(({ path, why }) => `${excerpt(path, 200)}: ${why}`);
    const partial = input.mappings.map((each) => whySourceIsPartial(each, {})).find(Boolean);
    const message = [
      `The Hive table "${name}" stands for it${omitted.length > 0 ? `, but for ${plural(omitted.length, "field")}` : ""}.`,
      ...(partial ? [`Hive reads only _source, and ${partial}.`] : []),
    ].join(" ");
    const status = { connection: hive.connection, table: name, columns: table.columns.length };
    return { status: { ...status, omitted: shown.length > 0 ? shown : undefined }, message };
  }

  /** Follows the deletion policy. Dropping an external table deletes no document. */
  async #release(reference: TableReference, signal: AbortSignal | undefined): Promise<ResourceEvent> {
    const name = qualifiedName(reference.table);
    if (this.#index.spec.deletionPolicy === "Retain") {
      return { type: "Normal", reason: "TableKept", message: `The Hive table "${name}" stays as it is.` };
    }
    try {
      using metastore = await this.#open(reference, signal);
      if (await ownedTable(metastore, name, this.#owner)) await metastore.dropTable(name);
      return { type: "Normal", reason: "Deleted", message: `The Hive table "${name}" is gone.` };
    } catch (error) {
      if (!(error instanceof Fault) || !KEEPS_TABLE.has(error.reason)) throw error;
      return {
        type: "Warning",
        reason: "TableKept",
        message: `The Hive table "${name}" was not dropped. ${error.message}`,
      };
    }
  }

  /** Columns follow the mapping that serves, with the fields that documents have added to it, and not yet a migration's. */
  async #inputOf(hive: LiveTableSpec, signal: AbortSignal | undefined): Promise<TableInput> {
    const [index, namespace] = [this.#index, this.#namespace];
    checkLiveTable(hive, aliasOf(index));
    const endpoint = await resolveEndpoint(namespace, "elasticsearch", index.spec.connection, "spec.connection");
    using client = new SearchClient(endpoint, namespace.readSecret, { ...this.#timeouts, signal });
    const found = await unlessMissing(client.api.indices.getMapping({ index: aliasOf(index) }));
    const live = Object.entries(found ?? {}).sort(([first], [second]) => (first < second ? -1 : 1));
    // A series has its template's fields even while it has no index.
    const declared = isSeries(index) || live.length === 0 ? [index.spec.mappings ?? {}] : [];
    const mappings = [...declared, ...live.map(([, each]) => each.mappings as Mappings)];
    return { index, hive, owner: this.#owner, urls: endpoint.urls ?? [endpoint.url ?? ""], mappings };
  }

  async #open({ connection }: TableReference, signal: AbortSignal | undefined): Promise<Metastore> {
    const endpoint = await resolveEndpoint(this.#namespace, "hive", connection, "spec.hive.connection");
    return Metastore.open(endpoint, this.#namespace.readSecret, { ...this.#timeouts, signal });
  }
}
