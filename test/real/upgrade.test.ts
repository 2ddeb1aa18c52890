import { readFileSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { installChart, OPERATOR_NAMESPACE, USUAL_VALUES } from "../stack/chart.ts";
import { helm, kubectl } from "../stack/kubernetes.ts";
import { runFolder } from "../stack/processes.ts";
import { ROLES_FILE, setUser } from "../stack/search.ts";
import { roleOf } from "../support/earlier-release.ts";
import { holdInMidRun, runsOf, SYNC_KINDS } from "../support/every-kind.ts";
import { numbered } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";
import { searchAdmin } from "../support/search.ts";
import { EARLIER, unpackEarlier } from "./archives.ts";
import { loadImage } from "./images.ts";
import { openEveryKindOnNode, throughServices } from "./services.ts";

const COUNT = 600;

/** Defines the role of the team's user afresh, from a release's documented roles. The server reloads its file. */
async function grant({ name, search, server }, file, names) {
  const [path, role] = [runFolder("elasticsearch/config/roles.yml"), roleOf(file, names, name)];
  writeFileSync(
    path,
    stringify({ ...parse(readFileSync(path, "utf8")), [name]: role }, { aliasDuplicateObjects: false }),
  );
  setUser(name, server.password, [name]);
  const asUser = searchAdmin({ url: server.url, username: name, password: server.password });
  async function privileges() {
    await search.call("POST", `/_security/role/${name}/_clear_cache`);
    return asUser.text("GET", "/_security/user/_privileges").catch(String);
  }
  await expect.poll(privileges).toContain(role.indices[0].names[0]);
}

test(`an upgrade from ${EARLIER}, by the manual's steps, lets every load go on from where it was`, async () => {
  onTestFinished(() => installChart(USUAL_VALUES));
  const earlier = await unpackEarlier(scratchFolder());
  const [repository, tag] = (await loadImage(EARLIER)).split(":");
  await helm(["uninstall", "tributary", "-n", OPERATOR_NAMESPACE, "--wait"]);
  await installChart({ resync: "3s", "image.repository": repository, "image.tag": tag }, `${earlier}/charts/tributary`);

  const team = await openEveryKindOnNode(COUNT);
  team.manifests.find(({ spec }) => spec?.elasticsearch).spec.elasticsearch.username = team.name;
  await grant(team, `${earlier}/docs/elasticsearch-roles.yaml`, ["tributary_state"]);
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

  await grant(team, ROLES_FILE, ["tributary_state", "tributary_upgrade"]);
  await installChart({ resync: "3s" });
  await removeServices();

  await expect.poll(images).toEqual(SYNC_KINDS.map(() => "tributary:0.1.0"));
  release();
  await team.produce(numbered(10, COUNT));
  await team.expectDone({ since: 10 });
  expect(await runsOf(team)).toMatchObject(before);
  expect(await checkpointsIn(`tributary-state-${team.name}`)).not.toEqual([]);
});
