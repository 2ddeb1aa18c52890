import { identityOf } from "../../api/resource.ts";
import { range } from "../../core/collections.ts";
import { isBlamedOn, unlessRejected } from "../../core/fault.ts";
import { type Document, isDocument, type Value } from "../../core/json.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { type RawHit, splitHits } from "../../elasticsearch/hit-page.ts";
import { closePointInTime, openPointInTime } from "../../elasticsearch/point-in-time.ts";
import { SnapshotSearch } from "../../elasticsearch/snapshot-search.ts";
import { allInStage, orThrow } from "../../engine/stage.ts";
import type { Column } from "../../formats/writing/columns.ts";
import { misfitText } from "../../formats/writing/fit.ts";
import { compileTrace, type Previewed, type PreviewRequest, sampleRecords } from "../sync/preview.ts";
import { resolveEndpoint } from "../sync/references.ts";
import { compileCheckedRows } from "./misfits.ts";
import { contentOf, type ExportContent } from "./plan.ts";
import { metaOf, sourceOf, subjectOf } from "./rows.ts";
import type { EsToHdfsSync } from "./schema.ts";
import { checkIndices, columnsOf, readFields } from "./snapshot.ts";

/** A row is shown as a JSON object, whatever the format of the files. */
function compilePreview(
  content: ExportContent,
  columns: Column[] | undefined,
  request: PreviewRequest,
): (hits: RawHit[]) => Promise<Previewed[]> {
  const [toRow, trace] = [compileCheckedRows(content, columns), request.steps && compileTrace(content.transforms)];
  const named = (row: Value[]): string =>
    JSON.stringify(Object.fromEntries(row.map((value, place) => [columns?.[place]?.name, value])));
  function previewed(hit: RawHit): Previewed {
    const steps = trace ? unlessRejected(() => trace(sourceOf(hit), () => metaOf(hit))) : undefined;
    try {
      const { row, misfits } = toRow(hit);
      const problems = [...new Set(misfits.map((misfit) => `${subjectOf(hit)}: ${misfitText(misfit)}`))];
      if (row === undefined || problems.length > 0) return { changes: [], problems, steps };
      const { id, index, routing } = metaOf(hit) as Record<string, string | null>;
      const source = Array.isArray(row) ? named(row) : row;
      return {
        changes: [{ index: index ?? "", id: id ?? "", routing: routing ?? undefined, source }],
        problems,
        steps,
      };
    } catch (fault) {
      if (!isBlamedOn("record", fault)) throw fault;
      return { changes: [], problems: [`${subjectOf(hit)}: ${fault.message}`], steps };
    }
  }
  return async (hits) => (await allInStage(hits, previewed)).map(orThrow);
}

/** A sample has documents, or hits with their `_source`. */
function asHits(value: Document, number: number, index: string): RawHit[] {
  const {
    _id = String(number),
    _index = index,
    _routing,
    _source,
  } = isDocument(value._source) ? value : ({ _source: value } as Document);
  return splitHits(Buffer.from(JSON.stringify({ hits: { hits: [{ _index, _id, _routing, _source }] } }))).hits;
}

/** With no mapping at hand, only the columns that declare a type are held to one. */
async function* ofSample(content: ExportContent, request: PreviewRequest, path: string): AsyncGenerator<Previewed> {
  const declared = content.target.columns;
  const typed = declared && (await columnsOf(content, () => Promise.resolve([])));
  const columns = typed?.map((column, place): Column =>
    declared?.[place]?.type ? column : { ...column, type: { kind: "any" } },
  );
  const previewed = compilePreview(content, columns, request);
  let number = 0;
  for await (const records of sampleRecords(path, { format: {} })) {
    for (const record of range(records.count)) {
      const document = unlessRejected(() => records.document(record));
      number++;
      if (document) yield* await previewed(asHits(document, number, content.source.index));
      else yield { changes: [], problems: [`Record ${number} is no JSON object.`] };
    }
  }
}

async function* ofIndex(sync: EsToHdfsSync, request: PreviewRequest): AsyncGenerator<Previewed> {
  const { namespace, timeouts, limit } = request;
  const plan = { ...contentOf(sync), identity: identityOf(namespace.installation, sync) };
  const endpoint = await resolveEndpoint(namespace, "elasticsearch", plan.source.connection, "spec.source.connection");
  using cluster = new SearchClient(endpoint, namespace.readSecret, timeouts);
  const pit = await openPointInTime(cluster, plan.source);
  if (!pit) return;
  try {
    await checkIndices({ plan, cluster }, pit.indices);
    const previewed = compilePreview(plan, await columnsOf(plan, () => readFields({ plan, cluster }, pit)), request);
    const search = new SnapshotSearch(
      cluster,
      { ...plan.source, pageSize: Math.min(plan.source.pageSize, limit) },
      pit,
    );
    for await (const hits of search.pages({ id: 0, max: 1 }, undefined, true)) {
      yield* await previewed(hits);
    }
  } finally {
    await closePointInTime(cluster, pit);
  }
}

export function preview(sync: EsToHdfsSync, request: PreviewRequest): AsyncIterable<Previewed> {
  return request.input ? ofSample(contentOf(sync), request, request.input) : ofIndex(sync, request);
}
