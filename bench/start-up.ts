// What a command costs before it has done any work.
import { hdfsAdmin } from "../test/support/hdfs.ts";
import { lakeConnection, uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { syncManifests } from "./loads.ts";
import { builds, interleave, measureProcess, printResults } from "./measure.ts";
import { weblogLines } from "./weblogs.ts";

export async function startUp(stack, front, rounds) {
  const [name, hdfs] = [uniqueName(), hdfsAdmin(stack.hdfs)];
  await hdfs.put(`/${name}/hit.json`, weblogLines(1).join());
  const spec = { source: { connection: "lake", path: `/${name}` } };
  const command =
    (...args) =>
    () => {
      const manifests = syncManifests(
        front,
        "HdfsToEsSync",
        [lakeConnection(stack.hdfs.url)],
        spec,
        `${name}-${uniqueName()}`,
      );
      return measureProcess([`${builds.current}/dist/cli/main.js`, ...args, "-f", "-"], {
        input: JSON.stringify(manifests),
      });
    };
  console.log("## Start-up\n");
  const contenders = {
    "Tributary, validating": command("validate"),
    "Tributary, loading one record": command("run", "--once"),
  };
  printResults(await interleave(contenders, 3 * rounds, (contender) => contender()), 2);
  await Promise.all([hdfs.remove(`/${name}`), searchAdmin(stack.elasticsearch).deleteIndices(name)]);
}
