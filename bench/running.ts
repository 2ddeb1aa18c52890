// `tributary run` as a process that stays up, for what is measured after its start.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { builds, cpuOf, timed } from "./measure.ts";

/** Resolves once it has printed `reason`. */
export async function running(manifests, reason) {
  const child = spawn(`${builds.current}/dist/cli/main.js`, ["run", "-f", "-"], { stdio: ["pipe", "ignore", "pipe"] });
  const exited = once(child, "exit");
  child.stdin.end(JSON.stringify(manifests));
  let printed = "";
  for await (const text of child.stderr.iterator({ destroyOnReturn: false })) {
    if ((printed += text).includes(reason)) break;
  }
  if (!printed.includes(reason)) throw new Error(`It ended before it said ${reason}:\n${printed}`);
  child.stderr.resume();
  return {
    /** What `timed` gives, with the process's CPU seconds meanwhile and its peak memory so far. */
    async during(work) {
      const before = cpuOf(child.pid).own;
      const times = await timed(work);
      const kilobytes = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1];
      return { ...times, cpu: cpuOf(child.pid).own - before, megabytes: kilobytes * 0.001024 };
    },
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}
