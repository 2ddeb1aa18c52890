import { jdbcSyncKind } from "../api/jdbc-sync.ts";
import { validated } from "../api/validate.ts";
import { plural } from "../core/units.ts";
import { resolveSqlPlan } from "../plan/sql-plan.ts";
import { type Finding, verifySql } from "../worker/sql/verify.ts";
import { labelOf, Manifests } from "./manifests.ts";

interface Options {
  filename: string[];
  name?: string;
  ignoreForeign: boolean;
  installation: string;
}

function lineFor({ verdict, id, foreign, remark = foreign ? "not written by this sync" : undefined }: Finding): string {
  // Quoted where it could pass for more than an id.
  return `${verdict} ${/^[^\s"\p{C}]+$/u.test(id) ? id : JSON.stringify(id)}${remark ? ` (${remark})` : ""}`;
}

export default async function verify(
  { filename, name, ignoreForeign, installation }: Options,
  signal: AbortSignal,
): Promise<number> {
  const manifests = await Manifests.read(filename);
  const syncs = manifests.resources.filter(
    ({ kind, metadata }) => kind === jdbcSyncKind.kind && (name ?? metadata.name) === metadata.name,
  );
  if (syncs.length === 0) throw new Error(`The manifests hold no JdbcSync${name ? ` called ${name}` : ""}.`);

  let exitStatus = 0;
  for (const sync of syncs) {
    const namespace = { ...manifests.namespace(sync.metadata.namespace, installation), onlyReads: true };
    const findings = verifySql(
      await resolveSqlPlan(validated(jdbcSyncKind, sync), namespace),
      namespace.readSecret,
      signal,
    );
    const counts = { missing: 0, extra: 0, differing: 0 };
    let next;
    while (!(next = await findings.next()).done) {
      if (next.value.foreign && ignoreForeign) continue;
      console.log(lineFor(next.value));
      counts[next.value.verdict]++;
      exitStatus = 1;
    }
    console.error(
      `${labelOf(sync)}: the query gives ${plural(next.value, "document")}; ${counts.missing} missing, ${counts.extra} extra, ${counts.differing} differing.`,
    );
  }
  return exitStatus;
}
