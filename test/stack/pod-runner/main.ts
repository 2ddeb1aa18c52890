// Stands in for the scheduler and the kubelet: each pod's container runs as a local process.
import { mkdirSync, symlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { kubeApi } from "../kube-api.ts";
import { root, runFolder } from "../processes.ts";
import { LocalPod } from "./local-pod.ts";

const cluster = JSON.parse(process.argv[2]);
const api = kubeApi(cluster);
const running = new Map();
let started = 0;

mkdirSync(runFolder("pods/bin"), { recursive: true });
symlinkSync(process.execPath, runFolder("pods/bin/node"));
symlinkSync(`${root}/dist/cli/main.js`, runFolder("pods/bin/tributary"));

function nextAddress() {
  started += 1;
  return `127.77.${Math.floor(started / 250)}.${(started % 250) + 1}`;
}

async function syncPods() {
  const { items } = await api("GET", "/api/v1/pods");
  for (const pod of items) {
    const { uid } = pod.metadata;
    if (!running.has(uid)) running.set(uid, new LocalPod(cluster, api, nextAddress()));
    await running.get(uid).sync(pod).catch(console.error);
  }
  // A force-deleted pod's process is left to its grace period, as on a node that lost the API server.
  for (const [uid, pod] of running) {
    if (!items.some(({ metadata }) => metadata.uid === uid) && pod.terminate()) running.delete(uid);
  }
}

for (;;) {
  await syncPods().catch(console.error);
  await sleep(300);
}
