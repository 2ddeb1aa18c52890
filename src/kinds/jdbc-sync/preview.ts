import { connectTo } from "../../connectors/jdbc/connect.ts";
import { type Parent, ParentQuery } from "../../connectors/jdbc/parents.ts";
import { at } from "../../core/collections.ts";
import { invalidRecord, unlessRejected } from "../../core/fault.ts";
import { joinedKey, type Records } from "../../core/records.ts";
import { amountOf } from "../../core/units.ts";
import { cellText } from "../../formats/writing/delimited.ts";
import { refuseNoOpSteps } from "../../transforms/columns.ts";
import { type Previewed, previewRecords, type PreviewRequest, sampleRecords, withoutSecrets } from "../sync/preview.ts";
import { resolveSqlPlan } from "./plan.ts";
import type { JdbcSync } from "./schema.ts";

/** A sample has one JSON object for each key, with its children already folded. */
async function* ofSample({ spec: { source } }: JdbcSync, path: string): AsyncGenerator<Records> {
  for await (const records of sampleRecords(path, { format: {} })) {
    function id(record: number): string {
      const document = records.document(record);
      const cells = source.key.map((column) => cellText(document[column]) ?? "");
      if (cells.includes("")) throw invalidRecord(`It lacks a column of the key: ${source.key.join(", ")}.`);
      return cells.length === 1 ? at(cells, 0) : joinedKey(cells);
    }
    yield { ...records, id, meta: (record) => ({ key: unlessRejected(() => id(record)) ?? null }) };
  }
}

function recordsOf(parents: Parent[]): Records {
  const raw = (record: number): Buffer => Buffer.from(JSON.stringify(at(parents, record).document));
  return {
    count: parents.length,
    id: (record) => at(parents, record).key.name,
    meta: (record) => ({ key: at(parents, record).key.name }),
    raw,
    columnsOf: (record) => at(parents, record).columns,
    document(record) {
      const { fault, document } = at(parents, record);
      if (fault) throw fault;
      // A copy, since transforms change it in place.
      return { ...document };
    },
  };
}

/** It only runs the query. No slot, publication or cursor is involved, however changes are captured. */
async function* ofQuery(sync: JdbcSync, request: PreviewRequest): AsyncGenerator<Records> {
  const { jdbc, source, batch, transforms } = await resolveSqlPlan(sync, withoutSecrets(request));
  await using database = await connectTo(jdbc, request.namespace.readSecret, request.timeouts, source);
  const query = await ParentQuery.open(database, source, (parent) => ({
    ...parent,
    bytes: JSON.stringify(parent.document).length,
  }));
  await refuseNoOpSteps(transforms, [query.folding.fields]);
  const size = { maxBytes: amountOf(batch.maxBytes), maxRecords: Math.min(request.limit, batch.maxRecords) };
  let after;
  do {
    const { items, next } = await query.page(after, size);
    yield recordsOf(items);
    after = next;
  } while (after);
}

export function preview(sync: JdbcSync, request: PreviewRequest): AsyncIterable<Previewed> {
  return previewRecords(sync.spec, request, request.input ? ofSample(sync, request.input) : ofQuery(sync, request));
}
