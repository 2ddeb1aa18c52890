import { connectTo } from "../../connectors/jdbc/connect.ts";
import type { Server } from "../../connectors/jdbc/dialect.ts";
import { type PageSize, ParentQuery } from "../../connectors/jdbc/parents.ts";
import { amountOf } from "../../core/units.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import type { UnitClaim } from "../../state/claim.ts";
import type { WorkerContext } from "../host.ts";
import type { ChangeDetector, ChangeSet } from "./change-detector.ts";
import { compilePending, type PendingChange } from "./pending-changes.ts";
import type { SqlPlan } from "./plan.ts";
import type { SqlPosition } from "./state.ts";

/** A query with no index to page by sorts its whole result for each page. */
const STATEMENT_TIMEOUT_MS = 600_000;

export interface OpenQuery {
  plan: SqlPlan;
  database: Server;
  query: ParentQuery<PendingChange>;
  pageSize: PageSize;
}

/** What the load, the capture of changes and the sweep of one attempt share. */
export interface SqlContext extends OpenQuery {
  changeDetector: ChangeDetector;
  search: SearchClient;
  claim: UnitClaim<SqlPosition>;
  /** Stop after one poll and one sweep. */
  once: boolean;
  signal: AbortSignal;
}

/** Something to write, and what changes in the position once it is written. */
export interface Step {
  changeSet?: ChangeSet;
  /** Whether it is read again because of a reset, and not because it has changed. */
  isLoad?: boolean;
  delta?: Partial<SqlPosition>;
}

/** Connects, and checks the query against the spec. The connection closes with `opened`. */
export async function openQuery(
  plan: SqlPlan,
  { readSecret, signal }: Pick<WorkerContext, "readSecret" | "signal">,
  opened: AsyncDisposableStack,
): Promise<OpenQuery> {
  const timeouts = { timeout: STATEMENT_TIMEOUT_MS, signal };
  const database = opened.use(await connectTo(plan.jdbc, readSecret, timeouts, plan.source));
  const { toItem, finish } = compilePending(plan, signal);
  const options = { salt: [plan.specHash, plan.transforms], connectAgain: database.connectAgain, finish };
  const query = opened.use(await ParentQuery.open(database, plan.source, toItem, options));
  const pageSize = { maxBytes: amountOf(plan.batch.maxBytes), maxRecords: plan.batch.maxRecords };
  return { plan, database, query, pageSize };
}
