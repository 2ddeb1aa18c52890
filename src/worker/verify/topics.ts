import type { Endpoint, ReadSecret } from "../../api/connection.ts";
import { Brokers, EARLIEST, LATEST } from "../../connectors/kafka/brokers.ts";
import { startTime } from "../../connectors/kafka/positions.ts";
import { type KafkaReading, topicMatcher } from "../../connectors/kafka/reading.ts";
import { SchemaRegistry } from "../../connectors/kafka/registry.ts";
import { scanPartition } from "../../connectors/kafka/scan.ts";
import { WebClient } from "../../connectors/web/client.ts";
import { amountOf, plural } from "../../core/units.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import { compileChanges } from "../../engine/addressing.ts";
import type { StreamPlan } from "../../plan/stream-plan.ts";
import { StreamStore } from "../../state/stream-state.ts";
import { WORKER_TIMEOUT_MS } from "../persist.ts";
import { Audit, type Verification } from "./audit.ts";

export async function* verifyTopics(
  plan: StreamPlan,
  { reading, endpoint }: { reading: KafkaReading; endpoint: Endpoint<"kafka"> },
  readSecret: ReadSecret,
  signal: AbortSignal,
): Verification {
  const patience = { timeout: WORKER_TIMEOUT_MS, signal };
  const { schemaRegistry } = plan.endpoints;
  using search = new SearchClient(plan.search, readSecret, patience);
  using registry = schemaRegistry && new SchemaRegistry(new WebClient(schemaRegistry, readSecret, patience));
  await using brokers = new Brokers(endpoint, readSecret, patience);

  const partitions = await brokers.partitionsOf(reading.topics, topicMatcher(reading));
  const since = (await new StreamStore(search, plan.identity).get())?.value.since;
  const starts = await brokers.offsetsAt(partitions, startTime(reading, since ?? LATEST));
  const ends = await brokers.offsetsAt(partitions, LATEST);
  const scanner = { brokers, reading, registry, maxBytes: amountOf(plan.batch.maxBytes), signal };
  const toChange = compileChanges(plan.transforms, plan.target);
  const audit = await Audit.begin(search, plan.target);
  for (const partition of partitions) {
    const [from = -1, to = 0] = [starts.get(partition.unit), ends.get(partition.unit)];
    if (from >= 0) yield* audit.readStrand(scanPartition(scanner, partition, { from, to }), toChange);
  }
  yield* audit.differences();

  const summary = `${plural(partitions.length, "partition")}, with ${plural(audit.compared, "record")} to write`;
  if ((await brokers.offsetsAt(partitions, EARLIEST)).values().some((offset) => offset > 0)) {
    return `${summary} (older ones have expired, so documents that no record gives are not listed)`;
  }
  for await (const ids of audit.strays()) {
    for (const id of ids) yield { verdict: "extra", id, foreign: true, remark: "in none of the messages" };
  }
  return summary;
}
