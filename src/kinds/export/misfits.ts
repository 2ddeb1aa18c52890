// Finds every field that does not fit its column, so that one failed run tells all that must be changed.
import { at } from "../../core/collections.ts";
import { excerpt, Fault, isBlamedOn } from "../../core/fault.ts";
import type { RawHit } from "../../elasticsearch/hit-page.ts";
import { SnapshotSearch } from "../../elasticsearch/snapshot-search.ts";
import { allInStage } from "../../engine/stage.ts";
import { Throttle } from "../../engine/throttle.ts";
import type { Column } from "../../formats/writing/columns.ts";
import type { Row } from "../../formats/writing/encoder.ts";
import { doesNotFit, type Misfit, misfitText } from "../../formats/writing/fit.ts";
import { hiveTextLine } from "../../formats/writing/hive-text.ts";
import type { ExportContent, ExportWork } from "./plan.ts";
import { compileRows, subjectOf } from "./rows.ts";
import type { Snapshot } from "./state.ts";

/** The run has failed already, and its owner is waiting to hear why. */
const SEARCH_TIME_MS = 300_000;
/** An object that is not mapped can have a new key in every document. */
const MAX_MISFITS = 200;

/** Like `compileRows`, but gives all of a row's misfits and throws for none. */
export function compileCheckedRows(
  plan: ExportContent,
  columns: Column[] | undefined,
): (hit: RawHit) => { row: Row | undefined; misfits: Misfit[] } {
  let misfits: Misfit[] = [];
  const report = (misfit: Misfit): void => void misfits.push(misfit);
  const toRow = compileRows(plan, columns, report);
  return (hit) => {
    misfits = [];
    const row = toRow(hit);
    if (plan.target.format.hiveText && columns && Array.isArray(row)) hiveTextLine(row, columns, report);
    return { row, misfits };
  };
}

/** The first misfit of each kind in each field. */
class Misfits {
  readonly #found = new Map<string, Misfit & { subject: string }>();

  add(hit: RawHit, misfit: Misfit): void {
    const key = `${misfit.remedy} ${misfit.field}`;
    if (!this.#found.has(key) && this.#found.size < MAX_MISFITS) {
      this.#found.set(key, { ...misfit, subject: subjectOf(hit) });
    }
  }

  /** One passage for each remedy, with all the fields that it applies to. */
  passages(): string[] {
    return [...Map.groupBy(this.#found.values(), ({ remedy }) => remedy).values()].flatMap(([first, ...others]) => {
      if (!first) return [];
      const names = excerpt(others.map(({ field }) => JSON.stringify(field)).join(", "), 1000);
      return `${first.subject}: ${misfitText(first)}${names && ` The same goes for ${names}.`}`;
    });
  }
}

/** Reads the whole snapshot, since the other pods stop when this one fails the run. */
export async function withAllMisfits(work: ExportWork, snapshot: Snapshot, first: Fault): Promise<Fault> {
  const { plan, cluster, context } = work;
  if (!snapshot.pit) return first;
  const [misfits, toRow] = [new Misfits(), compileCheckedRows(plan, snapshot.columns)];
  const throttle = new Throttle(plan.maxRecordsPerSecond, context.signal);
  const pageSize = Math.min(plan.source.pageSize, throttle.perSecond);
  const search = new SnapshotSearch(cluster, { ...plan.source, pageSize }, snapshot.pit);
  const deadline = Date.now() + SEARCH_TIME_MS;
  let checked = 0;
  try {
    for await (const hits of search.pages({ id: 0, max: 1 }, undefined, true)) {
      const found = await allInStage(hits, (hit) => toRow(hit).misfits, context.signal);
      for (const [place, own] of found.entries()) {
        // A hit that fails for another reason, such as a transform, is passed over.
        for (const misfit of own instanceof Fault ? [] : own) misfits.add(at(hits, place), misfit);
      }
      checked += hits.length;
      if (Date.now() > deadline) break;
      await throttle.admit(hits.length);
    }
  } catch (error) {
    // Another pod may have failed the run first, which closes the point in time.
    if (!isBlamedOn("environment", error)) throw error;
  }
  const passages = misfits.passages();
  if (checked >= snapshot.hits) return doesNotFit(passages.join(" ") || first.message);
  const known = passages.some((passage) => passage.startsWith(first.message)) ? passages : [first.message, ...passages];
  const extent = `Only ${checked} of the ${snapshot.hits} documents were checked for more.`;
  return doesNotFit([...known, extent].join(" "));
}
