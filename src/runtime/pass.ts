// One pass over one resource, for the operator and for `tributary run` alike.
import { faultOutcome, type Outcome, type ResourceEvent } from "../api/conditions.ts";
import type { Kind, Resource } from "../api/resource.ts";
import { validated } from "../api/validate.ts";
import { diagnose, Fault, type Diagnosis } from "../core/fault.ts";
import type { Reconciler } from "../kinds/descriptor.ts";
import type { Host } from "../kinds/host.ts";

export interface LoadedKind {
  crd: Kind;
  reconciler: Reconciler;
}

/** How a host holds back the deletion of a resource. Only Kubernetes deletes any. */
export interface Deletion {
  isAskedFor: boolean;
  isHeldBack: boolean;
  holdBack(isWanted: boolean): Promise<void>;
  recordEvent(event: ResourceEvent): Promise<void>;
}

export interface PassResult extends Outcome {
  /** Set if the pass itself failed, and so saw nothing. */
  failure?: Diagnosis;
}

/** Gives what to write in the status, or undefined once the resource may go. It throws only if the host is stopping. */
export async function runPass(
  { crd, reconciler }: LoadedKind,
  given: Resource<unknown, unknown>,
  host: Host,
  deletion?: Deletion,
): Promise<PassResult | undefined> {
  const done: ResourceEvent[] = [];
  try {
    const resource = { ...given, spec: validated(crd, given).spec };
    const finalizer = reconciler.finalizer?.isNeeded(resource) ? reconciler.finalizer : undefined;
    if (deletion?.isAskedFor) {
      if (finalizer && deletion.isHeldBack) await deletion.recordEvent(await finalizer.run(resource, host));
      await deletion.holdBack(false);
      return undefined;
    }
    await deletion?.holdBack(finalizer !== undefined);
    return await reconciler.reconcile(resource, host, done);
  } catch (error) {
    // A pass that is cut short by a Fault reports it. Any other abort means that the host is stopping.
    const { signal } = host.timeouts;
    if (!(signal?.reason instanceof Fault)) signal?.throwIfAborted();
    const failure = diagnose(signal?.reason ?? error);
    const events = done.filter(({ repeats }) => !repeats);
    return { ...faultOutcome(failure), status: reconciler.unobserved?.(given), events, failure };
  }
}
