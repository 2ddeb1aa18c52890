import { defineConfig } from "vitest/config";

// Generous, since nothing is timed: a test waits for a result, and a slow machine only makes it wait longer.
const onServers = { testTimeout: 240_000, hookTimeout: 240_000, expect: { poll: { timeout: 90_000, interval: 200 } } };

const project = (name, options) => ({ test: { name, include: [`test/${name}/**/*.test.ts`], ...options } });

export default defineConfig({
  test: {
    // Some tests delete the state index, or restart a server, that all the others share.
    fileParallelism: false,
    projects: [
      project("unit", { testTimeout: 120_000 }),
      project("integration", { ...onServers, globalSetup: "test/support/with-stack.ts" }),
      project("e2e", { ...onServers, globalSetup: "test/support/with-operator.ts" }),
      ...(process.env.PUBLIC_DATA
        ? [project("public-data", { ...onServers, globalSetup: "test/support/with-stack.ts" })]
        : []),
    ],
  },
});
