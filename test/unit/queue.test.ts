import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Queue } from "../../src/runtime/kubernetes/queue.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function started(handle, concurrency = 2) {
  const calls = [];
  const queue = new Queue((key) => (calls.push([key, Date.now()]), handle(key)), concurrency, 1000);
  queue.start();
  return { queue, calls, keys: () => calls.map(([key]) => key) };
}

const slowly = (requeue) => () => new Promise((resolve) => setTimeout(resolve, 100, requeue));

test("merges a key that is added while it is held, and hands it out once more afterwards", async () => {
  const { queue, keys } = started(slowly("never"));
  for (const key of ["a", "a", "a", "b", "c"]) queue.add(key);

  await vi.advanceTimersByTimeAsync(50);
  expect(keys()).toEqual(["a", "b"]);
  await vi.runAllTimersAsync();
  expect(keys()).toEqual(["a", "b", "a", "c"]);
});

test("backs a failing key off, up to a bound", async () => {
  const { queue, calls } = started(() => Promise.reject(new Error("down")));
  queue.add("a");

  await vi.advanceTimersByTimeAsync(6000);

  const gaps = calls.slice(1).map(([, time], index) => time - calls[index][1]);
  expect(gaps[0]).toBeLessThanOrEqual(200);
  expect(gaps.at(-1)).toBeGreaterThanOrEqual(749);
  expect(Math.max(...gaps)).toBeLessThanOrEqual(1000);
});

test("a change cuts a wait short, and stopping lets the held key finish", async () => {
  const { queue, keys } = started(slowly(60_000));
  queue.add("a");
  await vi.advanceTimersByTimeAsync(200);
  queue.add("a");

  const stopped = queue.stop();
  await vi.runAllTimersAsync();
  await stopped;

  expect(keys()).toEqual(["a", "a"]);
});

test("a namespace's resyncs fall due together, once in each period", async () => {
  const calls = [];
  const queue = new Queue(async (key) => (calls.push([key, Date.now()]), key === "a/1" ? "resync" : 1e9), 8, 30_000);
  queue.start();
  queue.add("a/1");
  await vi.advanceTimersByTimeAsync(1);
  queue.add("a/2");
  const began = Date.now();
  await vi.advanceTimersByTimeAsync(120_000);
  await queue.stop();

  const [first, second] = ["a/1", "a/2"].map((wanted) =>
    calls.filter(([key]) => key === wanted).map(([, time]) => time - began),
  );
  expect(first.slice(1)).toEqual([0, 30_000, 60_000, 90_000].map((time) => first[1] + time));
  expect(second.slice(1)).toEqual(first.slice(1));
});

const keysIn = (namespace, count) => Array.from({ length: count }, (_, n) => `${namespace}/${n}`);

test("namespaces take turns, and an edit goes ahead of every look", async () => {
  const order = [];
  const queue = new Queue(async (key) => (order.push(key), "never"), 1, 1000);
  for (const key of [...keysIn("large", 4), ...keysIn("small", 2)]) queue.add(key);
  queue.add("large/3", "edit");
  queue.add("large/3");
  expect([queue.backlog("edit").keys, queue.backlog("look").keys]).toEqual([1, 5]);

  queue.start();
  await vi.runAllTimersAsync();

  expect(order).toEqual(["large/3", "small/0", "large/0", "small/1", "large/1", "large/2"]);
});

test("passes that hang leave room for other namespaces, and an edit starts even when none is left", async () => {
  const { queue, keys } = started((key) => (key.startsWith("well/") ? "never" : new Promise(() => {})), 8);
  const startedIn = (namespace) => keys().filter((key) => key.startsWith(`${namespace}/`)).length;
  const add = async (namespace, urgency) => {
    for (const key of keysIn(namespace, 100)) queue.add(key, urgency);
    await vi.runAllTimersAsync();
  };

  await add("first", "edit");
  await add("second");
  await add("well");
  expect(["first", "second", "well"].map(startedIn)).toEqual([5, 2, 100]);

  await add("third");
  await add("well");
  expect([queue.running, startedIn("well")]).toEqual([8, 100]);
  await add("well", "edit");
  expect(startedIn("well")).toBe(200);
});

test("a time that came during the pass is due at once, with no negative delay for Node to warn of", async () => {
  const requeues = [-3, "never"];
  const { queue, keys } = started(() => requeues.shift());
  using timers = vi.spyOn(globalThis, "setTimeout");
  queue.add("a");

  await vi.runAllTimersAsync();

  expect(keys()).toEqual(["a", "a"]);
  expect(timers.mock.calls.map(([, delay]) => delay)).toEqual([0]);
});
