import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Queue } from "../../src/operator/runtime/queue.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function started(handle, concurrency = 2) {
  const calls = [];
  const queue = new Queue((key) => (calls.push([key, Date.now()]), handle(key)), concurrency, 1000);
  queue.start();
  return { queue, calls, keys: () => calls.map(([key]) => key) };
}

const slowly = (again) => () => new Promise((resolve) => setTimeout(resolve, 100, again));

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
