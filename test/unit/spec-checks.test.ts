import { expect, test } from "vitest";
// From the build, since it starts a program that lies beside it.
import { SpecChecks } from "../../dist/runtime/kubernetes/checks/spec-checks.js";
import { resource } from "../support/manifests.ts";

function syncIn(namespace, uid, transforms, generation = 1) {
  const spec = { source: { connection: "lake", path: "/in" }, transforms, target: { indexRef: "news" } };
  return { ...resource("HdfsToEsSync", uid, spec), metadata: { namespace, name: uid, uid, generation } };
}

// Each `map` doubles the name of the expression's type.
const GREEDY = [{ set: { n: `[1]${".map(x, {x: x})".repeat(28)}` } }];
// Each class is new, and has the case of thousands of characters to fold.
const classOf = (n) => `[\\p{L}\\x{${(0x1e900 + n).toString(16)}}]`;
const SLOW = Array.from({ length: 400 }, (_, step) => ({
  filter: `doc.text.matches(r"(?i)${Array.from({ length: 190 }, (_, n) => classOf(190 * step + n)).join("")}")`,
}));
const PLAIN = [{ filter: "doc.n > 1" }];

const reasonOf = (check) =>
  check.then(
    () => "Valid",
    ({ reason }) => reason,
  );

test("refuses specs that take too much time or memory, and answers another namespace before any of them", async () => {
  using checks = new SpecChecks({ shared: 0.3, own: 3 });
  const order = [];
  const syncs = [syncIn("costly", "slow", SLOW), syncIn("costly", "greedy", GREEDY), syncIn("other", "plain", PLAIN)];

  await Promise.all(syncs.map(async (sync) => order.push([sync.metadata.name, await reasonOf(checks.check(sync))])));

  expect(order).toEqual([
    ["plain", "Valid"],
    ["slow", "SpecTooCostly"],
    ["greedy", "SpecTooCostly"],
  ]);
});

test("checks each generation once, and gives the spec's own fault", async () => {
  using checks = new SpecChecks();
  const broken = [{ filter: "doc.n >" }];

  await checks.check(syncIn("shop", "news", PLAIN));
  await checks.check(syncIn("shop", "news", broken));
  await expect(checks.check(syncIn("shop", "news", broken, 2))).rejects.toMatchObject({
    blame: "spec",
    reason: "InvalidSpec",
    message: expect.stringMatching(/^spec\.transforms\[0\]\.filter: /),
  });
});
