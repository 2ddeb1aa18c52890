// What the kinds share of `tributary preview`: from a source's records to what is printed.
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { NO_TARGET, type Target } from "../../api/target.ts";
import type { TransformSpec } from "../../api/transforms.ts";
import { at, chunks, range } from "../../core/collections.ts";
import { Fault, isBlamedOn } from "../../core/fault.ts";
import type { Document } from "../../core/json.ts";
import { type Records, someOf } from "../../core/records.ts";
import type { Timeouts } from "../../core/servers.ts";
import { compileChanges } from "../../engine/addressing.ts";
import { outcomesOf } from "../../engine/changes.ts";
import { describeDeadLetter } from "../../engine/failure-policy.ts";
import type { Change } from "../../engine/ports.ts";
import { allInStage } from "../../engine/stage.ts";
import type { PieceLimits, ReadOptions, RecordFile } from "../../formats/reader.ts";
import { openRecordFile } from "../../formats/record-file.ts";
import { compileSplits } from "../../transforms/split.ts";
import { compileTransforms, operationOf } from "../../transforms/transforms.ts";
import { mapWaiting } from "../../transforms/waiting.ts";
import type { Namespace } from "./references.ts";

const CUTS = { splitSize: Infinity, maxBytes: 2 ** 21, maxRecords: 1000 };

export interface PreviewRequest {
  /** The path of a sample to read in place of the source. */
  input?: string;
  /** The caller stops after this many records, so a source need fetch no more. */
  limit: number;
  steps: boolean;
  namespace: Namespace;
  timeouts: Timeouts & { signal: AbortSignal };
  /** Tells the user something that is no record's fault. */
  warn: (text: string) => void;
}

/** What becomes of one record. It has no change if it is filtered out, and may have several if it is split. */
export interface Previewed {
  changes: Pick<Change, "index" | "id" | "routing" | "source">[];
  problems: string[];
  /** If asked for: the record as it was read, and after each transform. */
  steps?: string[];
}

/** For resolving a plan. Only the Secrets of the servers that the preview reads need then be at hand. */
export const withoutSecrets = ({ namespace }: PreviewRequest): Namespace => ({
  ...namespace,
  readSecret: () => Promise.resolve(""),
});

/** A file's records. They have no default ids, which depend on what the sync's state says of the file. */
export async function* recordsIn(file: RecordFile, modifiedAt: number, cuts: PieceLimits): AsyncGenerator<Records> {
  const modified = new Date(modifiedAt).toJSON();
  for await (const piece of file.pieces({ offset: 0 }, { from: 0, to: Infinity }, cuts)) {
    const records = piece.records(() => "");
    yield { ...records, meta: (record) => ({ ...records.meta(record), modified }) };
  }
}

export async function* sampleRecords(path: string, options: ReadOptions): AsyncGenerator<Records> {
  const status = await stat(path);
  if (!status.isFile()) throw new Error(`${path} is not a file.`);
  async function* read(from: number, to: number): AsyncGenerator<Buffer> {
    if (from < to) yield* createReadStream(path, { start: from, end: to - 1 });
  }
  yield* recordsIn(await openRecordFile({ path, length: status.size, read }, options), status.mtimeMs, CUTS);
}

type Step = (doc: Document, meta: () => Document) => (Document | Fault | undefined)[];

function compileStep(spec: TransformSpec, index: number): Step {
  if (spec.split) {
    const split = compileSplits([spec]);
    return (doc, meta) => split(() => doc, meta).map(({ result }) => result);
  }
  const transform = compileTransforms([spec], index);
  return (doc, meta) => {
    try {
      return [transform(doc, meta)];
    } catch (fault) {
      if (!isBlamedOn("record", fault)) throw fault;
      return [fault];
    }
  };
}

/** Gives the lines that show a document before the transforms and after each. */
export function compileTrace(transforms: TransformSpec[]): (doc: Document, meta: () => Document) => string[] {
  const steps = transforms.map((spec, index) => ({
    label: `${index} ${operationOf(spec)}`,
    run: compileStep(spec, index),
  }));
  return (read, meta) => {
    const lines = [`read: ${JSON.stringify(read)}`];
    let docs = [read];
    for (const { label, run } of steps) {
      docs = mapWaiting(docs, (doc) => {
        const before = JSON.stringify(doc);
        return run(doc, meta).flatMap((result) => {
          const isOver = result === undefined || result instanceof Fault;
          const after = isOver ? (result ? "fails" : "filtered out") : JSON.stringify(result);
          lines.push(`${label}: ${after === before ? "unchanged" : after}`);
          return isOver ? [] : [result];
        });
      }).flat();
    }
    return lines;
  };
}

function traceOf(records: Records, record: number, trace: ReturnType<typeof compileTrace>): string[] {
  const kind = records.kindOf?.(record) ?? "write";
  return kind === "write"
    ? trace(records.document(record), () => records.meta(record))
    : [`read: a ${kind === "skip" ? "record with no document" : kind}`];
}

/** No server is asked about records beyond the limit. */
export async function* previewRecords(
  { transforms, target = NO_TARGET }: { transforms: TransformSpec[]; target?: Target },
  request: PreviewRequest,
  batches: AsyncIterable<Records>,
): AsyncGenerator<Previewed> {
  const [toChange, trace] = [compileChanges(transforms, target), request.steps && compileTrace(transforms)];
  for await (const read of batches) {
    for (const some of chunks(range(read.count), Math.min(request.limit, CUTS.maxRecords))) {
      const records = someOf(read, some);
      const previews = some.map((): Previewed => ({ changes: [], problems: [] }));
      for await (const outcomes of outcomesOf(toChange, records)) {
        for (const { change, ...piece } of outcomes) {
          const { changes, problems } = at(previews, piece.records.pieceOf?.(piece.record).record ?? piece.record);
          if (change instanceof Fault) {
            problems.push(`${change.reason} at ${describeDeadLetter({ ...piece, fault: change, version: 0 })}`);
          }
          // A piece's default id is its record's with a suffix, and a sample's records have none.
          else if (change) changes.push({ ...change, id: change.id.replace(/^(\.\d+)+$/, "") });
        }
      }
      const traces = trace ? await allInStage(some, (record) => traceOf(read, record, trace)) : [];
      for (const [place, previewed] of previews.entries()) {
        const steps = traces[place];
        yield steps && !(steps instanceof Fault) ? { ...previewed, steps } : previewed;
      }
    }
  }
}
