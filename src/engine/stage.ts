// The stage for steps that wait. It does the work of many records, asks the servers all that those have left open, and
// does that work again, until each has its result. transforms/waiting.ts is the steps' side of it.
import { addAbortListener } from "node:events";
import { at, chunks, range, sum } from "../core/collections.ts";
import { Fault, invalidRecord, isBlamedOn } from "../core/fault.ts";
import { Semaphore } from "../core/semaphore.ts";
import { formatBytes } from "../core/units.ts";
import { type Answer, type Asked, type Service, tryWork, Waiting } from "../transforms/waiting.ts";

/** How many records may wait at once. It is few at first, since their answers may serve all the later ones. */
const [FIRST_WAITING, MAX_WAITING] = [1000, 10_000];
const PORTION_BYTES = 2 ** 22;
/** No further request is sent until the answers at hand are used, once they take this many portions' worth of memory. */
const ANSWERS_PER_PORTION = 2;
/** For work whose results are all needed at once. */
const MAX_KEPT_BYTES = 2 ** 28;
/** For one record, which holds all its answers until it is done. */
const MAX_HELD_BYTES = 2 ** 27;

interface StageOptions<Result> {
  /** A portion ends with the result that brings it to this size. */
  maxBytes?: number;
  /** Ends the wait for answers. */
  signal?: AbortSignal;
  sizeOf?: (result: Result) => number;
  onAnswers?: (bytes: number) => void;
}

/** Where a question's answer will be. A promise for each question would cost more than many lookups do. */
interface Expected {
  reply: Promise<(Answer | undefined)[]>;
  place: number;
}

/** What the batches that are in the stage at one time share of a service. */
interface Traffic {
  permits: Semaphore;
  inFlight: Map<string, Expected>;
}

const traffics = new WeakMap<Service, Traffic>();

function trafficOf(service: Service): Traffic {
  const traffic = traffics.get(service) ?? { permits: new Semaphore(service.concurrency), inFlight: new Map() };
  traffics.set(service, traffic);
  return traffic;
}

/** Leaves out what another batch has asked in the meantime. */
async function request(service: Service, wanted: Asked[], signal?: AbortSignal): Promise<(Answer | undefined)[]> {
  const { permits, inFlight } = trafficOf(service);
  const found = await permits.run(async () => {
    signal?.throwIfAborted();
    const known = wanted.map(({ key }) => {
      const result = service.cached(key);
      return result === undefined ? inFlight.get(key) : { result, bytes: 0 };
    });
    const own = wanted.filter((_, place) => !known[place]);
    if (own.length === 0) return known;
    const reply = service.ask(own.map(({ question }) => question));
    own.forEach(({ key }, place) => inFlight.set(key, { reply, place }));
    // The permit is kept until the reply, even if another batch's request fails first.
    await Promise.allSettled([reply]);
    const all = wanted.map(({ key }, place) => known[place] ?? inFlight.get(key));
    // A question that the reply left out must be open again at once, or another batch would spin on its empty answer.
    own.forEach(({ key }) => inFlight.delete(key));
    return all;
  });
  const awaited = new Set(found.flatMap((each) => (each && "reply" in each ? each.reply : [])));
  const replies = new Map(await Promise.all([...awaited].map(async (reply) => [reply, await reply] as const)));
  return found.map((each) => (each && "reply" in each ? replies.get(each.reply)?.[each.place] : each));
}

/** The open questions in the order of their records, each once. Records that ask the same come to share it. */
function openQuestions(records: Waiting[]): Map<Service, Map<string, Asked>> {
  const open = new Map<Service, Map<string, Asked>>();
  for (const { questions } of records) {
    for (const [service, own] of questions) {
      const all = open.get(service) ?? new Map<string, Asked>();
      open.set(service, all);
      for (const [key, asked] of own) {
        if (asked.answer) continue;
        const same = all.get(key);
        if (same) own.set(key, same);
        else all.set(key, asked);
      }
    }
  }
  return open;
}

/**
 * Asks what the records have left open, the earliest first, until the answers fill `room`. It gives their size.
 * Only the services that the first record waits for are asked, so that no step's answers pile up before a slower one.
 */
async function ask(records: Waiting[], room: number, signal?: AbortSignal): Promise<number> {
  let bytes = 0;
  const ended = new AbortController();
  const awaited = openQuestions(records.slice(0, 1));
  const work = [...openQuestions(records)].flatMap(([service, open]) => {
    if (!awaited.get(service)?.size) return [];
    const requests = [...chunks(open.values(), service.batchSize)].reverse();
    return range(Math.min(service.concurrency, requests.length)).map(async () => {
      for (let wanted = requests.pop(); wanted; wanted = bytes < room ? requests.pop() : undefined) {
        const answers = await request(service, wanted, ended.signal);
        for (const [place, asked] of wanted.entries()) {
          asked.answer = answers[place];
          bytes += asked.answer?.bytes ?? 0;
        }
      }
    });
  });
  const { promise: stopped, reject } = Promise.withResolvers<never>();
  using waiting = new DisposableStack();
  waiting.defer(() => ended.abort());
  if (signal) waiting.use(addAbortListener(signal, () => reject(signal.reason)));
  await Promise.race([Promise.all(work), stopped]);
  return bytes;
}

function isAnswered({ questions }: Waiting): boolean {
  for (const own of questions.values()) for (const { answer } of own.values()) if (!answer) return false;
  return true;
}

/** Once a record's answers take too much memory, its open questions get a Fault in place of one. */
function limitAnswers({ questions }: Waiting): void {
  const all = [...questions.values()].flatMap((own) => [...own.values()]);
  if (sum(all, ({ answer }) => answer?.bytes ?? 0) <= MAX_HELD_BYTES) return;
  const result = invalidRecord(`The record's answers take more than ${formatBytes(MAX_HELD_BYTES)} of memory.`);
  // Other records may share a question, and still want its answer.
  for (const asked of all) {
    if (!asked.answer) questions.get(asked.service)?.set(asked.key, { ...asked, answer: { result, bytes: 0 } });
  }
}

/** Does one record's work, if it need not wait. A Fault that blames the record counts as a result. */
export function attempt<Result>(
  work: (item: number) => Result,
  item: number,
  before?: Waiting,
): Result | Fault | Waiting {
  try {
    return tryWork(work, item, before);
  } catch (fault) {
    if (!isBlamedOn("record", fault)) throw fault;
    return fault;
  }
}

/**
 * Yields the results of `work` for the numbers below `count`, in order, a portion at a time. A Fault that blames the
 * record counts as a result. `work` may be called several times for one number, so it must leave no trace until it ends.
 */
export async function* inStage<Result>(
  count: number,
  work: (item: number) => Result,
  { sizeOf, maxBytes = PORTION_BYTES, signal, onAnswers }: StageOptions<Result> = {},
): AsyncGenerator<(Result | Fault)[]> {
  const room = ANSWERS_PER_PORTION * maxBytes;
  /** From `first` on, as far as they have been tried. */
  const outcomes: (Result | Fault | Waiting)[] = [];
  let mayWait = FIRST_WAITING;
  for (let first = 0; first < count;) {
    const waiting: Waiting[] = [];
    const startsUnanswered = outcomes[0] instanceof Waiting && !isAnswered(outcomes[0]);
    let [place, bytes] = [0, 0];
    for (; first + place < count && bytes < maxBytes && waiting.length < mayWait; place++) {
      let outcome = outcomes[place] as Result | Fault | Waiting;
      if (place === outcomes.length) outcome = attempt(work, first + place);
      else if (outcome instanceof Waiting) {
        if (isAnswered(outcome)) outcome = attempt(work, first + place, outcome);
        // The last round had no room for its answers. The records before it are finished first, to free theirs.
        else if (!startsUnanswered) break;
      }
      outcomes[place] = outcome;
      if (outcome instanceof Waiting) waiting.push(outcome);
      else if (sizeOf && !(outcome instanceof Fault)) bytes += sizeOf(outcome);
    }
    if (waiting.length > 0) {
      const fetched = await ask(waiting, room, signal);
      onAnswers?.(fetched);
      // It alone gets answers in round after round.
      limitAnswers(at(waiting, 0));
      mayWait = Math.min(MAX_WAITING, 4 * mayWait);
    } else {
      first += place;
      yield outcomes.splice(0, place) as (Result | Fault)[];
    }
  }
}

/** The results for all the items at once, for work that gives small ones or that cannot be done in portions. */
export async function allInStage<Item, Result>(
  items: Item[],
  work: (item: Item) => Result,
  signal?: AbortSignal,
): Promise<(Result | Fault)[]> {
  let kept = 0;
  function onAnswers(bytes: number): void {
    kept += bytes;
    if (kept <= MAX_KEPT_BYTES) return;
    const message = `One batch's records get more than ${formatBytes(MAX_KEPT_BYTES)} from the servers that their steps ask. Lower spec.batch.maxRecords, or ask for less.`;
    throw new Fault("spec", "InvalidSpec", message);
  }
  const portions = inStage(items.length, (item) => work(at(items, item)), { signal, onAnswers });
  return (await Array.fromAsync(portions)).flatMap((portion) => portion);
}

export function orThrow<Result>(outcome: Result | Fault): Result {
  if (outcome instanceof Fault) throw outcome;
  return outcome;
}
