// `make test-real`, and the commands that keep its node up between runs. This runs outside the node.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, openSync, realpathSync, rmSync } from "node:fs";
import { cp } from "node:fs/promises";
import { local } from "../stack/processes.ts";
import { archiveOf, buildCurrent, buildEarlier, currentTag } from "./archives.ts";
import { isUp, run, runInSandbox, startSandbox, stopSandbox, unmetNeed } from "./sandbox.ts";

const FOLDER = `${realpathSync(local())}/real`;
const inside = (...command) => runInSandbox(FOLDER, command);

/** Runs that share the node take turns. The lock is let go when this process ends, and with it the input of `cat`. */
async function waitForTurn() {
  const script = 'flock --nonblock 3 || { echo "Waiting for another run on the node..." >&2; flock 3; }; echo; cat';
  const lock = openSync(`${FOLDER}.lock`, "w");
  const { stdout } = spawn("sh", ["-c", script], { stdio: ["pipe", "pipe", "inherit", lock] });
  await once(stdout, "data");
}

async function boot(options) {
  // A crash of the machine may have left one.
  await stopSandbox(FOLDER);
  await startSandbox(FOLDER, options);
  console.log("Starting the node and its servers...");
  if ((await inside("node", "--disable-warning=TimeoutNegativeWarning", "test/real/boot.ts")) === 0) return;
  await stopSandbox(FOLDER);
  throw new Error("The node did not start.");
}

/** Enough for a node that stays up, since each run puts its own dist/ on top. */
async function buildWhatIsMissing() {
  await buildEarlier();
  if (!existsSync(archiveOf(currentTag()))) await buildCurrent();
}

// The checkout is read-only inside, so vitest may not bundle its config there.
const vitest = (args) => [
  "env",
  // kafkajs sets a timer in the past.
  "NODE_OPTIONS=--disable-warning=TimeoutNegativeWarning",
  "node_modules/.bin/vitest",
  "run",
  "--config=test/real/vitest.config.js",
  "--configLoader=native",
  ...args,
];

async function testInside(args) {
  if (isUp(FOLDER)) return inside("env", "SWAP_BUILD=1", ...vitest(args));
  await boot();
  const code = await inside(...vitest(args));
  if (code !== 0) await keepLogs();
  await stopSandbox(FOLDER);
  return code;
}

async function keepLogs() {
  if (!isUp(FOLDER)) return;
  rmSync(local("real-logs"), { recursive: true, force: true });
  await cp(`${FOLDER}/run/logs`, local("real-logs"), { recursive: true });
  console.log(
    "The servers' logs are in .local/real-logs. After `make real-up`, a run leaves the whole node to look at.",
  );
}

const COMMANDS = {
  async test(args) {
    if (!isUp(FOLDER)) await buildCurrent();
    await buildWhatIsMissing();
    // The one file that runs outside the node.
    if (args[0]?.includes("sandbox")) return run(vitest(args));
    const code = await testInside(args);
    return args.length > 0 ? code : Math.max(code, await run(vitest([])));
  },
  async up() {
    await buildWhatIsMissing();
    if (!isUp(FOLDER)) await boot({ stay: true });
    console.log("The node is up. Its logs are in .local/real/run/logs, and its pods' in .local/real/log/pods.");
  },
  down: () => stopSandbox(FOLDER),
  enter: (command) => inside(...command),
};

const [name, ...args] = process.argv.slice(2);
const need = unmetNeed();
if (need) {
  console.error(`The tests on a real node need ${need}.`);
  process.exitCode = 2;
} else if (!Object.hasOwn(COMMANDS, name)) {
  console.error("Usage: main.ts test [ARGUMENTS OF VITEST] | up | down | enter COMMAND...");
  process.exitCode = 2;
} else {
  if (name !== "enter") await waitForTurn();
  process.exit(await COMMANDS[name](args));
}
