import { defineConfig } from "vitest/config";

// main.ts runs these inside the node, where the checkout is read-only.
export default defineConfig({
  cacheDir: "/tmp/vite",
  test: {
    include: ["test/real/*.test.ts"],
    globalSetup: "test/real/setup.ts",
    // One file at a time, since several of them reinstall the chart or drain the node.
    maxWorkers: 1,
    isolate: false,
    disableConsoleIntercept: true,
    testTimeout: 600_000,
    hookTimeout: 240_000,
    expect: { poll: { timeout: 180_000, interval: 500 } },
  },
});
