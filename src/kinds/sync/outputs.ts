// Checks, resolves and opens a sync's outputs, through their connectors.
import type { Target } from "../../api/target.ts";
import type { OutputContext } from "../../connectors/connector.ts";
import { type Endpoints, outputTypes } from "../../connectors/registry.ts";
import { invalidSpec } from "../../core/fault.ts";
import type { Output, Render } from "../../engine/outputs.ts";
import { selecting } from "../../engine/render-output.ts";
import { readsDocument } from "../../transforms/expression.ts";
import { connectionsOf, openStore, resolveEndpoints, resolveStore, type StoreEndpoint } from "./endpoints.ts";
import { checkTarget, type Namespace, resolveTarget } from "./references.ts";
import { isRequired, type OutputSpec, takesLoads } from "./schema.ts";

export type OutputPlan = OutputSpec & { index?: Target; endpoints: Partial<Endpoints> & { store?: StoreEndpoint } };

const compilerOf = await outputTypes.loadAll((type) => type.loadCompiler());

export function compileOutput(output: OutputSpec, position: number, idsRepeat = true): Render {
  const [{ type, spec }, path] = [outputTypes.chosenIn(output), `spec.outputs[${position}]`];
  const render = compilerOf(type)(spec, `${path}.${type.name}`);
  return selecting(render, { ...output, isKeyed: type.isKeyed, idsRepeat }, path);
}

export function checkOutputs(outputs: OutputSpec[]): void {
  for (const [position, output] of outputs.entries()) {
    const path = `spec.outputs[${position}]`;
    if (outputs.findIndex(({ name }) => name === output.name) < position) {
      throw invalidSpec(`${path}.name`, `another output is called "${output.name}".`);
    }
    compileOutput(output, position);
    if (output.index) checkTarget(output.index, `${path}.index`);
  }
}

/** An output is not told what a document was before, so it could not find one that has changed or gone. */
export function refuseMovingDocuments(outputs: OutputPlan[]): void {
  for (const [position, { index }] of outputs.entries()) {
    const expressions = [index?.idExpression, index?.indexExpression, index?.routingExpression];
    if (index?.action === "Create") continue;
    if (index?.dated === undefined && !expressions.some((source) => source && readsDocument(source))) continue;
    const problem = "its id, index or routing comes from the document, so updates and deletes would miss the old one.";
    const remedy = "Keep the target's ids and one index, or make that index the target of a second sync.";
    throw invalidSpec(`spec.outputs[${position}].index`, `${problem} ${remedy}`);
  }
}

/** The names of the Connections and the EsIndex that an output refers to. */
export function referencesOf(output: OutputSpec): (string | undefined)[] {
  const chosen = outputTypes.findIn(output);
  return [output.index?.indexRef, chosen?.type.storeOf?.(chosen.spec), ...Object.values(connectionsOf(chosen))];
}

export async function resolveOutput(output: OutputSpec, position: number, shared: Namespace): Promise<OutputPlan> {
  const path = `spec.outputs[${position}]`;
  const namespace = { ...shared, mayBeDown: true };
  // An index may be given as an EsIndex, which no connector can resolve.
  if (output.index) {
    const { target, search } = await resolveTarget(output.index, namespace, `${path}.index`);
    return { ...output, index: target, endpoints: { elasticsearch: search } };
  }
  const chosen = outputTypes.chosenIn(output);
  const storeName = chosen.type.storeOf?.(chosen.spec);
  const store = storeName && { store: await resolveStore(namespace, storeName, path, true) };
  return { ...output, endpoints: { ...(await resolveEndpoints(namespace, path, connectionsOf(chosen))), ...store } };
}

export async function openOutput(
  output: OutputPlan,
  render: Render,
  context: Omit<OutputContext, "name" | "required">,
): Promise<Output> {
  const { type, spec } = outputTypes.chosenIn(output);
  const own = { name: output.name, required: isRequired(output) };
  const { store } = output.endpoints;
  const opener = store && { openStore: () => openStore(store, context.readSecret, context.timeouts) };
  const writer = await type.open(spec, output.endpoints, { ...context, ...own, ...opener });
  return { ...own, includeLoads: takesLoads(output), render, writer };
}
