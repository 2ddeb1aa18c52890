import { describe, expect, test } from "vitest";
import { fittedBatch } from "../../src/runtime/batch-fitting.ts";
import { isAtWork } from "../../src/runtime/kubernetes/workloads/containers.ts";
import { workerJob } from "../../src/runtime/kubernetes/workloads/manifests.ts";
import {
  deletionFault,
  kubernetesFault,
  noPodsFault,
  podFault,
} from "../../src/runtime/kubernetes/workloads/pod-faults.ts";
import { resource, secretKey } from "../support/manifests.ts";

const plan = {
  outputs: [],
  search: { password: secretKey("user", "password") },
  transforms: [{ set: { a: '"$(POD_IP)"' } }],
};
const jobFor = (name, worker) =>
  workerJob(
    {
      owner: resource("HdfsToEsSync", name),
      installation: "default",
      assignment: { plan, run: 123_456 },
      secrets: [plan.search.password.secretKeyRef],
      image: { name: "i", pullSecrets: [] },
      worker,
    },
    { name: "run", pods: 2 },
  );

test("long names that differ only at the end give different, valid Job names", () => {
  const names = ["a", "b"].map((end) => jobFor(`${"long.".repeat(45)}${end}`).metadata.name);

  expect(names[0]).not.toBe(names[1]);
  expect(`${names[0]}-255`).toMatch(/^[a-z0-9-]{1,63}$/);
});

test("a user's text reaches neither the command nor the environment, which the kubelet would expand", () => {
  expect(JSON.stringify(jobFor("s").spec.template.spec)).not.toContain('"set"');
});

test("spec.worker sets resources and placement", () => {
  const { spec } = jobFor("s", { resources: { limits: { memory: "1Gi" } }, tolerations: [{ key: "batch" }] }).spec
    .template;

  expect(spec).toMatchObject({
    tolerations: [{ key: "batch" }],
    containers: [{ resources: { limits: { memory: "1Gi" } } }],
  });
});

test.for([
  [undefined, { cpu: "100m", memory: "256Mi" }, { memory: "1024Mi" }],
  [{ limits: { cpu: 2 } }, { memory: "256Mi" }, { cpu: 2, memory: "1024Mi" }],
  [{ requests: { memory: "1.5Gi" } }, { memory: "1.5Gi" }, { memory: "3072Mi" }],
  [{ requests: { memory: "2G" } }, { memory: "2G" }, { memory: "3815Mi" }],
  [{ requests: { memory: 2 ** 30 } }, { memory: 2 ** 30 }, { memory: "2048Mi" }],
  [{ limits: { memory: "200Mi" } }, undefined, { memory: "200Mi" }],
])("the resources %j request %j, up to %j", ([resources, requests, limits]) => {
  expect(jobFor("s", { resources }).spec.template.spec.containers[0].resources).toEqual({ requests, limits });
});

test("a pod names no user or group, which OpenShift assigns, and any user can read its Secrets", () => {
  const { spec } = jobFor("s").spec.template;

  expect(JSON.stringify(spec)).not.toMatch(/runAsUser|runAsGroup|fsGroup/);
  expect(spec.volumes[0].projected.defaultMode & 0o004).toBeTruthy();
});

describe("batches", () => {
  const usual = { maxBytes: "2Mi", maxRecords: 20_000, concurrency: 3, maxWait: "1s" };
  const MIB = 2 ** 20;

  test("are left alone where they fit", () => {
    expect(fittedBatch(usual, 384 * MIB)).toBe(usual);
    expect(fittedBatch(usual, Infinity)).toBe(usual);
  });

  test("shrink with the memory, then fly one at a time, and never grow", () => {
    const fitted = (batch, memory) => Object.values(fittedBatch({ ...usual, ...batch }, memory * MIB));

    expect(fitted({}, 64)).toEqual(["693Ki", 6771, 3, "1s"]);
    expect(fitted({ maxBytes: "512Mi", concurrency: 32 }, 896)).toEqual(["1734Ki", 1000, 31, "1s"]);
    expect(fitted({}, 0)).toEqual(["256Ki", 1000, 1, "1s"]);
    expect(fitted({ maxBytes: "1Ki", maxRecords: 5 }, 0)).toEqual(["1Ki", 5, 1, "1s"]);
  });
});

const NOW = Date.UTC(2026, 0, 1);
const ago = (seconds) => new Date(NOW - 1000 * seconds).toISOString();
const backOff = { waiting: { reason: "CrashLoopBackOff" } };
const died = (exitCode, reason = "Error", life = 10) => ({
  terminated: { exitCode, reason, startedAt: ago(1000 + life), finishedAt: ago(1000) },
});
const runningFor = (seconds) => ({ running: { startedAt: ago(seconds) } });
const sidecar = { name: "istio-proxy", ready: true, state: runningFor(3600) };
const podWith = (worker, status, spec) => ({
  spec,
  status: { containerStatuses: [sidecar, { name: "worker", restartCount: 1, ...worker }], ...status },
});

test.for([
  [{ state: { waiting: { reason: "ImagePullBackOff" } } }, "WorkerCannotStart"],
  [{ state: backOff, lastState: died(137, "OOMKilled") }, "WorkerOutOfMemory"],
  [{ state: backOff, lastState: died(1) }, "WorkerCrashed"],
  [{ state: backOff, lastState: died(137) }, "WorkerCrashed"],
  [{ state: { waiting: { reason: "ContainerCreating" } } }, undefined],
  [{ state: { waiting: { reason: "PodInitializing" } } }, undefined],
  [{ state: runningFor(1), lastState: died(1) }, undefined],
  [{ state: runningFor(1), lastState: died(1), restartCount: 2 }, "WorkerCrashed"],
  [{ state: runningFor(1), lastState: died(1, "Error", 3600), restartCount: 2 }, undefined],
  [{ state: died(0, "Completed"), lastState: died(137, "OOMKilled") }, undefined],
])("behind a sidecar, a worker with %j is %s", ([worker, reason]) => {
  expect(kubernetesFault(podWith(worker), NOW)?.reason).toBe(reason);
});

test.for([
  ["the kernel", died(137, "OOMKilled", 100)],
  ["the kernel, unnoticed", died(137, "Error", 100)],
  ["V8", died(134, "Error", 100)],
  ["V8, as a container's first process", died(139, "Error", 100)],
])("a loop of deaths by %s has one reason and message, until the worker outlives it", ([, death]) => {
  const faultIn = (state) => kubernetesFault(podWith({ state, lastState: death }), NOW, "WorkerOutOfMemory");

  expect(faultIn(death).reason).toBe("WorkerOutOfMemory");
  for (const state of [backOff, runningFor(1), runningFor(150)]) expect(faultIn(state)).toEqual(faultIn(death));
  expect(faultIn(runningFor(300))).toBeUndefined();
});

test("an evicted pod is no fault, and one that is out of memory goes before the others' faults", async () => {
  const [crashed, killed] = [podWith({ state: died(1) }), podWith({ state: died(137, "OOMKilled") })];

  expect(await podFault([podWith({ state: died(137) }, { phase: "Failed" })], NOW)).toBeUndefined();
  expect((await podFault([crashed, killed], NOW)).reason).toBe("WorkerOutOfMemory");
});

test.for([
  ["is new", 10, [], undefined],
  ["never had a pod", 3600, [], "WorkerCannotStart"],
  ["has a pod that is stopping", 3600, [{ metadata: { deletionTimestamp: ago(-20) } }], undefined],
  ["has just lost a pod", 3600, [podWith({ state: { terminated: { finishedAt: ago(10) } } })], undefined],
  ["lost its pod long ago", 3600, [podWith({ state: died(137) })], "WorkerCannotStart"],
  ["lost a pod that never started", 3600, [{ status: { phase: "Failed" } }], "WorkerCannotStart"],
])("a Job with no pod at work that %s", ([, age, endedPods, reason]) => {
  const job = { metadata: { name: "load", creationTimestamp: ago(age) } };

  expect(noPodsFault(job, endedPods, NOW)?.reason).toBe(reason);
});

test("a deletion is a fault only once it has taken a minute", () => {
  const [kept, leaving, stuck] = [undefined, ago(50), ago(70)].map((deletionTimestamp, n) => ({
    metadata: { name: `pod-${n}`, deletionTimestamp },
  }));

  expect(deletionFault([kept, leaving], NOW)).toBeUndefined();
  expect(deletionFault([kept, leaving, stuck], NOW).message).toMatch(/^"pod-2" is still being deleted/);
});

describe("a failing sidecar", () => {
  const failing = { name: "agent", ready: false, state: backOff, lastState: died(1) };
  const worker = { name: "worker", ready: true, state: runningFor(5) };
  const listener = { containers: [{ ports: [{ name: "ingest" }] }] };
  const readyFor = (seconds) => ({ conditions: [{ type: "Ready", status: "True", lastTransitionTime: ago(seconds) }] });

  test("is named if it keeps the worker from starting", () => {
    const pod = podWith({ state: { waiting: { reason: "PodInitializing" } } }, { initContainerStatuses: [failing] });

    expect(kubernetesFault(pod, NOW).message).toContain('its container "agent"');
  });

  test("holds up only a listener, which its Service then leaves out", () => {
    const [reader, served] = [undefined, listener].map((spec) => ({
      spec,
      status: { containerStatuses: [failing, worker] },
    }));

    expect([kubernetesFault(reader, NOW), isAtWork(reader, NOW)]).toEqual([undefined, true]);
    expect([kubernetesFault(served, NOW).reason, isAtWork(served, NOW)]).toEqual(["WorkerCannotStart", false]);
    expect([0, 3].map((age) => isAtWork(podWith(worker, readyFor(age), listener), NOW))).toEqual([false, true]);
  });
});
