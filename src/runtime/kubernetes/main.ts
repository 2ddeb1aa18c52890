import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { serveJson } from "../../core/http.ts";
import { log } from "../../core/log.ts";
import { DESCRIPTORS } from "../../kinds/registry.ts";
import { Controller, type ControllerOptions } from "./controller.ts";
import { Kube } from "./kube.ts";
import { Lease } from "./lease.ts";
import { NamespaceDns } from "./namespace-dns.ts";
import { serverOfPod } from "./service-account.ts";

const HEALTH_PORT = 8080;

export interface OperatorOptions extends ControllerOptions {
  address: string;
  podName: string;
  lease: { namespace: string; name: string };
}

export async function runOperator(options: OperatorOptions, signal: AbortSignal): Promise<void> {
  const kube = new Kube(serverOfPod() ?? (await import("./kubeconfig.ts")).serverInKubeconfig());
  const kinds = await Array.fromAsync(DESCRIPTORS, async (kind) => ({
    crd: kind.crd,
    reconciler: await kind.loadReconciler(),
  }));
  using dns = new NamespaceDns(await readFile("/etc/resolv.conf", "utf8").catch(() => ""));
  const controller = new Controller(kube, dns, kinds, options);
  const lease = new Lease(kube, options.lease, `${options.podName}_${randomUUID()}`);
  const watching = new AbortController();
  let ready: object | undefined = undefined;

  using cleanUp = new DisposableStack();
  cleanUp.defer(() => watching.abort());
  const { registry } = controller.metrics;
  const routes = {
    "/healthz": () => ({}),
    "/readyz": () => ready,
    "/metrics": async () => new Blob([await registry.metrics()], { type: registry.contentType }),
  };
  cleanUp.use(await serveJson(options.address, HEALTH_PORT, routes));
  await controller.watch(AbortSignal.any([signal, watching.signal]));
  ready = {};

  log.info("Waiting for the lease");
  await lease.acquire(signal);
  if (!signal.aborted) {
    log.info("Leading");
    controller.start();
  }
  await lease.hold(signal);
  await controller.stop();
  if (!signal.aborted) throw new Error("Lost the leader lease.");
  await lease.release();
  log.info("Stopped");
}
