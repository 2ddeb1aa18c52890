// The decisions of the reconcile loop and its two hosts, with no server and on a fake clock.
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { Fault } from "../../src/core/fault.ts";
import { observeRuns } from "../../src/kinds/sync/runs.ts";
import { KubernetesWorkers } from "../../src/runtime/kubernetes/workloads/workers.ts";
import { LocalLoop } from "../../src/runtime/local/loop.ts";
import { runPass } from "../../src/runtime/pass.ts";
import { ready, resource } from "../support/manifests.ts";

// The fake clock does not reach Node's own promise timers.
vi.mock("node:timers/promises", () => ({
  setTimeout: (delay, _, { signal } = {}) =>
    new Promise((resolve, reject) => {
      if (signal?.aborted) reject(signal.reason);
      setTimeout(resolve, delay);
      signal?.addEventListener("abort", () => reject(signal.reason));
    }),
}));
vi.mock("../../src/kinds/registry.ts", () => ({ checkResource: () => Promise.resolve() }));
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const crd = { kind: "Thing", spec: z.strictObject({ size: z.number().default(1) }) };
const thing = (spec = {}) => ({
  ...resource("Thing", "a", spec),
  metadata: { name: "a", namespace: "team", uid: "1" },
});
const plan = { kind: "Thing", identity: "a", parallelism: 2 };
const workload = { plan, secrets: [] };
const READY = { state: "ready", reason: "Done", message: "" };
const outage = () => new Fault("environment", "Unreachable", "It is down.");
const fails = (fault) => () => Promise.reject(fault);

describe("a pass", () => {
  const pass = (reconciler, { spec, signal, deletion } = {}) =>
    runPass({ crd, reconciler }, thing(spec), { timeouts: { signal } }, deletion);
  const deletionOf = (state) => ({ ...state, holdBack: vi.fn(), recordEvent: vi.fn() });

  test("gives the reconciler the spec with its defaults, and stalls on an invalid one without calling it", async () => {
    const reconcile = vi.fn(() => READY);

    expect(await pass({ reconcile })).toEqual(READY);
    expect(await pass({ reconcile }, { spec: { size: "big" } })).toMatchObject({
      state: "stalled",
      reason: "InvalidSpec",
    });
    expect(reconcile.mock.calls.map(([{ spec }]) => spec)).toEqual([{ size: 1 }]);
  });

  test.for([
    [outage(), "waiting"],
    [new Fault("spec", "InvalidSpec", "Edit it."), "stalled"],
    [new TypeError("Nobody expected this."), "waiting"],
  ])("that throws %s is %s, and takes back what it could not observe", async ([error, state]) => {
    const reconciler = { reconcile: fails(error), unobserved: () => ({ lag: undefined }) };

    expect(await pass(reconciler)).toMatchObject({ state, status: { lag: undefined } });
  });

  test("reports its own deadline, but nothing when the host is stopping", async () => {
    const reconciler = { reconcile: fails(new Error("aborted")) };
    const late = new Fault("environment", "ReconcileTimedOut", "Too long.");

    expect((await pass(reconciler, { signal: AbortSignal.abort(late) })).reason).toBe("ReconcileTimedOut");
    await expect(pass(reconciler, { signal: AbortSignal.abort() })).rejects.toThrow();
  });

  test.for([true, false])("holds deletion back only while the finalizer is needed (%s)", async (isNeeded) => {
    const deletion = deletionOf({ isAskedFor: false });

    await pass({ reconcile: () => READY, finalizer: { isNeeded: () => isNeeded } }, { deletion });

    expect(deletion.holdBack.mock.calls).toEqual([[isNeeded]]);
  });

  test("lets a deleted resource go only once its finalizer has succeeded", async () => {
    const deletion = deletionOf({ isAskedFor: true, isHeldBack: true });
    const run = vi.fn().mockRejectedValueOnce(outage()).mockResolvedValue({ reason: "Deleted" });
    const reconciler = { finalizer: { isNeeded: () => true, run } };

    expect((await pass(reconciler, { deletion })).state).toBe("waiting");
    expect(deletion.holdBack).not.toHaveBeenCalled();
    expect(await pass(reconciler, { deletion })).toBeUndefined();
    expect([deletion.recordEvent.mock.calls, deletion.holdBack.mock.calls]).toEqual([
      [[{ reason: "Deleted" }]],
      [[false]],
    ]);
  });
});

describe("a sync that works in runs", () => {
  const finished = { runState: { run: 3, finishedAt: 1 }, outdated: false };

  test.for([
    ["has never run", { outdated: true }, false, 1],
    ["is in mid-run", { runState: { run: 3 }, outdated: false }, false, 3],
    ["was edited in mid-run", { runState: { run: 3 }, outdated: true }, false, 4],
    ["has finished", finished, false, undefined],
    ["was triggered", { ...finished, isTriggered: true }, false, 4],
    ["is due", { ...finished, nextRunAt: 0 }, false, 4],
    ["is not yet due", { ...finished, nextRunAt: Infinity }, false, undefined],
    ["has finished, under a new tributary run", finished, true, 4],
  ])("that %s gets the right Job", async ([, observed, wantsRun, run]) => {
    const workers = { wantsRun, runJob: vi.fn((job) => ({ run: job.run })), stopJobs: vi.fn() };
    const runs = { jobName: "run", observe: () => observed, outcome: () => READY };

    await observeRuns(runs, { sync: {}, plan, host: { workers }, pending: {}, workload });

    expect(workers.runJob.mock.calls.map(([job]) => [job.run, job.pods])).toEqual(run ? [[run, 2]] : []);
    expect(workers.stopJobs.mock.calls).toEqual(run ? [] : [[3]]);
  });
});

describe("the operator", () => {
  /** Each call of `pass` sees what the calls before it have applied. */
  function openWorkloads() {
    const [objects, calls] = [new Map(), []];
    const cacheOf = (kind) => ({
      within: () => [...objects.values()].filter((each) => each.kind === kind),
      wrote() {},
    });
    const kube = {
      find: () => undefined,
      apply: (_, object) => (calls.push(`apply ${object.metadata.name}`), objects.set(object.metadata.name, object)),
      remove: (_, { metadata }) => (calls.push(`remove ${metadata.name}`), objects.delete(metadata.name)),
    };
    const caches = {
      jobs: cacheOf("Job"),
      deployments: cacheOf("Deployment"),
      services: cacheOf("Service"),
      pods: cacheOf("Pod"),
    };
    const cluster = { ...caches, kube, installation: "default", image: { name: "image", pullSecrets: [] } };
    async function pass(act) {
      await act(new KubernetesWorkers(thing(), cluster));
      return calls.splice(0);
    }
    return { objects, pass };
  }
  const job = (run, more) => (workers) => workers.runJob({ ...workload, name: "run", run, pods: 1, ...more });

  test("changes nothing in a second pass, and never has two Jobs at once", async () => {
    const { pass } = openWorkloads();

    expect(await pass(job(1))).toEqual(["apply a-run-1"]);
    expect(await pass(job(1))).toEqual([]);
    expect(await pass(job(2))).toEqual(["remove a-run-1"]);
    expect(await pass(job(2))).toEqual(["apply a-run-2"]);
  });

  test("keeps a running Job when the state has been lost and the count begins again", async () => {
    const { pass } = openWorkloads();
    await pass(job(7));

    expect(await pass(job(1))).toEqual([]);
  });

  test("makes a Job again that has ended while it is wanted, and keeps one that is not for its logs", async () => {
    const { objects, pass } = openWorkloads();
    await pass(job(1));
    objects.get("a-run-1").status = { conditions: [{ type: "Complete", status: "True" }] };

    expect(await pass((workers) => workers.stopJobs())).toEqual([]);
    expect([await pass(job(1)), await pass(job(1))]).toEqual([["remove a-run-1"], ["apply a-run-1"]]);
  });

  test("ends a Job that only sidecars keep running, once its last worker has finished", async () => {
    const { objects, pass } = openWorkloads();
    const finished = { terminated: { exitCode: 0 } };
    async function start(...workers) {
      await pass(job(1, { pods: 2 }));
      const { metadata } = Object.assign(objects.get("a-run-1"), { status: {} });
      metadata.uid = "job";
      for (const [index, state] of workers.entries()) {
        const containerStatuses = [
          { name: "istio-proxy", state: { running: {} } },
          { name: "worker", state },
        ];
        const own = { ...metadata, ownerReferences: [{ uid: "job" }] };
        objects.set(`pod-${index}`, { kind: "Pod", metadata: own, status: { containerStatuses } });
      }
    }

    await start(finished, { running: {} });
    expect(await pass((workers) => workers.stopJobs(1))).toEqual([]);
    await start(finished, finished);
    expect(await pass((workers) => workers.stopJobs(1))).toEqual(["remove a-run-1"]);

    // Its run has started over, so it is wanted again.
    await start(finished, finished);
    expect([await pass(job(1, { pods: 2 })), await pass(job(1))]).toEqual([["remove a-run-1"], ["apply a-run-1"]]);
  });

  test("runs the dead-letter job beside the Deployment, and a suspension stops both but keeps the Service", async () => {
    const { objects, pass } = openWorkloads();
    const deploy = (workers) => workers.runDeployment({ ...workload, replicas: 1, port: 9000 });
    await pass(deploy);

    expect(await pass((workers) => workers.runDeadLetterJob(workload, ["r"]))).toEqual([
      expect.stringMatching(/^apply a-errand-/),
    ]);
    expect(await pass(deploy)).toEqual([]);
    await pass((workers) => workers.stopAll());
    expect([...objects.keys()]).toEqual(["a-ingest"]);
  });
});

describe("tributary run", () => {
  function start(reconcile, { runAssignment, once = true } = {}) {
    const [own, stopping, reasons] = [thing(), new AbortController(), []];
    const loop = new LocalLoop({ crd, reconciler: { reconcile } }, own, {
      once,
      runAssignment,
      namespace: {},
      giveUpAfter: 10_000,
      signal: stopping.signal,
      onStatus: ({ reason }) => reasons.push(reason),
    });
    const running = loop.run();
    async function end() {
      await vi.runAllTimersAsync();
      await running;
      return ready(own).reason;
    }
    return { end, reasons, stop: () => stopping.abort() };
  }
  const outcomeOf = ({ fault, isRunning }) =>
    fault ? { state: "waiting", ...fault } : { ...READY, reason: isRunning ? "Flowing" : "Starting" };
  const deploying = async (_, { workers }) => outcomeOf(await workers.runDeployment({ ...workload, replicas: 3 }));
  const untilAborted = (signal) => new Promise((resolve) => signal.addEventListener("abort", resolve));

  test("waits out an outage, but only for so long", async () => {
    const passing = vi.fn().mockRejectedValueOnce(outage()).mockResolvedValue(READY);
    const began = Date.now();

    expect(await start(passing).end()).toBe("Done");
    expect(await start(fails(outage())).end()).toBe("Unreachable");
    expect(Date.now() - began).toBeGreaterThanOrEqual(10_000);
  });

  test.for([new Fault("spec", "InvalidSpec", ""), new Fault("environment", "SecretNotFound", "")])(
    "does not wait for $reason, which only an edit can end",
    async (fault) => {
      const { end, reasons } = start(fails(fault));
      await end();

      expect(reasons).toEqual([fault.reason]);
    },
  );

  test("replays dead letters before the sync starts, and starts one worker once", async () => {
    const started = [];
    async function runAssignment({ requests }, _, { report }) {
      started.push(requests ? "dead letters" : "sync");
      await new Promise((resolve) => setTimeout(resolve, 2000));
      report(undefined);
    }
    async function reconcile(own, host) {
      await host.workers.runDeadLetterJob(workload, started.includes("sync") ? [] : ["r"]);
      return deploying(own, host);
    }

    expect(await start(reconcile, { runAssignment }).end()).toBe("Flowing");
    expect(started).toEqual(["dead letters", "sync"]);
  });

  test("stops a worker whose fault outlasts the wait, and ends with that fault even if passes fail too", async () => {
    const runAssignment = (_, __, { report, signal }) => (
      report({ blame: "environment", reason: "TargetDiskFull", message: "" }),
      untilAborted(signal)
    );
    const reconcile = vi.fn().mockImplementationOnce(deploying).mockRejectedValue(outage());

    expect(await start(reconcile, { runAssignment }).end()).toBe("TargetDiskFull");
  });

  test.for([
    [false, "Flowing"],
    [true, "Interrupted"],
  ])("that is told to stop, with --once %s, ends %s", async ([once, reason]) => {
    const runAssignment = (_, __, { report, signal }) => (report(undefined), untilAborted(signal));
    const { end, stop } = start(deploying, { runAssignment, once });
    setTimeout(stop, 3000);

    expect(await end()).toBe(reason);
  });

  test.for([
    [true, 1],
    [false, 3],
  ])("with --once %s makes %i passes over a schedule", async ([once, passes]) => {
    const { end, stop, reasons } = start(() => ({ ...READY, isScheduled: true, requeueAfter: 1000 }), { once });
    setTimeout(stop, 2500);

    expect([await end(), reasons.length]).toEqual(["Done", passes]);
  });
});
