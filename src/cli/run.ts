import { readyCondition } from "../api/conditions.ts";
import { log } from "../core/log.ts";
import { runManifests } from "../worker/local/manifests.ts";
import { Manifests } from "./manifests.ts";
import { Progress } from "./progress.ts";

interface Options {
  filename: string[];
  namespace: string;
  once: boolean;
  address: string;
  output?: "json";
  giveUpAfter?: number;
  installation: string;
}

export default async function run(
  { filename, namespace: defaultNamespace, once, address, output, giveUpAfter, installation }: Options,
  signal: AbortSignal,
): Promise<number> {
  // Everything that a worker logs also reaches its status, which is shown in plain words.
  log.level = "silent";
  const manifests = await Manifests.read(filename, defaultNamespace);
  {
    using progress = new Progress();
    await runManifests(manifests.resources, {
      once,
      address,
      signal,
      giveUpAfter: { atStart: giveUpAfter ?? 10_000, later: giveUpAfter ?? 300_000 },
      namespace: (name) => manifests.namespace(name, installation),
      onStatus: (resource, outcome) => progress.show(resource, outcome),
    });
  }
  if (output === "json") console.log(JSON.stringify(manifests.resources, null, 2));
  return manifests.resources.every((resource) => readyCondition(resource)?.status === "True") ? 0 : 1;
}
