// Starts and stops the stack's servers as detached processes, so that they can outlive one test run.
import { spawn } from "node:child_process";
import { hash, randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const root = join(import.meta.dirname, "../..");
export const local = (...parts) => join(root, ".local", ...parts);
/** The node of test/real has servers of its own, and sets STACK_RUN_FOLDER for them. */
export const runFolder = (...parts) => join(process.env.STACK_RUN_FOLDER ?? local("run"), ...parts);
export const NOBODY = 65534;
export const javaHome = local("java/lib/jvm");
/** Tests are too short to repay Java's optimizing compiler. Benchmarks set STACK_TUNED, and keep it. */
export const JAVA_COMPILER = process.env.STACK_TUNED ? "-XX:TieredStopAtLevel=4" : "-XX:TieredStopAtLevel=1";

const MEMORY = "/dev/shm";
const memoryFolder = join(MEMORY, `tributary-${hash("sha1", root).slice(0, 8)}`);

function memoryHasRoom() {
  if (!existsSync(MEMORY)) return false;
  const { bavail, bsize } = statfsSync(MEMORY);
  return bavail * bsize > 6 * 2 ** 30;
}

/**
 * Where a server keeps its data: in memory if there is room. On a disk, every test queues behind the others' fsyncs
 * whenever it creates or deletes an index. Benchmarks keep the disk.
 */
export function dataFolder(server) {
  const parent = !process.env.STACK_TUNED && memoryHasRoom() ? join(memoryFolder, server) : runFolder(server);
  mkdirSync(parent, { recursive: true });
  return join(parent, "data");
}

export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

const [FIRST_PORT, PORTS] = [10_000, 22_000];
let portsTried = randomInt(PORTS);

/** Below the range that the kernel gives to outgoing connections, which could take it before its server has started. */
export async function freePort() {
  const port = FIRST_PORT + (portsTried++ % PORTS);
  const server = createServer().listen(port, "127.0.0.1");
  const isFree = await once(server, "listening").catch(() => false);
  if (!isFree) return freePort();
  await once(server.close(), "close");
  return port;
}

export const loopbackAddress = async () => `127.0.0.1:${await freePort()}`;

/** Some servers refuse to run as root. This gives up the user id but keeps access to root's checkout. */
export function unprivileged(command) {
  if (process.getuid() !== 0) return command;
  const keepFileAccess = ["--securebits=+no_setuid_fixup", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"];
  return ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups", ...keepFileAccess, ...command];
}

/** A live process's id with its start time, which tells it from a stranger that takes the id later. */
function identify(pid) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
    return fields[0] === "Z" ? undefined : `${pid} ${fields[19]}`;
  } catch {
    return undefined;
  }
}

const isRunning = (identity) => identify(parseInt(identity)) === identity;

export async function startServer(name, [program, ...args], { env, ready }) {
  write(runFolder("commands", name), JSON.stringify({ command: [program, ...args], env }));
  mkdirSync(runFolder("logs"), { recursive: true });
  const logFile = runFolder("logs", `${name}.log`);
  const log = openSync(logFile, "a");
  const child = spawn(program, args, {
    cwd: runFolder(),
    detached: true,
    stdio: ["ignore", log, log],
    env: { ...process.env, ...env },
  });
  await once(child, "spawn");
  child.unref();
  const identity = identify(child.pid) ?? "";
  write(runFolder("pids", name), identity);

  const deadline = Date.now() + 300_000;
  while (!(await Promise.try(ready).catch(() => false))) {
    if (!isRunning(identity) || Date.now() > deadline) {
      // A dead server left on the list would have the next run take the whole stack for broken.
      await stopServer(name);
      throw new Error(`${name} did not start. Its log ends:\n${readFileSync(logFile, "utf8").slice(-3000)}`);
    }
    await sleep(300);
  }
}

const startedServers = () => (existsSync(runFolder("pids")) ? readdirSync(runFolder("pids")) : []);
// A test may stop a server of its own at any moment.
const identityOf = (name) => (existsSync(runFolder("pids", name)) ? readFileSync(runFolder("pids", name), "utf8") : "");

export const runningServers = () => startedServers().filter((name) => isRunning(identityOf(name)));

async function kill(servers) {
  for (const identity of servers.filter(isRunning)) process.kill(-parseInt(identity), "SIGKILL");
  while (servers.some(isRunning)) await sleep(50);
}

export const serverPid = (name) => parseInt(readFileSync(runFolder("pids", name), "utf8"));

export async function stopServer(name) {
  const pid = serverPid(name);
  await kill([readFileSync(runFolder("pids", name), "utf8")]);
  // A database takes a process that is dead, but not yet reaped, for the holder of its lock file.
  for (let waited = 0; existsSync(`/proc/${pid}`) && waited < 10_000; waited += 100) await sleep(100);
  rmSync(runFolder("pids", name));
}

/** Starts a server that was stopped, without waiting for it to be ready. */
export async function startServerAgain(name) {
  const { command, env } = JSON.parse(readFileSync(runFolder("commands", name), "utf8"));
  await startServer(name, command, { env, ready: () => true });
}

export async function restartServer(name) {
  await stopServer(name);
  await startServerAgain(name);
}

export async function stopServers() {
  await kill(startedServers().map(identityOf));
  for (const folder of [runFolder(), memoryFolder]) rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
}
