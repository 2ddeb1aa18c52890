import { troubled } from "../../api/conditions.ts";
import { connectionKind } from "../../api/connection.ts";
import { probe, typeOf } from "../../connectors/probe.ts";
import { diagnose } from "../../core/fault.ts";
import type { ReconcilerOf } from "../runtime/reconciler.ts";

export const connectionReconciler: ReconcilerOf<typeof connectionKind> = {
  kind: connectionKind,
  references: () => [],
  async reconcile(connection, operator) {
    const { readSecret } = operator.namespace(connection.metadata.namespace);
    const outcome = await probe(connection, readSecret, operator.patience).catch((error: unknown) => {
      operator.patience.signal?.throwIfAborted();
      return troubled(diagnose(error));
    });
    return { ...outcome, status: { type: typeOf(connection) } };
  },
};
