import { expect, test } from "vitest";
import { can } from "../support/access.ts";
import { openNamespace } from "../support/cluster.ts";
import { useValues } from "./chart.ts";

const BUILT_IN = ["view", "edit", "admin"];
const ACTIONS = [
  "list jdbcsyncs",
  "create jdbcsyncs",
  "update streamingests/scale",
  "create connections",
  "patch jdbcsyncs/status",
];

test("`userRoles.aggregate` adds the chart's roles to view, edit and admin, which otherwise get nothing", async () => {
  const team = await openNamespace();
  for (const role of BUILT_IN) {
    await team.kubectl("create", "rolebinding", role, `--clusterrole=${role}`, `--user=${role}`);
  }
  async function actionsOf(user) {
    const answers = await Array.fromAsync(ACTIONS, (action) => {
      const [verb, what] = action.split(" ");
      return can(user, verb, what.replace(/\w+/, "$&.tributary.dev"), team.name);
    });
    return ACTIONS.filter((_, position) => answers[position]);
  }
  const allowed = () => Promise.all(BUILT_IN.map(actionsOf));
  await expect.poll(() => can("admin", "list", "pods", team.name)).toBe(true);
  expect(await allowed()).toEqual([[], [], []]);

  await useValues({ "userRoles.aggregate": true });

  await expect.poll(allowed).toEqual([ACTIONS.slice(0, 1), ACTIONS.slice(0, 3), ACTIONS.slice(0, 4)]);
});
