import { expect, test } from "vitest";
import { runHadoop } from "../stack/hdfs.ts";
import { fileSource } from "../support/file-source.ts";
import { jsonLines, numbered } from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";

test("reads from a NameNode in safe mode", async () => {
  const sync = await openSync(fileSource);
  await sync.put("a.json", jsonLines(numbered(100)));
  await runHadoop("hdfs.tools.DFSAdmin", "-safemode", "enter");
  try {
    await sync.run();
  } finally {
    await runHadoop("hdfs.tools.DFSAdmin", "-safemode", "leave");
  }

  expect(await sync.documents()).toEqual(numbered(100));
});
