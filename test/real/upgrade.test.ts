import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { installChart, OPERATOR_NAMESPACE, USUAL_VALUES } from "../stack/chart.ts";
import { helm, kubectl } from "../stack/kubernetes.ts";
import { ROLES_FILE } from "../stack/search.ts";
import { holdInMidRun, runsOf, SYNC_KINDS } from "../support/every-kind.ts";
import { numbered } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";
import { EARLIER, unpackEarlier } from "./archives.ts";
import { loadImage } from "./images.ts";
import { openEveryKindOnNode, throughServices } from "./services.ts";

const COUNT = 600;

/** Gives the team's user a release's documented roles, and no others. */
async function grant({ name, search, server }, file) {
  const text = readFileSync(file, "utf8").replaceAll("YOUR-INDICES", `${name}*`).replaceAll("YOUR-NAMESPACE", name);
  const roles = Object.entries(parse(text));
  for (const [role, body] of roles) await search.call("PUT", `/_security/role/${name}-${role}`, body);
  const user = { password: server.password, roles: roles.map(([role]) => `${name}-${role}`) };
  await search.call("PUT", `/_security/user/${name}`, user);
}

test(`an upgrade from ${EARLIER}, by the manual's steps, lets every load go on from where it was`, async () => {
  onTestFinished(() => installChart(USUAL_VALUES));
  const earlier = await unpackEarlier(scratchFolder());
  const [repository, tag] = (await loadImage(EARLIER)).split(":");
  await helm(["uninstall", "tributary", "-n", OPERATOR_NAMESPACE, "--wait"]);
  await installChart({ resync: "3s", "image.repository": repository, "image.tag": tag }, `${earlier}/charts/tributary`);

  const team = await openEveryKindOnNode(COUNT);
  team.manifests.find(({ spec }) => spec?.elasticsearch).spec.elasticsearch.username = team.name;
  await grant(team, `${earlier}/docs/elasticsearch-roles.yaml`);
  // That release's operator looks up a short name in its own namespace.
  const removeServices = () => kubectl(["delete", "services,endpointslices", "--all", "-n", OPERATOR_NAMESPACE]);
  onTestFinished(removeServices);
  await throughServices(OPERATOR_NAMESPACE, team.loopbackManifests);
  const images = async () =>
    (await team.pods()).filter(({ status }) => status.phase === "Running").map(({ spec }) => spec.containers[0].image);
  const release = holdInMidRun(team);
  await team.deploy();
  await expect.poll(async () => (await team.statuses()).every((status) => status.counters?.read > 0)).toBe(true);
  expect(await images()).toEqual(SYNC_KINDS.map(() => `${repository}:${tag}`));
  expect((await team.statuses()).filter(({ counters }) => counters.read >= COUNT)).toEqual([]);
  const before = await runsOf(team);
  const checkpointsIn = (index) => team.search.hits(index, { wildcard: { identity: `*/${team.name}/*` } });
  expect(await checkpointsIn("tributary-state")).not.toEqual([]);

  await grant(team, ROLES_FILE);
  await installChart({ resync: "3s" });
  await removeServices();

  await expect.poll(images).toEqual(SYNC_KINDS.map(() => "tributary:0.1.0"));
  release();
  await team.produce(numbered(10, COUNT));
  await team.expectDone({ since: 10 });
  expect(await runsOf(team)).toMatchObject(before);
  expect(await checkpointsIn(`tributary-state-${team.name}`)).not.toEqual([]);
});
