import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { CHART, installChart, OPERATOR_NAMESPACE, USUAL_VALUES } from "../stack/chart.ts";
import { helm, kubectl } from "../stack/kubernetes.ts";
import { can, OPERATOR } from "../support/access.ts";
import { api, openNamespace, podsIn } from "../support/cluster.ts";
import { holdInMidRun, openEveryKind, runsOf, SYNC_KINDS } from "../support/every-kind.ts";
import { argoHealth, fluxHealth } from "../support/gitops-health.ts";
import { byNumber, numbered, resource, searchConnection } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";

const COUNT = 500;
const CRD = "jdbcsyncs.tributary.dev";

/** The chart as a later release might have it, with one more field in a CRD. */
function nextChart() {
  const chart = scratchFolder();
  cpSync(CHART, chart, { recursive: true });
  const definition = parse(readFileSync(`${chart}/definitions/${CRD}.yaml`, "utf8"));
  definition.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.later = { type: "string" };
  writeFileSync(`${chart}/definitions/${CRD}.yaml`, stringify(definition, { version: "1.1" }));
  return chart;
}

test("an upgrade changes the CRDs and moves every run to the new image, and an uninstall leaves them all", async () => {
  const [team, outsider] = [await openEveryKind(COUNT), await openNamespace()];
  const { name } = team;
  onTestFinished(() => installChart(USUAL_VALUES));
  const runs = () => runsOf(team);
  const images = async () =>
    (await team.pods()).filter(({ status }) => status.phase === "Running").map(({ spec }) => spec.containers[0].image);
  const release = holdInMidRun(team);
  const [files] = team.manifests.filter(({ kind }) => kind === "HdfsToEsSync");
  const copied = `${name}-copied`;
  await team.deploy();
  await team.apply([
    // Past the proxy, which holds up the others.
    resource("Connection", "direct", searchConnection(team.server).at(-1).spec),
    resource("EsIndex", copied, { connection: "direct", migration: { promote: "Manual" } }),
    resource("HdfsToEsSync", "finished", { ...files.spec, target: { indexRef: copied } }),
  ]);
  await expect.poll(async () => (await team.statuses()).every((status) => status.counters?.read > 0)).toBe(true);
  const before = await runs();
  expect(before.snapshots).not.toEqual([]);
  for (const kind of ["HdfsToEsSync", "EsToHdfsSync", "JdbcSync"]) {
    expect(argoHealth(await team.get(kind)), kind).toMatchObject({ status: "Progressing" });
  }
  const { load, run, counters } = await team.reaches("HdfsToEsSync", "Completed", "finished");
  const finishedJobs = () => team.jobsCreated().filter((write) => write.includes("/finished-"));
  const jobsBefore = finishedJobs();
  await team.patch("EsIndex", { mappings: { properties: { n: { type: "keyword" } } } }, copied);
  const { migration } = await team.reaches("EsIndex", "AwaitingApproval", copied);
  const waiting = await team.get("EsIndex", copied);
  expect([argoHealth(waiting).status, fluxHealth(waiting)]).toEqual(["Suspended", "Current"]);

  await installChart({ resync: "3s", "image.tag": "next", watchNamespaces: [name] }, nextChart());

  expect(await kubectl(["get", "crd", CRD, "-o", "json"])).toContain('"later"');
  await expect.poll(() => podsIn(OPERATOR_NAMESPACE)).toHaveLength(2);
  expect(await Promise.all([name, outsider.name].map((where) => can(OPERATOR, "get", "secrets", where)))).toEqual([
    true,
    false,
  ]);
  await outsider.apply(searchConnection(outsider.server));
  await expect.poll(images).toEqual(Array(SYNC_KINDS.length + 1).fill("tributary:next"));
  release();
  await team.patch("EsIndex", { migration: { approve: migration.id } }, copied);
  await team.expectDone();
  expect(await runs()).toEqual(before);
  expect(await team.reaches("EsIndex", "InSync", copied)).toMatchObject({ index: migration.to });
  expect(byNumber(await team.search.sources(copied))).toEqual(numbered(COUNT));
  expect((await outsider.get("Connection", "search")).status).toEqual({ observedGeneration: -1 });

  await helm(["uninstall", "tributary", "-n", OPERATOR_NAMESPACE]);
  await expect.poll(() => podsIn(OPERATOR_NAMESPACE)).toEqual([]);
  await team.produce(numbered(1, COUNT));
  for (const index of [team.indices.JdbcSync, team.indices.StreamIngest]) {
    await expect.poll(() => team.search.sources(index)).toHaveLength(COUNT + 1);
  }

  // The last leader lost its rights before it could give up the lease, which would take 15 seconds to expire.
  await api("DELETE", `/apis/coordination.k8s.io/v1/namespaces/${OPERATOR_NAMESPACE}/leases/tributary`);
  await installChart(USUAL_VALUES);
  await team.expectDone({ since: 1 });
  expect(await runs()).toEqual(before);
  expect(await team.reaches("HdfsToEsSync", "Completed", "finished")).toMatchObject({ load, run, counters });
  expect(finishedJobs()).toEqual(jobsBefore);
});
