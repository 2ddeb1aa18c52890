// A message is decoded again as its source would decode it today.
import { unavailableIn } from "../../connectors/kafka/unavailable.ts";
import { sourceTypes } from "../../connectors/registry.ts";
import type { ScanContext } from "../../connectors/streams/ports.ts";
import { at } from "../../core/collections.ts";
import type { Records } from "../../core/records.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import type { DeadLetterEntry } from "../../state/dead-letter-store.ts";
import type { WorkerContext } from "../host.ts";
import type { DeadLetterDecoder, Verdict } from "../sync/dead-letters/decoder.ts";
import { asDecoded, asReceived, changesOf, SUPERSEDED, TRUNCATED } from "../sync/dead-letters/decoder.ts";
import { runDeadLetterJob } from "../sync/dead-letters/job.ts";
import { UnchangedColumns } from "./change-events/unchanged-columns.ts";
import { scanContextOf, type StreamPlan } from "./plan.ts";

async function streamDecoder(
  plan: StreamPlan,
  context: ScanContext,
  opened: AsyncDisposableStack,
): Promise<DeadLetterDecoder> {
  const { type, spec } = sourceTypes.chosenIn(plan.source);
  const reader = await type.openReader(spec, plan.endpoints, context);
  opened.defer(() => reader[Symbol.asyncDispose]?.());
  const search = opened.use(new SearchClient(plan.search, context.readSecret, context.timeouts));

  async function recordOf(deadLetter: DeadLetterEntry): Promise<Records | Verdict> {
    if (deadLetter.truncated) return TRUNCATED;
    const received = await reader.decode(asReceived(deadLetter));
    const decoded = asDecoded(deadLetter, received);
    if (!received.unavailableOf) return decoded ?? received;
    const row = decoded ? { ...decoded, unavailableOf: () => unavailableIn(decoded.document(0)) } : received;
    return at(await new UnchangedColumns(search, plan, 0).complete([row]), 0);
  }

  return {
    target: plan.target,
    async forPage(deadLetters) {
      const all = await changesOf(deadLetters, recordOf, context.toChange);
      return (deadLetter) =>
        Array.fromAsync(all.get(deadLetter) ?? [], async (decoded) => {
          const change = "change" in decoded && decoded.change;
          return change && (await reader.isDeletedLater?.(asReceived(deadLetter), change)) ? SUPERSEDED : decoded;
        });
    },
  };
}

export function workOnDeadLetters(plan: StreamPlan, context: WorkerContext): Promise<void> {
  return runDeadLetterJob(plan, context, (_, opened) => streamDecoder(plan, scanContextOf(plan, context), opened));
}
