import { unlessRejected } from "../../core/fault.ts";
import { type Document, isDocument, type Value } from "../../core/json.ts";
import { jsonValueOf } from "../../formats/messages.ts";
import { cellText } from "../../formats/writing/delimited.ts";
import { messagesIn, sampled, type SourcePreview } from "../streams/preview.ts";
import { storedRecord } from "./messages.ts";
import { keyFormatOf, planner } from "./plan.ts";
import type { KafkaEndpoints, KafkaPlan, KafkaSourceSpec } from "./schema.ts";
import { TopicReader } from "./topic-reader.ts";

/** A line as `kcat -J` prints it, which has a message's key and place beside its value. */
function printedByKcat(line: Buffer): Document | undefined {
  const value = unlessRejected(() => jsonValueOf(line));
  return isDocument(value) && ["topic", "partition", "offset", "payload"].every((field) => field in value)
    ? value
    : undefined;
}

const bytesOf = (value: Value | undefined): Buffer => Buffer.from(cellText(value) ?? "");

export const preview: SourcePreview<KafkaSourceSpec, KafkaEndpoints, KafkaPlan> = {
  async *sample(spec, bytes, target) {
    // A sample is text, so it has as JSON what a registry's schema would decode.
    const asText = (format: string): "text" | "json" => (format === "text" ? "text" : "json");
    const formats = { valueFormat: asText(spec.valueFormat), keyFormat: asText(keyFormatOf(spec)) };
    const plan = planner.resolve?.({ ...spec, ...formats }, {} as KafkaEndpoints, {
      installation: "",
      namespace: "",
      name: "",
      target,
    }) as KafkaPlan;
    const usual = { topic: spec.topics?.[0] ?? "sample", partition: 0, key: null, tombstone: false, headers: {} };
    for (const [offset, line] of messagesIn(bytes, plan.valueFormat === "json").entries()) {
      const printed = printedByKcat(line);
      const message = sampled([printed ? bytesOf(printed.payload) : line], usual);
      const { topic = usual.topic, partition = 0, offset: own = offset, key = null, ts, payload } = printed ?? {};
      const meta = {
        ...message.meta(0),
        topic,
        partition,
        offset: own,
        tombstone: payload === null,
        ...(key !== null && { keyBase64: bytesOf(key).toString("base64") }),
        ...(typeof ts === "number" && { timestamp: new Date(ts).toJSON() }),
      };
      const records = await storedRecord(plan, undefined, { ...message, meta: () => meta });
      const shown = (record: number): Document =>
        Object.fromEntries(Object.entries(records.meta(record)).filter(([name]) => name !== "keyBase64"));
      yield { ...records, meta: shown, ...(!printed && { id: () => "" }) };
    }
  },

  // Outside any group. A sync that starts from `latest` would read nothing yet, so that is taken as `earliest`.
  async *first(plan, endpoints, context) {
    await using reader = new TopicReader(plan, endpoints, context);
    for (const partition of (await reader.scan(0)).partitions) yield* partition;
  },
};
