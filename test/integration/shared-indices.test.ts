// A sync may use another namespace's EsIndex only if that allows it.
import { expect, onTestFinished, test } from "vitest";
import { fileSource } from "../support/file-source.ts";
import { inProcess } from "../support/in-process.ts";
import { jsonLines, lakeConnection, ready, resource, searchConnection } from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";

test("no name, expression, output or export reaches another namespace's EsIndex until that allows it", async () => {
  const sync = await openSync(fileSource, "opensearch");
  const { name, search, folder } = sync;
  const [plain, dated, stream] = ["plain", "dated", "stream"].map((suffix) => `${name}-${suffix}`);
  onTestFinished(async () => {
    await sync.hdfs.remove(`${folder}-out`);
    await search.call("DELETE", `/_data_stream/${stream}`);
    for (const template of [dated, stream]) await search.call("DELETE", `/_index_template/${template}`);
  });
  await sync.put("in/a.json", jsonLines([{ "@timestamp": "2026-01-31T00:00:00Z" }]));
  const connection = "search";
  const run = async (namespace, manifests, patience = "5m") => {
    const all = [...searchConnection(sync.login), lakeConnection(...sync.namenodes), ...manifests];
    const args = ["run", "--once", `--give-up-after=${patience}`, "-o", "json", "-n", namespace];
    const { stdout } = await inProcess(args, all);
    return JSON.parse(stdout)
      .slice(-manifests.length)
      .map((each) => ready(each).reason);
  };
  const declare = async (spec) => {
    const kinds = { [plain]: {}, [dated]: { dated: {} }, [stream]: { dataStream: {} } };
    const indices = Object.entries(kinds).map(([index, kind]) =>
      resource("EsIndex", index, { connection, ...kind, ...spec }),
    );
    expect(await run("owner", indices)).toEqual(["InSync", "InSync", "InSync"]);
  };
  const source = { connection: "lake", path: `${folder}/in` };
  const intruders = [
    ...[
      { target: { connection, index: plain } },
      { target: { connection, index: `${plain}-000001` } },
      { target: { connection, indexExpression: `"${plain}"`, allowedIndices: [`${name}-*`] } },
      { target: { connection, index: `${dated}-2026.01.31` } },
      { target: { connection, index: stream, action: "Create" } },
      { target: { connection, index: name }, outputs: [{ name: "copy", index: { connection, index: plain } }] },
    ].map((spec, n) => resource("HdfsToEsSync", `${name}-${n}`, { source, ...spec })),
    resource("EsToHdfsSync", name, {
      source: { connection, index: `${name}-p*` },
      target: { connection: "lake", path: `${folder}-out/export` },
    }),
  ];

  await declare({ allowedNamespaces: ["friend"] });
  expect(await run("default", intruders, "1s")).toEqual(intruders.map(() => "IndexNotShared"));
  expect(await search.hits(`${name}-*`)).toEqual([]);

  await declare({ allowedNamespaces: ["friend", "default"] });
  expect(await run("default", intruders)).toEqual(intruders.map(() => "Completed"));

  await declare({});
  await sync.put("in/b.json", jsonLines([{ "@timestamp": "2026-01-31T00:00:00Z" }]));
  expect(await run("default", intruders, "1s")).toEqual(intruders.map(() => "IndexNotShared"));
});
