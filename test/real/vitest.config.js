import { hostname } from "node:os";
import { defineConfig } from "vitest/config";
import { NODE } from "./node.ts";

const files = (...names) => names.map((name) => `test/real/${name}.test.ts`);
/** It looks at what the node leaves on the machine, so main.ts runs it outside the node, and the others inside. */
const OUTSIDE = files("sandbox");
/** These keep to namespaces of their own. The rest reinstall the chart or disturb a server, and so run one at a time. */
const TOGETHER = files("examples", "memory", "out-of-memory", "rollout", "secrets", "sidecars");

const settings = {
  isolate: false,
  disableConsoleIntercept: true,
  testTimeout: 600_000,
  hookTimeout: 240_000,
  expect: { poll: { timeout: 120_000, interval: 500 } },
};
const groups = [
  { name: "together", include: TOGETHER, maxWorkers: 3 },
  { name: "alone", include: files("*"), exclude: [...TOGETHER, ...OUTSIDE], maxWorkers: 1 },
];
// The checkout is read-only there.
const cacheDir = "/tmp/vite";
const inside = {
  cacheDir,
  test: {
    globalSetup: "test/real/setup.ts",
    projects: groups.map((group, groupOrder) => ({
      cacheDir,
      test: { ...settings, ...group, sequence: { groupOrder } },
    })),
  },
};

export default defineConfig(hostname() === NODE ? inside : { test: { ...settings, include: OUTSIDE } });
