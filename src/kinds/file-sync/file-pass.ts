// A pass over plain files.
import { digest } from "../../core/digest.ts";
import { Fault } from "../../core/fault.ts";
import { emptyDiff } from "../../files/comparison.ts";
import { diff } from "../../files/diff.ts";
import { storedId } from "../../files/split-state.ts";
import type { FileWork } from "./context.ts";
import { matchingFiles } from "./matching.ts";
import { MAX_PASSES, type Pass } from "./pass.ts";
import { diffContextOf, schemasOf } from "./source.ts";
import type { RunState, StoredSplit } from "./state.ts";

export async function filePass(work: FileWork, runState: RunState | undefined): Promise<Pass> {
  const matches = await matchingFiles(work, runState);
  const { listing, isWithheld } = matches;
  return {
    schemas: () => schemasOf(work, listing),
    contentDigest() {
      if (listing.length > 0) {
        return digest(listing.map(({ path, fileId, length, modified }) => [path, storedId(fileId), length, modified]));
      }
      const problem = "The source has no files, and mode: Replace never swaps in an empty index.";
      throw new Fault("environment", "NoFilesFound", problem);
    },
    async compare({ splits, left, load, floor, pass }) {
      async function* unwithheld(): AsyncGenerator<StoredSplit> {
        for await (const saved of splits) if (!isWithheld(saved.file)) yield saved;
      }
      const isLastPass = pass > MAX_PASSES;
      const context = { ...(await diffContextOf(work, runState, matches)), load, floor, isLastPass };
      const found = await diff(listing, unwithheld(), left, context);
      if (isLastPass) {
        found.tasks = emptyDiff().tasks;
        for (const path of found.unsettled) {
          found.failures.push({ path, problem: "It was replaced every time that it was read." });
        }
      }
      const isFederated = context.hasAmbiguousIds || undefined;
      return { found, matchedFiles: listing.length, isFederated, endsRun: found.tasks.length === 0 };
    },
  };
}
