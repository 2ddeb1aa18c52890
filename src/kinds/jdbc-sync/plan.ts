import type { LogRequest } from "../../connectors/jdbc/log/change-log.ts";
import type { JdbcEndpoint } from "../../connectors/jdbc/schema.ts";
import { zoneInUrl } from "../../connectors/jdbc/time-zone.ts";
import { digest } from "../../core/digest.ts";
import { invalidSpec } from "../../core/fault.ts";
import { checkTimeZone } from "../../transforms/date.ts";
import { withoutTuning } from "../../transforms/inputs.ts";
import { refuseSplit } from "../../transforms/split.ts";
import { type Replaced, writerAlias } from "../es-index/replacement.ts";
import { aliasOf } from "../es-index/schema.ts";
import { checkSync, resolveSyncPlan, type SyncPlan, withUpdates, withWholeColumns } from "../sync/plan.ts";
import { type Namespace, resolveEndpoint } from "../sync/references.ts";
import { checkReplace, replacedIndex } from "../sync/replacing.ts";
import type { JdbcSync } from "./schema.ts";

export interface SqlPlan extends SyncPlan, Pick<JdbcSync["spec"], "source" | "reconcile" | "approveLoad"> {
  kind: "JdbcSync";
  jdbc: JdbcEndpoint;
  /** Changes when the same rows would give other documents, which calls for a new load. */
  specHash: string;
  /** Changes when documents go to another place, where none of the earlier ones are. */
  destination: string;
  /** The EsIndex, under `mode: Replace`. `target.index` is then the writer's alias. */
  replaces?: Replaced;
  /** Under `capture: Log`. Only an operator can drop a slot that its worker has left behind. */
  slot?: LogRequest["slot"];
}

/** A checkpoint stores this digest, in which the spec hash has its stored name. */
export const revisionOf = ({ specHash, ...rest }: SqlPlan): string => digest({ ...rest, recipe: specHash });

export const destinationOf = ({ search }: SyncPlan, name: string | undefined): string => digest([search.name, name]);

function refuseLogstashParameter(query: string | undefined, path: string): void {
  if (!query?.includes(":sql_last_value")) return;
  const remedy = "Remove that condition, and list each table with its key and cursor column under spec.source.changes.";
  throw invalidSpec(path, `:sql_last_value is Logstash's, and queries here take no parameters. ${remedy}`);
}

/** Everything that can be found wrong with no server. */
export function checkSqlSync({ spec }: JdbcSync): void {
  const { query, key, fold, changes, timeZone } = spec.source;
  checkSync(spec);
  checkReplace(spec.target);
  refuseSplit(
    spec.transforms,
    "a JdbcSync has one document for each key. Unnest the list in the query, and add its item to source.key.",
  );
  refuseLogstashParameter(query, "spec.source.query");
  if (timeZone !== undefined) checkTimeZone(timeZone, "spec.source.timeZone");
  for (const [position, change] of changes.entries()) {
    refuseLogstashParameter(change.query, `spec.source.changes[${position}].query`);
    if (change.key.length !== key.length) {
      throw invalidSpec(`spec.source.changes[${position}].key`, "must have as many columns as spec.source.key.");
    }
  }
  const unidentified = Object.keys(fold).find((field) => !fold[field]?.distinctBy);
  if (unidentified !== undefined && Object.keys(fold).length > 1) {
    const remedy = "Name the child's key, or the folded column itself to keep distinct values.";
    throw invalidSpec(
      `spec.source.fold.${unidentified}.distinctBy`,
      `is required with several folds, since their joins multiply each other's rows. ${remedy}`,
    );
  }
  if (spec.source.capture === "Poll" && changes.length === 0 && !spec.reconcile.enabled) {
    throw invalidSpec("spec.reconcile.enabled", "must be true when there are no spec.source.changes.");
  }
}

function slotOf({ capture, keepSlot }: SqlPlan["source"], { isLocal }: Namespace): SqlPlan["slot"] {
  if (capture === "Poll") return undefined;
  if (!isLocal) return "Supervised";
  return keepSlot ? "Unsupervised" : "Temporary";
}

export async function resolveSqlPlan(sync: JdbcSync, namespace: Namespace): Promise<SqlPlan> {
  const jdbc = await resolveEndpoint(namespace, "jdbc", sync.spec.source.connection, "spec.source.connection");
  const shared = withWholeColumns(withUpdates(await resolveSyncPlan(sync, namespace)));
  const urlZone = zoneInUrl(jdbc, "spec.source.connection");
  const source = { ...sync.spec.source, timeZone: sync.spec.source.timeZone ?? urlZone };
  const { connection, query, key, fold, maxChildren, timeZone } = source;
  const { transforms, reconcile, approveLoad } = sync.spec;
  const replaces = replacedIndex(sync, namespace);
  const target = { ...sync.spec.target, createIndex: undefined, mode: replaces && sync.spec.target.mode };
  const index = replaces ? writerAlias(aliasOf(replaces)) : shared.target.index;
  return {
    ...shared,
    kind: "JdbcSync",
    target: { ...shared.target, index },
    source,
    reconcile,
    jdbc,
    replaces,
    approveLoad,
    slot: slotOf(source, namespace),
    specHash: digest([connection, query, key, fold, maxChildren, timeZone, withoutTuning(transforms), target]),
    destination: destinationOf(shared, index ?? shared.target.dated?.name),
  };
}
