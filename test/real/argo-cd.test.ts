import { cpSync, globSync, readFileSync, rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { apply, CHART, installChart, objectsIn, OPERATOR_NAMESPACE, USUAL_VALUES } from "../stack/chart.ts";
import { helm, kubectl } from "../stack/kubernetes.ts";
import { root, write } from "../stack/processes.ts";
import { api, openNamespace } from "../support/cluster.ts";
import { openEveryKind } from "../support/every-kind.ts";
import { asYaml, numbered } from "../support/manifests.ts";
import { openRepository, startArgoCd } from "./argo-cd.ts";
import { exposeStack } from "./services.ts";

const COUNT = 20;
const example = (path) => objectsIn(readFileSync(`${root}/examples/${path}`, "utf8"));

/** An Application of examples/gitops, with what its reader is told to put in. */
function application(file, { repoURL, name, namespace }) {
  const [object] = example(`gitops/argocd/${file}`);
  const { source, destination } = object.spec;
  source.repoURL = repoURL;
  if (source.helm) source.helm.valuesObject = { ...source.helm.valuesObject, ...USUAL_VALUES, image: {} };
  if (name) [object.metadata.name, source.path, destination.namespace] = [name, name, namespace];
  return object;
}

/** kubectl would go on believing that the cluster has no such kinds. */
const rediscover = () => kubectl(["api-resources"]);

/** Leaves a cluster that has never seen Tributary. The servers keep their data. */
async function wipe(...namespaces) {
  await kubectl(["delete", "namespace", "--ignore-not-found", OPERATOR_NAMESPACE, ...namespaces]);
  await kubectl(["delete", "clusterroles,clusterrolebindings", "--selector=app.kubernetes.io/name=tributary"]);
  await kubectl(["delete", "--ignore-not-found", "-f", `${root}/crds`]);
}

/** The team's manifests, with Connections that name Services. */
function commitTeam(repository, { name, manifests }) {
  const connections = example("connections.yaml");
  const database = connections.find(({ spec }) => spec.jdbc);
  database.metadata.name = "db";
  database.spec.jdbc.url = database.spec.jdbc.url.replace(/\w+$/, name);
  rmSync(`${repository.folder}/team`, { recursive: true, force: true });
  for (const given of manifests.filter(({ kind }) => kind !== "Secret")) {
    const { kind, metadata } = given;
    const object = kind === "Connection" ? connections.find((each) => each.metadata.name === metadata.name) : given;
    write(`${repository.folder}/team/${kind}-${metadata.name}.yaml`, asYaml([object]));
  }
  return repository.commit();
}

test("with examples/gitops/argocd, Argo CD installs everything, prunes, and rebuilds a wiped cluster with no reload", async () => {
  onTestFinished(async () => {
    await wipe();
    await installChart(USUAL_VALUES);
    await rediscover();
  });
  const [team, examples] = [await openEveryKind(COUNT), await openNamespace()];
  await helm(["uninstall", "tributary", "-n", OPERATOR_NAMESPACE]);
  await wipe();
  const [argo, repository] = [await startArgoCd(), await openRepository()];
  const healthChecks = `--patch-file=${root}/examples/gitops/argocd/health-checks.yaml`;
  await kubectl(["patch", "configmap", "argocd-cm", "-n", "argocd", "--type=merge", healthChecks]);
  cpSync(CHART, `${repository.folder}/charts/tributary`, { recursive: true });
  for (const file of globSync("{applogs,blog,news,weblogs}/*.yaml", { cwd: `${root}/examples` })) {
    cpSync(`${root}/examples/${file}`, `${repository.folder}/examples/${file.replace("/", "-")}`);
  }
  await commitTeam(repository, team);
  const repoURL = repository.url;
  const applications = [
    application("operator.yaml", { repoURL }),
    application("syncs.yaml", { repoURL, name: "team", namespace: team.name }),
  ];
  async function bootstrap() {
    await apply(applications, "argocd");
    await argo.reaches("tributary", { health: "Healthy" });
    await rediscover();
    // Its Connections name Services that are not there yet.
    await argo.reaches("team", { health: "Degraded" });
    await exposeStack(team.name);
    await argo.reaches("team", { health: "Healthy" });
  }
  const work = async () => ({
    runs: (await team.statuses()).map(({ load, run }) => ({ load, run })),
    versions: await Array.fromAsync(Object.values(team.indices), async (index) =>
      (await team.search.hits(index)).flatMap(({ _id, _version, _source }) =>
        _source.n < COUNT ? [_id, _version] : [],
      ),
    ),
    jobs: team.jobsCreated(),
    exported: await team.exported.manifest(),
  });
  let since = 0;
  /** A new record shows that the workers are at it again, and so have had their chance to reload. */
  async function expectNothingReloaded() {
    await team.produce(numbered(1, COUNT + since++));
    await team.expectDone({ since });
    expect(await work()).toEqual(first);
  }

  await bootstrap();
  await team.expectDone();
  const first = await work();

  // With no Connections these never start, but the API server fills in their defaults.
  await apply([application("syncs.yaml", { repoURL, name: "examples", namespace: examples.name })], "argocd");
  await argo.reaches("examples", { health: "Progressing" });

  const edited = (change) => ({
    ...team,
    manifests: team.manifests.flatMap((each) => (each.kind === "JdbcSync" ? change(each) : each)),
  });
  const withSpec = (spec) => edited((sync) => ({ ...sync, spec: { ...sync.spec, ...spec } }));
  for (const [health, state] of [
    ["Suspended", withSpec({ suspend: true })],
    ["Degraded", withSpec({ transforms: [{ filter: "doc.n +" }] })],
    ["Healthy", edited(() => [])],
  ]) {
    await argo.reaches("team", { health, revision: await commitTeam(repository, state) });
  }
  expect(await team.get("JdbcSync")).toBeUndefined();
  expect((await api("GET", `/apis/apps/v1/namespaces/${team.name}/deployments`)).items).toHaveLength(1);
  await argo.reaches("team", { health: "Healthy", revision: await commitTeam(repository, team) });
  await expectNothingReloaded();

  await kubectl(["delete", "applications", "--all", "-n", "argocd"]);
  await wipe(team.name);
  await bootstrap();
  await expectNothingReloaded();
});
