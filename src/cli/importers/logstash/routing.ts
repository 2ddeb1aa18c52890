// The output section as a sync's target and outputs. A target has no `when`, so the indices of branches that exclude each
// other become one target whose expression chooses among them.
import { at } from "../../../core/collections.ts";
import { addSearchConnection } from "../connections.ts";
import { type Conversion, Settings, unlessEmpty } from "../conversion.ts";
import { allOf, anyOf, quoted } from "../templates.ts";
import { eachBranch } from "./filters.ts";
import { Options } from "./options.ts";
import { type IndexOutput, indexOutput, OUTPUTS } from "./outputs.ts";
import { type Guard, SHORT_CHAIN, stated, type Steps, type Test } from "./steps.ts";
import type { Statement } from "./syntax.ts";

interface Route {
  plugin: string;
  line: number;
  guards: Guard[];
  index?: IndexOutput;
  /** The document_id as it is written. */
  id?: string;
  /** An entry of `outputs`, for any other plugin. */
  entry?: object;
}

export interface Destinations {
  target?: IndexOutput;
  state?: object;
  outputs?: object[];
  /** The target's document_id as it is written. */
  id?: string;
}

function routesIn(statements: Statement[], outer: Guard[], steps: Steps, conversion: Conversion): Route[] {
  return statements.flatMap((statement): Route[] => {
    if ("branches" in statement) {
      const routes: Route[] = [];
      eachBranch(statement, steps, conversion, (body, guards) => {
        routes.push(
          ...routesIn(body, [...outer, ...guards.filter((guard) => stated(guard) !== "true")], steps, conversion),
        );
      });
      return routes;
    }
    const { name: plugin, line } = statement;
    const [isIndex, convert] = [/^(elastic|open)search$/.test(plugin), OUTPUTS.get(plugin)];
    if (!isIndex && !convert) {
      if (plugin !== "null") conversion.warn(line, `the ${plugin} output`, "is not carried over.", "target");
      return [];
    }
    const options = new Options(statement, conversion, isIndex ? "target" : "outputs");
    if (isIndex) options.ignore(/^codec/);
    const made = convert
      ? { entry: convert(options) }
      : { index: indexOutput(options), id: options.text("document_id") };
    options.finish();
    return [{ plugin, line, guards: outer, ...made }];
  });
}

const conditionOf = ({ guards }: Pick<Route, "guards">): string => allOf(...guards.map((guard) => stated(guard)));

/** For routes of which the first that fits is taken. A long chain leaves out the tests that choose an earlier route. */
function conditionsInOrder(routes: Route[]): string[] {
  if (routes.length <= SHORT_CHAIN) return routes.map(conditionOf);
  const choosing = new Set(routes.map(({ guards }) => guards.at(-1)).flatMap((last) => (last?.holds ? last.test : [])));
  return routes.map(({ guards }) =>
    conditionOf({ guards: guards.filter(({ test, holds }) => holds || !choosing.has(test)) }),
  );
}

/** What holds for every record of a route: the result of each test, and the text that a field was found to equal. */
function factsOf({ guards }: Route): Map<Test | string, boolean | string> {
  const facts = new Map<Test | string, boolean | string>();
  for (const guard of guards) {
    facts.set(guard.test, guard.holds);
    const [, field, text] = /^(\S+) == ("[^"]*")$/.exec(stated(guard)) ?? [];
    if (field && text) facts.set(field, text);
  }
  return facts;
}

/** The first route, and those that can be one target with it: no record reaches two, and they differ only in the index. */
function alternativesAmong(routes: Route[]): Route[] {
  const all = routes.map((route) => ({
    route,
    facts: factsOf(route),
    settings: quoted({ ...route.index, index: undefined, indexExpression: undefined, allowedIndices: undefined }),
  }));
  const chosen: typeof all = [];
  for (const next of all) {
    const fits = chosen.every(
      ({ settings, facts }) =>
        settings === next.settings &&
        facts.entries().some(([subject, value]) => (next.facts.get(subject) ?? value) !== value),
    );
    if (fits) chosen.push(next);
  }
  return chosen.map(({ route }) => route);
}

/** Whether every record passes all the guards of one of these lists. */
function coverAll(lists: Guard[][]): boolean {
  const test = lists[0]?.[0]?.test;
  if (lists.some((guards) => guards.length === 0)) return true;
  const given = (holds: boolean): Guard[][] =>
    lists.flatMap(([first, ...rest]) => (first?.test === test && first?.holds === holds ? [rest] : []));
  return test !== undefined && coverAll(given(true)) && coverAll(given(false));
}

const liesWithin = (inner: Route, outer: Route): boolean =>
  outer.guards.every(
    ({ test, holds }, depth) => inner.guards[depth]?.test === test && inner.guards[depth].holds === holds,
  );

function targetOf(routes: Route[]): IndexOutput {
  const outputs = routes.flatMap(({ index }) => index ?? []);
  const names = outputs.map(({ index, indexExpression }) => indexExpression ?? quoted(index));
  if (new Set(names).size === 1) return at(outputs, 0);
  const choices = conditionsInOrder(routes).map((condition, place) =>
    place < routes.length - 1 ? `${condition} ? ${at(names, place)}` : at(names, place),
  );
  const allowed = outputs.flatMap(({ index = "", allowedIndices = [index] }) => allowedIndices);
  return {
    ...at(outputs, 0),
    index: undefined,
    indexExpression: choices.join(" : "),
    allowedIndices: [...new Set(allowed)],
  };
}

function outputsOf(routes: Route[], conversion: Conversion): object[] {
  return routes.map((route, position) => {
    const { plugin, line, index, entry = { index } } = route;
    const when = conditionOf(route);
    const output = {
      name: `${index ? "index" : plugin}-${position + 2}`,
      when: when === "true" ? undefined : when,
      ...entry,
    };
    if (quoted(output).includes("@metadata")) {
      conversion.warn(
        line,
        "this output",
        "reads [@metadata], which is gone by then. Have it read the document or meta.",
        "outputs",
      );
    }
    return output;
  });
}

export function destinationsOf(
  statements: Statement[],
  steps: Steps,
  conversion: Conversion,
  needsTarget: boolean,
): Destinations {
  const routes = routesIn(statements, [], steps, conversion);
  const indices = routes
    .filter(({ index }) => index)
    .sort((first, second) => Math.sign(first.guards.length) - Math.sign(second.guards.length));
  const chosen = alternativesAmong(indices);
  const others = routes.filter((route) => !chosen.includes(route));
  const takesAll = coverAll(chosen.map(({ guards }) => guards));
  const cutOff = takesAll ? [] : others.filter((other) => !chosen.some((route) => liesWithin(other, route)));
  const [first] = chosen;

  if (!needsTarget && (first ? cutOff.some(({ plugin }) => plugin !== "stdout") : routes.length > 0)) {
    const connection = first?.index?.connection ?? addSearchConnection(new Settings([], 1, conversion), { hosts: [] });
    return { state: { connection }, outputs: outputsOf(routes, conversion) };
  }
  if (!first) {
    conversion.warn(
      1,
      "the pipeline",
      "sends this input to no index, but a sync of it needs one. Fill in spec.target.",
      "target",
    );
    return { target: { connection: "fill-in", index: "fill-in" }, outputs: unlessEmpty(outputsOf(others, conversion)) };
  }
  if (!takesAll) steps.add({ filter: anyOf(...conditionsInOrder(chosen)) });
  for (const { plugin, line } of cutOff) {
    conversion[plugin === "stdout" ? "note" : "warn"](
      line,
      "this output",
      "gets only the records that the target takes.",
      "outputs",
    );
  }
  return { target: targetOf(chosen), outputs: unlessEmpty(outputsOf(others, conversion)), id: first.id };
}
