// A replay reads each row again from the database, which alone knows whether it has since changed or gone.
import { NULL_KEY } from "../../connectors/jdbc/parents.ts";
import type { Key } from "../../connectors/jdbc/sql.ts";
import { refused } from "../../core/fault.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import type { Change } from "../../engine/ports.ts";
import type { DeadLetterEntry } from "../../state/dead-letter-store.ts";
import type { WorkerContext } from "../host.ts";
import type { DeadLetterDecoder, DecodedDeadLetter, Verdict } from "../sync/dead-letters/decoder.ts";
import { left, SUPERSEDED, wasBefore } from "../sync/dead-letters/decoder.ts";
import { runDeadLetterJob } from "../sync/dead-letters/job.ts";
import { ChangeDetector } from "./change-detector.ts";
import { type OpenQuery, openQuery } from "./context.ts";
import { type PendingChange, PendingRecords } from "./pending-changes.ts";
import type { SqlPlan } from "./plan.ts";
import { readCheckpoint } from "./state.ts";

const nameOf = ({ position }: DeadLetterEntry): string => position.key as string;

async function rowDecoder({ plan, query, pageSize }: OpenQuery, search: SearchClient): Promise<DeadLetterDecoder> {
  const position = (await readCheckpoint(plan, search))?.position;
  if (!position?.loading.done || position.recipe !== plan.specHash) {
    throw refused("The sync is reading every row again, those of its dead letters too.");
  }
  const changeDetector = new ChangeDetector(plan, search, position.book, () => false);
  // A later load has read its row again, and may have had other key columns.
  const isOutdated = (entry: DeadLetterEntry): boolean => wasBefore(position.load, entry);

  const read = async (keys: Key[]): Promise<PendingChange[]> =>
    (await Array.fromAsync(query.withKeys(keys, pageSize))).flatMap(({ items }) => items);
  const decoded = new WeakMap<Change, PendingChange>();

  async function currentAmong(changes: Change[]): Promise<Set<Change>> {
    const now = await read(changes.flatMap((change) => decoded.get(change)?.key ?? []));
    const rows = new Map(now.map(({ key, raw }) => [key.name, raw]));
    return new Set(
      changes.filter((change) => {
        const pending = decoded.get(change);
        return pending && rows.get(pending.key.name) === pending.raw;
      }),
    );
  }

  async function forPage(entries: DeadLetterEntry[]): ReturnType<DeadLetterDecoder["forPage"]> {
    const current = entries.filter((entry) => !isOutdated(entry) && nameOf(entry) !== NULL_KEY);
    const keys = current.map((entry) => query.keyset.keyNamed(nameOf(entry)));
    const changes = new Map((await read(keys)).map((pending) => [pending.key.name, pending]));
    const versions = current.flatMap((entry) => {
      const pending = entry.output === undefined && changes.get(nameOf(entry));
      return pending ? [[pending, entry.version] as const] : [];
    });
    await changeDetector.recordReplayed(new Map(versions));

    function decode(entry: DeadLetterEntry): DecodedDeadLetter | Verdict {
      if (nameOf(entry) === NULL_KEY) return left("It stands for rows with no key, which can have no document.");
      const pending = changes.get(nameOf(entry));
      if (!pending || isOutdated(entry)) return SUPERSEDED;
      const records = new PendingRecords([pending], entry.isLoad ?? false);
      const change = records.change(0, entry.version);
      if (change) decoded.set(change, pending);
      return { records, change };
    }
    return (entry) => Promise.resolve(decode(entry));
  }
  return { target: plan.target, rereadsSource: true, currentAmong, forPage };
}

export function workOnDeadLetters(plan: SqlPlan, context: WorkerContext): Promise<void> {
  return runDeadLetterJob(plan, context, async (search, opened) =>
    rowDecoder(await openQuery(plan, context, opened), search),
  );
}
