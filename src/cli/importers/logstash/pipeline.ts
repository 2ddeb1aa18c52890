// Each input of a Logstash pipeline becomes a sync, with the filters and the outputs that its events can reach.
import { type Conversion, unlessEmpty } from "../conversion.ts";
import { anyOf, hasField, not, quoted } from "../templates.ts";
import { adoptTimestamp, decorate } from "./common.ts";
import { addFilters } from "./filters.ts";
import { type Input, INPUTS, type Mentions, standIn } from "./inputs.ts";
import { KnownFields, type Step } from "./known-fields.ts";
import { Options } from "./options.ts";
import type { IndexOutput } from "./outputs.ts";
import { destinationsOf } from "./routing.ts";
import { Steps, TEMPORARY } from "./steps.ts";
import { parsePipeline, type Pipeline } from "./syntax.ts";

/** Logstash's [@metadata], which filters and outputs can read but which is never indexed. */
const METADATA = "@metadata";
/** A document's `_id`, `_index` and `_routing` are left out of it when they repeat its address. */
const ADDRESS = [
  ["idExpression", "_id"],
  ["indexExpression", "_index"],
  ["routingExpression", "_routing"],
] as const;

function mentionsIn({ filter, output }: Pipeline): Mentions {
  const text = JSON.stringify([filter, output], (_, value: unknown) => (value instanceof Map ? [...value] : value));
  return (reference) => text.includes(reference) || text.includes(`%{${reference.slice(1, -1)}}`);
}

function addOpeningSteps(input: Input, options: Options, steps: Steps, mentions: Mentions): void {
  if (input.content === "json") adoptTimestamp(steps);
  else if (input.stamp) steps.add({ set: { "@timestamp": input.stamp } });
  // These describe Logstash, not the event, so they are added only for a pipeline that reads them.
  if (mentions("[@version]")) steps.add({ set: { "@version": '"1"' } }, not(steps.has("@version")));
  if (mentions("[event][original]") && input.content === "text") {
    steps.add({ set: { "event.original": "doc.message" } });
  }
  input.begin?.(steps);
  decorate(options, steps);
}

/** Computes any id, index or routing from the metadata, and then drops that and the temporary fields. */
function closed(
  steps: Step[],
  target: IndexOutput | undefined,
  input: Input,
): { transforms: Step[]; target?: IndexOutput } {
  const moved = ADDRESS.filter(([key]) => target?.[key]?.includes(METADATA));
  const text = quoted([steps, target]);
  // Beats put an @metadata field in the JSON that they send.
  const mayHaveMetadata = input.content === "json" || text.includes(METADATA) || text.includes('"keepField"');
  const remove = [...(mayHaveMetadata ? [METADATA] : []), ...(text.includes(TEMPORARY) ? [TEMPORARY] : [])];
  const when = input.content === "row" ? anyOf(...remove.map((name) => hasField([name]))) : undefined;
  const set = Object.fromEntries(moved.map(([key, field]) => [field, target?.[key] ?? ""]));
  return {
    transforms: [...steps, ...(moved.length > 0 ? [{ set }] : []), ...(remove.length > 0 ? [{ remove, when }] : [])],
    target: target && { ...target, ...Object.fromEntries(moved.map(([key, field]) => [key, `doc.${field}`])) },
  };
}

function checkTimestamp(input: Input, options: Options, steps: Step[], destinations: object): void {
  if (input.stamp || steps.some(({ date, set }) => date?.target === "@timestamp" || set?.["@timestamp"])) return;
  const remark = "gives no @timestamp, which Logstash set to the time of reading. Set it from a field if you need one.";
  options[quoted(destinations).includes("@timestamp") ? "warn" : "note"]("this input", remark);
}

function addSync(input: Input, options: Options, pipeline: Pipeline, mentions: Mentions): void {
  const { conversion } = options;
  const known = new KnownFields(input.content === "text" ? ["message"] : undefined);
  const steps = new Steps(conversion, known, { stamp: input.stamp, hasColumns: input.content === "row" });
  steps.group(() => addOpeningSteps(input, options, steps, mentions));
  addFilters(pipeline.filter, steps, conversion);
  // What follows the last step is said above the target.
  for (const remark of conversion.takeUnplaced()) conversion.report({ ...remark, field: remark.field ?? "target" });
  const { id, ...destinations } = destinationsOf(pipeline.output, steps, conversion, input.needsTarget ?? false);
  const { transforms, target } = closed(steps.finish(), destinations.target, input);
  checkTimestamp(input, options, transforms, destinations);
  const fields = input.fields(id, transforms);
  options.finish();
  conversion.add(input.kind, "", options.line, {
    ...fields,
    transforms: unlessEmpty(transforms),
    ...destinations,
    target,
  });
}

export function importLogstash(text: string, conversion: Conversion): void {
  const pipeline = parsePipeline(text);
  const mentions = mentionsIn(pipeline);
  const [first] = pipeline.input;
  if (!first) throw new Error("it has no input. Pass each file of the pipeline with -f.");
  const known = pipeline.input.filter(({ name }) => INPUTS.has(name));
  for (const { name, line } of pipeline.input.filter((plugin) => !known.includes(plugin))) {
    const advice = known.length === 0 ? " An HTTP listener stands in for it." : "";
    conversion.warn(line, `the ${name} input`, `is not carried over.${advice}`, "source");
  }
  for (const plugin of known.length > 0 ? known : [{ ...first, options: [] }]) {
    const options = new Options(plugin, conversion, "source");
    for (const input of (INPUTS.get(plugin.name) ?? standIn)(options, mentions)) {
      addSync(input, options, pipeline, mentions);
    }
  }
}
