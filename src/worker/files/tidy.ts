// Deletes the documents and dead letters of lines that no longer exist, then updates the ledger.
import { indicesOf } from "../../api/target.ts";
import { documentIds, type SplitNote, type Suspects } from "../../connectors/hdfs/ledger.ts";
import type { Survey } from "../../connectors/hdfs/survey.ts";
import { chunks } from "../../core/collections.ts";
import { DEAD_LETTER_INDEX } from "../../core/reserved.ts";
import { applyOperations } from "../../elasticsearch/bulk.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import { refresh, scroll } from "../../elasticsearch/documents.ts";
import { DeadLetters } from "../../state/dead-letters.ts";
import type { Stored } from "../../state/store.ts";
import type { FileWork } from "./context.ts";

export type StoredNote = SplitNote & { stored: Omit<Stored<SplitNote>, "value"> };
type Sweep = Suspects & { note: SplitNote };

function* idsOf(sweeps: Sweep[]): Generator<string> {
  for (const { note, from, to } of sweeps) {
    const idOf = documentIds(note.file.key, note.split);
    for (let ordinal = from; ordinal < to; ordinal++) yield idOf(ordinal);
  }
}

/** Searches for the ids, since only the index knows which exist, and under what name and routing. */
async function sweep(client: SearchClient, indices: string, sweeps: Sweep[], idIn = (id: string) => id): Promise<void> {
  if (sweeps.length === 0) return;
  await refresh(client, indices);
  for (const [floor, group] of Map.groupBy(sweeps, (each) => each.floor)) {
    for (const ids of chunks(idsOf(group), 5000)) {
      for await (const hits of scroll(client, indices, { query: { ids: { values: ids.map(idIn) } }, _source: false })) {
        const stale = hits.filter(({ _version }) => _version <= floor);
        await applyOperations(
          client,
          stale.map(({ _index, _id, _routing }) => ({
            action: "delete",
            index: _index,
            id: _id,
            routing: _routing,
            version: floor,
          })),
        );
      }
    }
  }
}

/** Every step can be repeated, and is derived from the ledger, so a crash leaves the rest to the next survey. */
export async function tidy(
  { plan, search, state }: FileWork,
  survey: Survey<StoredNote>,
  floor: number,
): Promise<void> {
  const retired = survey.retired.map((note) => ({
    note,
    floor,
    from: 0,
    to: Math.max(note.issued, ...note.suspects.map(({ to }) => to)),
  }));
  const reread = survey.tidied.flatMap(({ note }) => note.suspects.map((suspects) => ({ note, ...suspects })));
  const deadLetters = new DeadLetters(search, plan.identity);

  // Only Index gives a document that is read again a new version.
  await sweep(search, indicesOf(plan.target), plan.target.action === "Index" ? [...retired, ...reread] : retired);
  await sweep(search, DEAD_LETTER_INDEX, [...retired, ...reread], (id) => deadLetters.idOf(id));

  await state.notes.removeAll([...survey.retired, ...survey.forgotten].map(({ stored }) => stored));
  await state.notes.putAll(
    survey.tidied.map(({ note: { stored, ...note }, file }) => {
      const updated = note.file.length === file.length ? file : { ...note.file, path: file.path };
      return { ...stored, value: { ...note, file: updated, suspects: [] } };
    }),
  );
}
