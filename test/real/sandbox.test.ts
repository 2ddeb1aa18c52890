// What a node does to the machine that it runs on. These run outside it, each with a sandbox of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, globSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { output } from "../stack/output.ts";
import { local, write } from "../stack/processes.ts";
import { uniqueName } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";
import { SANDBOX_IMAGE } from "./images.ts";
import { isUp, runInSandbox, stopSandbox } from "./sandbox.ts";

/** What a kubelet, kube-proxy and containerd change when nothing holds them back. */
const SETTINGS =
  "{kernel/{hostname,panic,panic_on_oops,keys/root_max*},vm/{overcommit_memory,panic_on_oom},net/{ipv4/ip_forward,netfilter/nf_conntrack_max}}";
const FOLDERS =
  "/{etc/cni,opt/containerd,usr/libexec/kubernetes,{run,var/lib}/{cni,containerd,kubelet,netns},var/log/{pods,containers}}";

/** This process's cgroups, below which the sandbox's are made. */
function ownCgroups() {
  const lines = readFileSync("/proc/self/cgroup", "utf8").trim().split("\n");
  return lines
    .map((line) => line.split(":"))
    .map(([, name, path]) => `/sys/fs/cgroup/${name.replace("name=", "") || "unified"}${path}`);
}

async function machine() {
  return {
    settings: globSync(`/proc/sys/${SETTINGS}`)
      .map((file) => `${file} ${readFileSync(file, "utf8")}`)
      .sort(),
    folders: globSync([FOLDERS, `${FOLDERS}/*`]).sort(),
    mounts: readFileSync("/proc/self/mountinfo", "utf8"),
    network: await output(["sh", "-c", "ip -brief address && ip route && iptables -S && iptables -t nat -S"]),
  };
}
const cgroups = () =>
  ownCgroups()
    .flatMap((own) => globSync(`${own}/{tributary-node-*,pods,kubepods}`))
    .sort();

function processesIn(namespace) {
  return globSync("/proc/[0-9]*").filter((each) => {
    try {
      return readlinkSync(`${each}/ns/pid`) === namespace;
    } catch {
      return false;
    }
  });
}

/** A process that starts a sandbox and waits, as `make test-real` does. */
async function startOwner() {
  const folder = `${realpathSync(local())}/real-${uniqueName()}`;
  const code = `
    import { startSandbox } from "${import.meta.dirname}/sandbox.ts";
    await startSandbox("${folder}");
    console.log("up");
    process.stdin.resume();
  `;
  const owner = spawn(process.execPath, ["-e", code], { detached: true, stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => (owner.kill("SIGKILL"), stopSandbox(folder)));
  await once(owner.stdout, "data");
  const namespace = readlinkSync(`/proc/${parseInt(readFileSync(`${folder}/unshare`, "utf8"))}/ns/pid_for_children`);
  return {
    folder,
    inside: (...command) => runInSandbox(folder, command),
    processes: () => processesIn(namespace),
    /** To the whole process group, as from a terminal. */
    signal: (name) => (process.kill(-owner.pid, name), once(owner, "exit")),
  };
}

test("a node with a pod on it changes nothing of the machine, and an interrupt leaves nothing of it", async () => {
  const [before, cgroupsBefore] = [await machine(), cgroups()];
  const { folder, inside, processes, signal } = await startOwner();
  expect(await inside("node", "test/real/boot.ts", "kubernetes")).toBe(0);
  expect(await inside("node", "-e", 'import("./test/real/images.ts").then((images) => images.loadCurrent({}))')).toBe(
    0,
  );
  expect(await inside("kubectl", "run", "idle", `--image=${SANDBOX_IMAGE}`)).toBe(0);
  expect(await inside("kubectl", "wait", "--for=condition=Ready", "--timeout=2m", "pod/idle")).toBe(0);
  expect(await machine()).toEqual(before);
  expect(processes().length).toBeGreaterThan(8);
  expect(cgroups()).not.toEqual(cgroupsBefore);

  await signal("SIGINT");

  expect([existsSync(folder), processes(), cgroups()]).toEqual([false, [], cgroupsBefore]);
  expect(await machine()).toEqual(before);
});

test("a sandbox removes itself when its owner is killed, even with a frozen process in it", async () => {
  const before = cgroups();
  const { folder, inside, processes, signal } = await startOwner();
  const freeze =
    "cd /sys/fs/cgroup/freezer/pods && mkdir frozen && { sleep 600 >/dev/null 2>&1 & echo $! >frozen/tasks; } && echo FROZEN >frozen/freezer.state";
  expect(await inside("sh", "-c", freeze)).toBe(0);

  await signal("SIGKILL");

  await expect.poll(() => [existsSync(folder), processes(), cgroups()]).toEqual([false, [], before]);
});

test("a sandbox whose own script was killed can still be removed", async () => {
  const before = cgroups();
  const { folder, processes } = await startOwner();
  process.kill(Number(readFileSync(`${folder}/holder`, "utf8")), "SIGKILL");
  await expect.poll(() => isUp(folder)).toBe(false);

  await stopSandbox(folder);

  expect([existsSync(folder), cgroups()]).toEqual([false, before]);
  await expect.poll(processes).toEqual([]);
});

test("a sandbox can write only to its own folder, and has no route out", async () => {
  const { folder, inside } = await startOwner();
  const files = [`${folder}-beside/file`, `${scratchFolder()}/file`].map((file) => write(file, "as it was"));
  onTestFinished(() => output(["rm", "-r", `${folder}-beside`]));

  for (const file of files) expect(await inside("sh", "-c", `exec 2>/dev/null; echo changed >${file}`)).not.toBe(0);
  expect(await inside("sh", "-c", `ip -oneline link >${folder}/links && ip route >${folder}/routes`)).toBe(0);

  expect(files.map((file) => readFileSync(file, "utf8"))).toEqual(["as it was", "as it was"]);
  expect(readFileSync(`${folder}/links`, "utf8").match(/^\d+: \w+(?=.*,UP)/gm)).toEqual(["1: lo"]);
  expect(readFileSync(`${folder}/routes`, "utf8")).toBe("");
});
