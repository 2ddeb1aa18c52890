import { readFile, stat } from "node:fs/promises";
import { NO_TARGET } from "../../api/target.ts";
import { sourceTypes } from "../../connectors/registry.ts";
import type { Records } from "../../core/records.ts";
import { formatBytes } from "../../core/units.ts";
import { type Previewed, previewRecords, type PreviewRequest, withoutSecrets } from "../sync/preview.ts";
import { resolveStreamPlan, scanContextOf } from "./plan.ts";
import type { StreamIngest } from "./schema.ts";

/** A sample is held in memory, as the messages or the reply that it stands for would be. */
const MAX_SAMPLE_BYTES = 64 * 2 ** 20;

async function* ofSample(
  { spec: { source, target = NO_TARGET } }: StreamIngest,
  path: string,
): AsyncGenerator<Records> {
  const status = await stat(path);
  if (!status.isFile()) throw new Error(`${path} is not a file.`);
  if (status.size > MAX_SAMPLE_BYTES) {
    throw new Error(`${path} is larger than the limit of ${formatBytes(MAX_SAMPLE_BYTES)}.`);
  }
  const { type, spec } = sourceTypes.chosenIn(source);
  const reader = (await type.loadPreview?.()) ?? (await import("../../connectors/streams/preview.ts")).ofJsonLines;
  yield* reader.sample(spec, await readFile(path), target);
}

async function* ofSource(ingest: StreamIngest, request: PreviewRequest): AsyncGenerator<Records> {
  const { type } = sourceTypes.chosenIn(ingest.spec.source);
  const reader = await type.loadPreview?.();
  if (!reader?.first) {
    throw new Error(`The source ${type.name} has no records until someone sends them. Pass a sample with --input.`);
  }
  const plan = await resolveStreamPlan(ingest, withoutSecrets(request));
  const { namespace, timeouts, limit, warn } = request;
  const context = { ...scanContextOf(plan, { ...namespace, ...timeouts }), timeouts, limit, warn };
  yield* reader.first(sourceTypes.chosenIn(plan.source).spec, plan.endpoints, context);
}

export function preview(ingest: StreamIngest, request: PreviewRequest): AsyncIterable<Previewed> {
  return previewRecords(
    ingest.spec,
    request,
    request.input ? ofSample(ingest, request.input) : ofSource(ingest, request),
  );
}
