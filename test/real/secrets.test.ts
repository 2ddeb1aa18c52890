import { expect, test } from "vitest";
import { setUser } from "../stack/search.ts";
import { secret } from "../support/manifests.ts";
import { startHttpSource } from "./http-source.ts";
import { openTeam } from "./services.ts";

test("a new password and a new token reach a running pod through the kubelet, with no restart", async () => {
  const team = await openTeam("senders");
  const passwords = ["first-password", "second-password"];
  setUser(team.name, passwords[0]);
  await team.apply([secret("search-user", { password: passwords[0] })]);
  await team.patch("Connection", { elasticsearch: { username: team.name } }, "search");
  const { post } = await startHttpSource(team);
  const containers = async () => (await team.pods()).map(({ status }) => status.containerStatuses[0].containerID);
  const before = await containers();
  expect(await post({ n: 0 })).toBe(200);

  await team.apply([secret("senders", { key: "second-token" })]);
  await expect.poll(() => post({ n: 1 }, { token: "second-token" })).toBe(200);
  expect(await post({ n: -1 })).toBe(401);

  setUser(team.name, passwords[1]);
  await team.reaches("StreamIngest", "AuthenticationFailed");
  await team.apply([secret("search-user", { password: passwords[1] })]);
  await team.reaches("StreamIngest", "Flowing");
  expect(await post({ n: 2 }, { token: "second-token" })).toBe(200);

  expect((await team.search.sources(team.name)).map(({ n }) => n).sort()).toEqual([0, 1, 2]);
  expect(await containers()).toEqual(before);
  const shown = [
    await team.kubectl("logs", `deployment/${team.name}-streamingest`),
    await team.kubectl("get", "pods,events,tributary", "-o=json"),
  ];
  expect(shown.join()).not.toMatch(/first-password|second-password|second-token/);
});
