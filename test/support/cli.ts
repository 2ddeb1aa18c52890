import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { expect, onTestFinished } from "vitest";
import { root } from "../stack/processes.ts";
import { asYaml } from "./manifests.ts";

export const waitToSay = (output, text) => expect.poll(() => output.stderr, { interval: 50 }).toMatch(text);

/** Starts the built executable. Manifests, if given, go to its standard input. */
export function startCli(args, manifests, build = root) {
  const child = spawn(`${build}/dist/cli/main.js`, [...args, ...(manifests ? ["-f", "-"] : [])], {
    cwd: root,
    // Its first line, which has options that bound its memory, looks for Node on the PATH.
    env: { ...process.env, PATH: `${dirname(process.execPath)}:${process.env.PATH}` },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdin.on("error", () => undefined).end(manifests && asYaml(manifests));
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => (output[stream] += text));
  }
  const ended = once(child, "close").then(([exitCode]) => ({ exitCode, ...output }));

  return {
    ended,
    output,
    pid: child.pid,
    signal: (name) => child.kill(name),
    terminate: () => child.kill("SIGTERM"),
    kill: () => (child.kill("SIGKILL"), ended),
    says: (text) => waitToSay(output, text),
  };
}

export const cli = (args, manifests) => startCli(args, manifests).ended;
