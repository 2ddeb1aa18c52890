// A message is decoded again as its source would decode it today.
import { unavailableIn } from "../../connectors/kafka/unavailable.ts";
import { sourceTypes } from "../../connectors/registry.ts";
import type { ScanContext } from "../../connectors/streams/ports.ts";
import { at } from "../../core/collections.ts";
import type { Records, Traceable } from "../../core/records.ts";
import { SearchClient } from "../../elasticsearch/client.ts";
import type { DeadLetterEntry } from "../../state/dead-letter-store.ts";
import type { WorkerContext } from "../host.ts";
import type { DeadLetterDecoder, Decoded } from "../sync/dead-letters/decoder.ts";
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

  async function recordOf(deadLetter: DeadLetterEntry, message: Traceable): Promise<Records> {
    const received = await reader.decode(message);
    const decoded = asDecoded(deadLetter, received);
    if (!received.unavailableOf) return decoded ?? received;
    const row = decoded ? { ...decoded, unavailableOf: () => unavailableIn(decoded.document(0)) } : received;
    return at(await new UnchangedColumns(search, plan, 0).complete([row]), 0);
  }

  const decode = async (deadLetter: DeadLetterEntry): Promise<Decoded> => {
    if (deadLetter.truncated) return TRUNCATED;
    const message = asReceived(deadLetter);
    const records = await recordOf(deadLetter, message);
    return Array.fromAsync(await changesOf(deadLetter, records, context.toChange), async (decoded) => {
      const change = "change" in decoded && decoded.change;
      return change && (await reader.isDeletedLater?.(message, change)) ? SUPERSEDED : decoded;
    });
  };
  return { target: plan.target, forPage: () => Promise.resolve(decode) };
}

export function workOnDeadLetters(plan: StreamPlan, context: WorkerContext): Promise<void> {
  return runDeadLetterJob(plan, context, (_, opened) => streamDecoder(plan, scanContextOf(plan, context), opened));
}
