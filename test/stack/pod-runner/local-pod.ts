import { spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync } from "node:fs";
import { constants } from "node:os";
import { write } from "../processes.ts";
import { commandAndEnvironment, podFolder, writeVolumes } from "./container-inputs.ts";

const now = () => new Date().toISOString().replace(/\.\d+/, "");

/** One pod's life: bind, start, restart, report and delete. */
export class LocalPod {
  #child;
  #state = { waiting: { reason: "ContainerCreating" } };
  #lastState = {};
  #restarts = 0;
  #startAfter = 0;
  #graceMs = 30_000;
  #killAt;
  #volumesWrittenAt = 0;
  #ready = false;
  #reported;

  constructor(cluster, api, address) {
    Object.assign(this, { cluster, api, address });
  }

  async sync(pod) {
    const path = `/api/v1/namespaces/${pod.metadata.namespace}/pods/${pod.metadata.name}`;
    this.#graceMs = pod.spec.terminationGracePeriodSeconds * 1000;
    if (pod.metadata.deletionTimestamp) {
      if (!this.terminate()) return;
      if (!this.#state.terminated) this.#state = { terminated: { exitCode: 137, reason: "Error" } };
      await this.#report(pod, path);
      await this.api("DELETE", path, { gracePeriodSeconds: 0 });
    } else if (!pod.spec.nodeName) {
      await this.#schedule(pod, path);
    } else {
      await this.#run(pod);
      await this.#report(pod, path);
    }
  }

  /** Asks the process to stop, kills it after its grace period, and says whether it is gone. */
  terminate() {
    if (!this.#killAt) this.#child?.kill("SIGTERM");
    this.#killAt ??= Date.now() + this.#graceMs;
    if (Date.now() > this.#killAt) this.#child?.kill("SIGKILL");
    return !this.#child;
  }

  /** The one node has no labels, so a pod with a node selector stays unscheduled. */
  async #schedule(pod, path) {
    if (!pod.spec.nodeSelector) {
      await this.api("POST", `${path}/binding`, { metadata: { name: pod.metadata.name }, target: { name: "local" } });
    } else if (!pod.status.conditions) {
      const message = "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector.";
      const conditions = [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message }];
      await this.api("PATCH", `${path}/status`, { status: { conditions } });
    }
  }

  async #run(pod) {
    if (this.#state.terminated) return;
    if (Date.now() - this.#volumesWrittenAt > 2000) {
      await writeVolumes(this.api, pod);
      this.#volumesWrittenAt = Date.now();
    }
    if (!this.#child && Date.now() >= this.#startAfter) await this.#start(pod);
    if (this.#child && !this.#ready) this.#ready = await this.#passesReadinessProbe(pod.spec.containers[0]);
  }

  async #start(pod) {
    const withAddress = { ...pod, status: { podIP: this.address } };
    const { command, env } = await commandAndEnvironment(this.cluster, this.api, withAddress);
    mkdirSync(podFolder(pod), { recursive: true });
    const log = openSync(`${podFolder(pod)}/log`, "a");
    this.#child = spawn(command[0], command.slice(1), { cwd: podFolder(pod), env, stdio: ["ignore", log, log] });
    closeSync(log);
    write(`${podFolder(pod)}/pid`, String(this.#child.pid));
    if (this.#lastState.terminated) this.#restarts += 1;
    this.#state = { running: { startedAt: now() } };
    this.#child.on("error", console.error);
    this.#child.on("close", (code, signal) => this.#exited(pod, code ?? 128 + constants.signals[signal]));
  }

  #exited({ spec: { restartPolicy } }, exitCode) {
    const ended = { terminated: { exitCode, reason: exitCode ? "Error" : "Completed", finishedAt: now() } };
    const restarts = !this.#killAt && (restartPolicy === "Always" || (restartPolicy === "OnFailure" && exitCode !== 0));
    this.#child = undefined;
    this.#ready = false;
    this.#state = restarts ? { waiting: { reason: "CrashLoopBackOff" } } : ended;
    if (restarts) this.#lastState = ended;
    this.#startAfter = Date.now() + Math.min(this.#restarts, 10) * 1000;
  }

  async #passesReadinessProbe({ readinessProbe, ports }) {
    if (!readinessProbe) return true;
    const { path, port } = readinessProbe.httpGet;
    const number = ports.find(({ name }) => name === port)?.containerPort ?? port;
    const reply = fetch(`http://${this.address}:${number}${path}`, { signal: AbortSignal.timeout(500) });
    return reply.then(
      ({ ok }) => ok,
      () => false,
    );
  }

  #phase() {
    if (this.#state.terminated) return this.#state.terminated.exitCode ? "Failed" : "Succeeded";
    return this.#state.running || this.#lastState.terminated ? "Running" : "Pending";
  }

  async #report(pod, path) {
    const [{ name, image }] = pod.spec.containers;
    const container = { name, image, ready: this.#ready, restartCount: this.#restarts };
    const status = {
      phase: this.#phase(),
      podIP: this.address,
      podIPs: [{ ip: this.address }],
      conditions: [{ type: "Ready", status: this.#ready ? "True" : "False" }],
      containerStatuses: [{ ...container, state: this.#state, lastState: this.#lastState }],
    };
    if (JSON.stringify(status) === this.#reported) return;
    await this.api("PATCH", `${path}/status`, { status });
    this.#reported = JSON.stringify(status);
  }
}
