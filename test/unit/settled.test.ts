import * as fc from "fast-check";
import { expect, test } from "vitest";
import { fileKey } from "../../src/connectors/hdfs/ledger.ts";
import { withoutSettled } from "../../src/connectors/hdfs/settled.ts";
import { survey } from "../../src/connectors/hdfs/survey.ts";
import { storedFile } from "../support/memory-files.ts";

const surveyor = {
  files: {
    open: ({ length }) => storedFile(Buffer.alloc(length, "\n")),
    find: async (file) => (file.fileId % 2 ? { ...file, path: "/elsewhere" } : undefined),
  },
  source: { format: { text: { field: "line" } }, onFileReplaced: "Replace" },
  splitSize: 100,
  scope: "scope",
  load: "load",
  floor: 1,
};
const listed = (fileId) => ({ path: `/${fileId}`, fileId, length: 5, modified: 5 });
const mostly = (usual, ...others) => fc.constantFrom(...Array(12).fill(usual), ...others);

function noteOf({ fileId, path = `/${fileId}`, scope = "scope", generation = 0, length = 5, modified = 5, ...rest }) {
  const file = { path, fileId, length, modified, generation, key: fileKey(scope, fileId, generation) };
  return { file, ending: "", split: 0, load: "load", state: "open", issued: 1, last: true, suspects: [], ...rest };
}

const anyNote = fc
  .record({
    fileId: fc.nat(5),
    path: mostly(undefined, "/0", "/1", "/gone"),
    scope: mostly("scope", "another"),
    generation: mostly(0, 1, 1),
    length: mostly(5, 3),
    modified: mostly(5, 3),
    split: mostly(0, 1),
    load: mostly("load", "earlier"),
    state: mostly("open", "reading", "closed", "failed"),
    last: mostly(true, false),
    suspects: mostly([], [{ from: 0, to: 1, floor: 0 }]),
  })
  .map(noteOf);

test("setting settled files aside changes nothing that a survey finds", async () => {
  const ledgers = fc.uniqueArray(anyNote, { selector: ({ file, split }) => `${file.key}/${split}` });
  await fc.assert(
    fc.asyncProperty(fc.uniqueArray(fc.nat(4)), ledgers, fc.boolean(), async (ids, notes, wasInterrupted) => {
      const tasks = notes.slice(0, Number(wasInterrupted)).map(({ file }) => ({ file, from: 0, to: 1, bytes: 5 }));
      const rules = { ...surveyor, left: Map.groupBy(tasks, ({ file }) => file.key) };
      const open = await withoutSettled(ids.map(listed), () => notes, rules);
      expect(await survey(open.listing, open.notes, rules)).toEqual(await survey(ids.map(listed), notes, rules));
    }),
    { seed: 20_261_231, numRuns: 2000 },
  );
});

test("of many files, only those that changed are held", async () => {
  const ids = Array.from({ length: 1000 }, (_, id) => id);
  const notes = ids.map((fileId) => noteOf({ fileId, length: fileId === 7 ? 3 : 5 }));
  const open = await withoutSettled([...ids, 1000].map(listed), () => notes, surveyor);
  expect(open).toEqual({ listing: [listed(7), listed(1000)], notes: [notes[7]] });
});
