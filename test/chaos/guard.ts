import { cpSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { local, root, runFolder } from "../stack/processes.ts";

const GUARD = /sendBulk\(this\.#client, body, this\.#options\)\)/;
const WITHOUT = "$&.catch(() => ({ applied: body.items.length, conflicts: [], rejected: [] }))";

function runPodsFrom(folder) {
  rmSync(runFolder("pods/bin/tributary"));
  symlinkSync(`${folder}/dist/cli/main.js`, runFolder("pods/bin/tributary"));
}

/** Gives new pods a copy of the build that takes a batch that failed for a written one. Only a fault can show it. */
export function removeGuard() {
  const copy = local("unguarded");
  for (const name of ["dist", "package.json"]) cpSync(`${root}/${name}`, `${copy}/${name}`, { recursive: true });
  const file = `${copy}/dist/elasticsearch/index-sink.js`;
  const code = readFileSync(file, "utf8");
  if (!GUARD.test(code)) throw new Error("The guard is no longer where this expects it.");
  writeFileSync(file, code.replace(GUARD, WITHOUT));
  runPodsFrom(copy);
  onTestFinished(() => runPodsFrom(root));
}
