// How a synchronous step asks a server. It calls `answerTo`, which gives the answer if that is at hand, and otherwise
// notes the question and breaks off the record's work. The stage (engine/stage.ts) asks the questions of many records
// together, and then does their work again from the start. So such a step can stand anywhere among the others.
import type { Counters } from "../api/sync.ts";
import { Fault } from "../core/fault.ts";

export interface Answer<Result = unknown> {
  /** A Fault must blame the record. The step throws it, for each record that asked. */
  result: Result | Fault;
  /** About how much memory it takes. */
  bytes: number;
}

/** The server behind one step. It is opened once, and serves all of a worker's attempts. */
export interface Service<Question = unknown, Result = unknown> extends AsyncDisposable {
  /** The most questions in one call of `ask`, and the most calls at once. */
  readonly batchSize: number;
  readonly concurrency: number;
  /** The result for a question's key, if it is known with no wait. */
  cached(key: string): Result | undefined;
  /**
   * Answers distinct questions, in their order. To bound its memory it may leave out any answer but the first, and is
   * then asked again. If it throws, the worker's attempt ends, and the next starts from the checkpoint.
   */
  ask(questions: Question[]): Promise<(Answer<Result> | undefined)[]>;
  /** Drops whatever it has cached that may be out of date. */
  forget?(): void;
  /** Called before each checkpoint. It gives what it has counted since the last call. */
  takeCounts?(): Partial<Counters>;
  /** For a service with a rate limit: how many pods share it. It is set before each batch is written. */
  pods?: number;
}

/** A question, shared by the records that ask it. */
export interface Asked {
  service: Service;
  key: string;
  question: unknown;
  answer?: Answer;
}

/** What one record has asked so far. It holds the answers until the record is done, whatever the caches drop. */
export type Questions = Map<Service, Map<string, Asked>>;

export const WAITING = new Error("A step waits for an answer.");

let isInStage = false;
let questions: Questions | undefined;
let afterwards: (() => void)[] | undefined;

/** Gives the result, or breaks off the record's work. `key` is equal for questions that have the same answer. */
export function answerTo<Question, Result>(
  service: Service<Question, Result>,
  key: string,
  question: Question,
): Result {
  if (!isInStage) throw new Error("A step that waits was run outside the stage.");
  const answer = questions?.get(service)?.get(key)?.answer as Answer<Result> | undefined;
  if (answer?.result instanceof Fault) throw answer.result;
  if (answer) return answer.result;
  const cached = service.cached(key);
  if (cached !== undefined) return cached;
  questions ??= new Map();
  const own = questions.get(service) ?? new Map<string, Asked>();
  questions.set(service, own.set(key, { service, key, question }));
  throw WAITING;
}

/** Like `map`, but it goes on after an item that waits, so that the questions of all the items are asked together. */
export function mapWaiting<Item, Result>(items: Item[], work: (item: Item) => Result): Result[] {
  const results: Result[] = [];
  for (const item of items) {
    try {
      results.push(work(item));
    } catch (error) {
      if (error !== WAITING) throw error;
    }
  }
  if (results.length < items.length) throw WAITING;
  return results;
}

/** For a step that counts: `act` is called if the record's work ends, and not if it is broken off or fails. */
export function onceDone(act: () => void): void {
  (afterwards ??= []).push(act);
}

/** A record whose work was broken off. */
export class Waiting {
  readonly questions: Questions;

  constructor(asked: Questions) {
    this.questions = asked;
  }
}

/** For the stage: does one record's work, with the answers to what it asked `before`. */
export function tryWork<Result>(work: (item: number) => Result, item: number, before?: Waiting): Result | Waiting {
  isInStage = true;
  questions = before?.questions;
  try {
    const result = work(item);
    for (const act of afterwards ?? []) act();
    return result;
  } catch (error) {
    if (error !== WAITING || !questions) throw error;
    return new Waiting(questions);
  } finally {
    isInStage = false;
    questions = undefined;
    afterwards = undefined;
  }
}
