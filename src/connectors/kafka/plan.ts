// Checks and completes a Kafka source's spec. It needs no client, so that checking a manifest loads none.
import { DateTime } from "luxon";
import { RE2JS } from "re2js";
import type { TargetSpec } from "../../api/target.ts";
import { invalidSpec, messageOf } from "../../core/fault.ts";
import { readsDocument } from "../../transforms/expression.ts";
import type { SourcePlanner } from "../connector.ts";
import { isRegistered, type KafkaEndpoints, type KafkaPlan, type KafkaSourceSpec } from "./schema.ts";

/** The operator matches topics too, for the lag. */
const MAX_PATTERN_STEPS = 2000;

export const keyFormatOf = ({ keyFormat, envelope, valueFormat }: KafkaSourceSpec): KafkaSourceSpec["valueFormat"] =>
  keyFormat ?? (envelope ? valueFormat : "text");

export function topicMatcher({ topicPattern }: Pick<KafkaSourceSpec, "topicPattern">): (topic: string) => boolean {
  if (topicPattern === undefined) return () => true;
  try {
    const pattern = RE2JS.compile(topicPattern);
    if (pattern.programSize() > MAX_PATTERN_STEPS) throw new Error("it repeats too much");
    return (topic) => pattern.matches(topic);
  } catch (error) {
    throw invalidSpec(
      "spec.source.kafka.topicPattern",
      `${messageOf(error)}. It is a regular expression, such as logs-.*`,
    );
  }
}

/** "earliest", "latest", or milliseconds. */
export function startOf({ startFrom }: Pick<KafkaSourceSpec, "startFrom">): "earliest" | "latest" | number {
  const word = startFrom.toLowerCase();
  if (word === "earliest" || word === "latest") return word;
  const time = DateTime.fromISO(startFrom.replace(" ", "T"), { zone: "utc" });
  if (/^\d{4}-/.test(startFrom) && time.isValid && time.year >= 1970) return time.toMillis();
  throw invalidSpec("spec.source.kafka.startFrom", "must be earliest, latest, or a time such as 2026-01-31T00:00:00Z.");
}

function check(kafka: KafkaSourceSpec, { idExpression, action }: TargetSpec, path: string): void {
  topicMatcher(kafka);
  startOf(kafka);
  const registered = [kafka.valueFormat, keyFormatOf(kafka)].find(isRegistered);
  if (registered && !kafka.schemaRegistry) {
    throw invalidSpec(`${path}.schemaRegistry`, `is required for ${registered}.`);
  }
  if (kafka.unwrapSchema && kafka.valueFormat !== "json") {
    throw invalidSpec(`${path}.unwrapSchema`, "applies only to valueFormat json.");
  }
  if (kafka.idFromKey && idExpression) {
    throw invalidSpec(`${path}.idFromKey`, "cannot be used with spec.target.idExpression.");
  }
  if (!kafka.envelope) return;
  if (kafka.valueFormat === "text") throw invalidSpec(`${path}.valueFormat`, "cannot be text with an envelope.");
  if (action === "Create") {
    throw invalidSpec(`${path}.envelope`, "updates and deletes documents, which Create and data streams cannot.");
  }
  if (kafka.idFromKey === false && !idExpression) {
    throw invalidSpec(`${path}.idFromKey`, "is needed with an envelope, unless idExpression is set.");
  }
}

/** Whether a message's key names its document. */
function isKeyed({ idFromKey, envelope }: KafkaSourceSpec, { idExpression }: TargetSpec): boolean {
  if (idExpression === undefined) return idFromKey ?? envelope !== undefined;
  return !readsDocument(idExpression) && /\bkey\b/.test(idExpression);
}

export const planner: SourcePlanner<KafkaSourceSpec, KafkaEndpoints, KafkaPlan> = {
  check,
  keysOf: (spec, target) => ({
    givesIds: Boolean(spec.idFromKey ?? spec.envelope),
    hasUpdates: spec.envelope !== undefined || isKeyed(spec, target),
    isChangeLog: spec.envelope !== undefined,
    stableFields: "meta.key or meta.topic",
  }),
  resolve(spec, _, { installation, namespace, name, target }) {
    const [hasEnvelope, keyed] = [spec.envelope !== undefined, isKeyed(spec, target)];
    return {
      ...spec,
      idFromKey: spec.idFromKey ?? (hasEnvelope && !target.idExpression),
      group: spec.group ?? `tributary.${installation}.${namespace}.${name}`,
      isKeyed: keyed,
      tombstonesDelete: keyed && target.action !== "Create",
      // Under Upsert a plain message may be only a part of its document.
      isState: hasEnvelope || (keyed && target.action === "Index"),
      scope: `${namespace}/${name}`,
    };
  },
};
