// The Events of a pass whose status cannot be written. test/e2e/es-index.test.ts has the API server refuse one.
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { log } from "../../src/core/log.ts";
import { describeLoad, newLoad } from "../../src/kinds/sync/loads.ts";
import { Pass } from "../../src/runtime/kubernetes/pass.ts";
import { resource } from "../support/manifests.ts";

test.for(["SpecChanged", "TargetReplaced"])("a new load for %s gives one Event, after a refusal too", async (cause) => {
  const { level } = log;
  log.level = "silent";
  onTestFinished(() => void (log.level = level));
  const [first, second] = [newLoad("FirstLoad", 0), newLoad(cause, 0)];
  function reconcile({ status }) {
    const { load, events } = describeLoad(second, status.load);
    return { state: "working", reason: "Running", message: "", status: { load }, events };
  }
  const kind = {
    crd: { kind: "Thing", plural: "things", spec: z.strictObject({}) },
    reconciler: { reconcile },
    cache: { wrote: () => undefined },
  };
  const thing = { ...resource("Thing", "a", {}), status: { load: first } };
  const recorded = [];
  const request = async (_, __, { body }) => recorded.push(body.reason);
  const pass = (apply) => new Pass(thing, kind, { request, apply }, () => ({ timeouts: {} })).run();

  await expect(pass(() => Promise.reject(new Error("conflict")))).rejects.toThrow("conflict");
  await pass(async (_, body) => body);

  expect(recorded).toEqual(["StartedOver", "Running"]);
});
