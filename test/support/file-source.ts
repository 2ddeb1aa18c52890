import { onTestFinished } from "vitest";
import { readStack } from "../stack/stack.ts";
import { hdfsAdmin } from "./hdfs.ts";
import { lakeConnection, resource } from "./manifests.ts";

/** An HDFS folder of a sync's own. */
export function fileSource(name) {
  const { hdfs: server } = readStack();
  const hdfs = hdfsAdmin(server);
  const folder = `/tests/${name}`;
  const namenodes = [server.url];
  let produced = 0;
  onTestFinished(async () => void (await hdfs.remove(folder)));

  return {
    hdfs,
    folder,
    namenodes,
    put: (file, content) => hdfs.put(`${folder}/${file}`, content),
    append: (file, content) => hdfs.append(`${folder}/${file}`, content),
    /** Adds records, given as JSON text, after all earlier ones. */
    produce: (records) => hdfs.put(`${folder}/part-${produced++}.json`, records.join("\n")),
    manifests: ({ source, ...spec }) => [
      lakeConnection(...namenodes),
      resource("HdfsToEsSync", name, { ...spec, source: { connection: "lake", path: folder, ...source } }),
    ],
  };
}
