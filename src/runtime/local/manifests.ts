// Does the operator's job for manifests on disk, in this process.
import { type Outcome, readyCondition } from "../../api/conditions.ts";
import type { Resource } from "../../api/resource.ts";
import { descriptorOf } from "../../kinds/registry.ts";
import type { Namespace } from "../../kinds/sync/references.ts";
import { runAssignment } from "../pod-contract.ts";
import { LocalLoop } from "./loop.ts";

type AnyResource = Resource<unknown, unknown>;

export interface LocalOptions {
  once: boolean;
  address: string;
  /** How long to wait for a server that is not there at the start, and for one that fails later. */
  giveUpAfter: { atStart: number; later: number };
  namespace: (name: string) => Namespace;
  onStatus: (resource: AnyResource, outcome: Outcome) => void;
  signal: AbortSignal;
}

interface Started {
  /** Resolves when the resources of later stages may start. */
  usable: Promise<unknown>;
  finished: Promise<void>;
  refresh: () => Promise<unknown>;
}

async function start(resource: AnyResource, options: LocalOptions): Promise<Started> {
  const descriptor = descriptorOf(resource);
  const reconciler = await descriptor.loadReconciler();
  const usable = Promise.withResolvers<undefined>();
  const loop = new LocalLoop({ crd: descriptor.crd, reconciler }, resource, {
    ...options,
    runAssignment,
    giveUpAfter: reconciler.testsCredentials ? options.giveUpAfter.atStart : options.giveUpAfter.later,
    namespace: options.namespace(resource.metadata.namespace),
    onStatus(outcome) {
      options.onStatus(resource, outcome);
      if (!options.once && (reconciler.isUsable?.(resource) ?? true)) usable.resolve(undefined);
    },
  });
  const finished = loop.run();
  function isStale(): boolean {
    const { status, reason } = readyCondition(resource) ?? {};
    // A sync that replaces the index carries out a change that no migration could.
    return reconciler.isChangedBySyncs === true && (status === "True" || reason === "BreakingChange");
  }
  return {
    usable: Promise.race([usable.promise, finished]),
    finished,
    refresh: async () => isStale() && (await loop.pass(options.signal)),
  };
}

/** Sets each resource's status as it goes. */
export async function runManifests(resources: AnyResource[], options: LocalOptions): Promise<void> {
  const stages = Map.groupBy(resources, (resource) => descriptorOf(resource).stage);
  const started: Started[] = [];
  for (const [, stage] of [...stages].sort(([first], [second]) => first - second)) {
    await Promise.all(started.map(({ usable }) => usable));
    started.push(...(await Promise.all(stage.map((resource) => start(resource, options)))));
  }
  await Promise.all(started.map(({ finished }) => finished));
  if (!options.signal.aborted) await Promise.all(started.map(({ refresh }) => refresh()));
}
