// Starts, enters and stops the namespaces of sandbox.sh, from outside them.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { local } from "../stack/processes.ts";

const SCRIPT = `${import.meta.dirname}/sandbox.sh`;
const PROGRAMS = ["buildah", "debootstrap", "ip", "iptables", "unshare", "nsenter", "findmnt", "pgrep"];

/** Why this machine cannot run the node, if it cannot. */
export function unmetNeed() {
  if (process.platform !== "linux" || process.arch !== "x64") {
    return "Linux on x86-64, since conda-forge has no kubelet for anything else";
  }
  if (process.getuid() !== 0) return "root, to make namespaces and cgroups";
  if (!existsSync("/sys/fs/cgroup/memory/memory.limit_in_bytes")) {
    return "cgroup v1. Use a virtual machine that boots with systemd.unified_cgroup_hierarchy=0";
  }
  const missing = PROGRAMS.filter((program) => spawnSync("which", [program]).status !== 0);
  if (missing.length > 0) {
    return `${missing.join(", ")}. On Debian, install buildah, debootstrap, iproute2, iptables and procps`;
  }
}

/** The command line tells the holder from a stranger that has its id, as after a reboot. */
function isHolder(pid, folder) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(`\0hold\0${folder}\0`);
  } catch {
    return false;
  }
}

function holderOf(folder) {
  const pid = existsSync(`${folder}/holder`) && Number(readFileSync(`${folder}/holder`, "utf8"));
  return pid && isHolder(pid, folder) ? pid : undefined;
}

export const isUp = (folder) => holderOf(folder) !== undefined;

/** Unless it is to `stay`, the sandbox removes itself when this process ends, however that happens. */
export async function startSandbox(folder, { stay = false } = {}) {
  const holder = spawn(SCRIPT, ["hold", folder, ...(stay ? [] : [process.pid])], {
    detached: true,
    stdio: ["ignore", "ignore", "pipe"],
  });
  // The script would notice by itself, but then the prompt would come back before it had finished.
  for (const signal of stay ? [] : ["SIGINT", "SIGTERM"]) {
    process.once(signal, () => stopSandbox(folder).then(() => process.exit(1)));
  }
  let errors = "";
  holder.stderr.on("data", (text) => (errors += text));
  while (!existsSync(`${folder}/ready`)) {
    if (holder.exitCode !== null) throw new Error(`The node's namespaces could not be made.\n${errors}`);
    await sleep(50);
  }
  holder.stderr.unref();
  holder.unref();
}

export async function stopSandbox(folder) {
  const holder = holderOf(folder);
  if (holder) process.kill(holder, "SIGTERM");
  while (holder && isHolder(holder, folder)) await sleep(100);
  await run([SCRIPT, "remove", folder]);
}

/** Runs a command on this process's terminal, and gives its exit code. */
export async function run([program, ...args], env = {}) {
  const [code] = await once(spawn(program, args, { stdio: "inherit", env: { ...process.env, ...env } }), "exit");
  return code ?? 1;
}

/** The same inside, with the node's programs on the PATH. */
export function runInSandbox(folder, command) {
  const programs = ["kubernetes/bin", "containerd/usr/bin", "containerd/usr/sbin"].map((bin) => local(bin));
  return run([SCRIPT, "enter", folder, ...command], { PATH: [...programs, process.env.PATH].join(":") });
}
