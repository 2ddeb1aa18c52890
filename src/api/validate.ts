import type { z } from "zod";
import { Fault } from "../core/fault.ts";
import type { Kind, Resource } from "./resource.ts";

function describe(issue: z.core.$ZodIssue): string {
  const path = issue.path.reduce<string>(
    (text, step) => (typeof step === "number" ? `${text}[${step}]` : `${text}.${String(step)}`),
    "spec",
  );
  if (issue.code === "unrecognized_keys") return issue.keys.map((key) => `${path}.${key}: unknown field`).join("; ");
  return `${path}: ${issue.code === "invalid_type" && issue.input === undefined ? "is required" : issue.message}`;
}

/** The operator passes over each resource again and again, and an edit always comes as a new object. */
const parsed = new WeakMap<object, z.ZodSafeParseResult<unknown>>();

/** Checks a resource's spec against its kind, and fills in the defaults. */
export function validated<Spec, Status>(
  kind: Kind<Spec, Status>,
  resource: Resource<unknown, unknown>,
): Resource<Spec, Status> {
  const result = parsed.get(resource) ?? kind.spec.safeParse(resource.spec, { reportInput: true });
  parsed.set(resource, result);
  if (!result.success) throw new Fault("spec", "InvalidSpec", result.error.issues.map(describe).join("; "));
  return { ...resource, spec: result.data as Spec };
}
