// One seed's sync, from its first load through a few events.
import { resource, searchConnection } from "../support/manifests.ts";
import { check } from "./check.ts";
import { drawShape, randomOf, rowMaker } from "./draw.ts";
import { EVENTS, restore, snapshot } from "./events.ts";
import { openJobOutput, openLandingFolder } from "./files.ts";
import { openHistory } from "./history.ts";
import { openLakeTable } from "./lake.ts";
import { openTable } from "./tables.ts";
import { openTarget } from "./target.ts";
import { openTopic } from "./topics.ts";

const OPENERS = { landing: openLandingFolder, "job-output": openJobOutput, postgres: openTable, mysql: openTable };
const WEIGHTS = Object.fromEntries(Object.entries(EVENTS).map(([name, { weight }]) => [name, weight]));

const UNEXPLAINED = new Set(["UnexpectedError", "ServerRefused", "InvalidSpec"]);

const TRANSFORMS = {
  filter: 'doc.state != "hidden"',
  remove: ["card"],
  rename: { note: "remark" },
  set: { place: 'doc.region + "/" + doc.id' },
  convert: { quantity: "integer" },
};

/** Ends a scenario early, with its verdict. */
class Ending extends Error {}

function specOf({ shape, source, target }) {
  const idExpression = shape.source === "keyed-kafka" ? '"doc-" + meta.key' : '"doc-" + doc.id';
  return {
    ...source.spec,
    transforms: shape.transforms.map((step) => ({ [step]: TRANSFORMS[step] })),
    target: {
      ...target.place,
      action: shape.action,
      ...(shape.idExpression && { idExpression }),
      ...(shape.deleteWhen && { deleteWhen: 'doc.state == "closed"' }),
    },
    outputs: shape.output ? [{ name: "europe", when: 'doc.region == "eu"', index: target.outputPlace }] : [],
  };
}

/** Does what a message asks for, where that is to put a token in the spec. */
function approve(spec, message) {
  const [, path, token] = /spec\.([\w.]*approve\w*) to "([^"]+)"/i.exec(message) ?? [];
  if (!path) return false;
  const names = path.split(".");
  names.slice(0, -1).reduce((parent, name) => (parent[name] ??= {}), spec)[names.at(-1)] = token;
  return true;
}

async function sync(scenario, result, { mayWait, isReplay } = {}) {
  const { name, shape, site, wave, source, target, spec, history, logStep } = scenario;
  const run = () => {
    const connections = [...searchConnection(site.stack[shape.server]), ...source.connections];
    const manifests = [...connections, ...target.manifests(), resource(source.kind, name, spec)];
    return site.runOnce(manifests, wave.namespace, { mayWait });
  };
  let outcome = await run();
  const isApproved = outcome.state !== "ready" && approve(spec, outcome.message);
  if (isApproved) {
    logStep(`approved ${outcome.reason}`);
    outcome = await run();
  }
  const { state, reason, message, status } = outcome;
  logStep(`sync: ${reason}`);
  const end = (verdict) => {
    Object.assign(result, verdict);
    throw new Ending();
  };

  if (outcome.hasHung) end({ failure: { kind: "the run does not end", reason, message, status } });
  if (reason === "InvalidSpec" && result.comparisons.length === 0) end({ refusal: message.replaceAll(name, "NAME") });
  // No event spoils the spec or makes a server refuse a request, and nothing is amiss before the first event.
  if (state !== "ready" && (UNEXPLAINED.has(reason) || result.comparisons.length === 0)) {
    end({ failure: { kind: `the sync stops with ${reason}`, message } });
  }
  if (state !== "ready") return void result.stalls.push({ reason, message });

  const { differences, deadLetters, admissions, documents } = await check(scenario, status, { isReplay, isApproved });
  if (differences.length > 0) end({ failure: { kind: differences[0].kind, differences, status, deadLetters } });
  result.comparisons.push({ documents, admissions });
  history.caughtUp();
}

async function live(scenario, result) {
  const { source, maker, random, logStep } = scenario;
  for (const count of [3, 2]) await source.insert(Array.from({ length: count }, () => maker.fresh()));
  await scenario.sync();

  const count = 3 + random.below(3);
  const snapshotAt = random.chance(25) ? random.below(count - 1) : -1;
  let restoreAt = -1;
  for (let step = 0, isSynced = true; step < count; step++) {
    if (step === snapshotAt && (await snapshot(scenario)) !== false) {
      logStep("snapshot");
      restoreAt = step + 1 + random.below(count - step - 1);
    }
    if (step === restoreAt && !isSynced) await scenario.sync();
    const event = step === restoreAt ? await restore(scenario) : await anyEvent(scenario);
    result.events.push(event);
    logStep(event);
    // Some events pile up before the sync sees them.
    isSynced = step === count - 1 || step === restoreAt || event === "replay" || random.chance(70);
    if (isSynced && event !== "replay") await scenario.sync();
  }
}

async function anyEvent(scenario) {
  for (;;) {
    const event = scenario.random.weighted(WEIGHTS);
    if ((await EVENTS[event].happen(scenario)) !== false) return event;
  }
}

/** Never throws. The result has a `failure`, a `refusal` or neither. */
export async function runScenario(seed, site, wave) {
  const random = randomOf(seed);
  const shape = drawShape(seed, random);
  const result = { seed, shape, log: [], events: [], comparisons: [], stalls: [] };
  const history = openHistory(shape);
  let noted = 0;
  const scenario = {
    name: `${site.name}-${seed}x`,
    shape,
    site,
    wave,
    random,
    history,
    maker: rowMaker(shape, random),
    sync: (options) => sync(scenario, result, options),
    /** Logs a step, with the records that the source has got since the last one. */
    logStep(step) {
      const written = history.records.slice(noted).map(({ key, row }) => `${key}=${row?.label ?? "deleted"}`);
      noted = history.records.length;
      result.log.push([step, ...written].join(" "));
    },
  };
  try {
    await using cleanup = new AsyncDisposableStack();
    scenario.target = cleanup.adopt(openTarget(scenario), (target) => target.close());
    const open = shape.table ? openLakeTable : (OPENERS[shape.source] ?? openTopic);
    scenario.source = cleanup.adopt(await open(scenario), (source) => source.close());
    result.spec = scenario.spec = specOf(scenario);
    await live(scenario, result);
  } catch (error) {
    if (!(error instanceof Ending)) result.failure ??= { kind: "the test broke", error: (error.error ?? error).stack };
  }
  return result;
}
