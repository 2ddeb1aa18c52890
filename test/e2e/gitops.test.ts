import { expect, test } from "vitest";
import { kubectl } from "../stack/kubernetes.ts";
import { api } from "../support/cluster.ts";
import { openEveryKind, SYNC_KINDS } from "../support/every-kind.ts";
import { argoHealth, fluxHealth } from "../support/gitops-health.ts";
import { numbered, ready } from "../support/manifests.ts";

const COUNT = 20;
const KINDS = ["EsIndex", ...SYNC_KINDS];

const applyAsGitOps = (namespace, items, ...flags) =>
  kubectl(
    ["apply", "--server-side", "--force-conflicts", "--field-manager=gitops", "-n", namespace, "-f", "-", ...flags],
    JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  );

const healthOf = (object) => ({ argo: argoHealth(object).status, flux: fluxHealth(object) });

function expectHealth(object, argo, flux) {
  expect(healthOf(object), object.kind).toEqual({ argo, flux });
}

test("re-applying, pruning and re-creating, and rebuilding the namespace reload nothing and leave specs alone", async () => {
  const team = await openEveryKind(COUNT);
  const { name, search } = team;
  const isFromBefore = ({ _source }) => _source.n < COUNT;
  const work = async () => ({
    runs: (await team.statuses()).map(({ load, run }) => ({ load, run })),
    versions: await Array.fromAsync(Object.values(team.indices), async (index) =>
      (await search.hits(index)).filter(isFromBefore).map(({ _id, _version }) => [_id, _version]),
    ),
    jobs: team.jobsCreated(),
    indices: await search.call("GET", `/${name}*/_settings/index.uuid`),
    exported: await team.exported.manifest(),
  });
  await team.deploy();
  await team.expectDone();
  const first = await work();
  expect(first.jobs).not.toEqual([]);
  let since = 0;
  /** New records show that the workers are at it again, and so have had their chance to reload. */
  async function expectNothingReloaded() {
    await team.produce(numbered(1, COUNT + since++));
    await team.expectDone({ since });
    expect(await work()).toEqual(first);
  }

  await team.kubectl("scale", `ingest/${name}`, "--replicas=0");
  await team.deploy();
  await applyAsGitOps(name, team.manifests);
  expect((await team.get("StreamIngest")).spec.replicas).toBe(0);
  await team.kubectl("scale", `ingest/${name}`, "--replicas=1");
  await expectNothingReloaded();

  await team.kubectl("delete", "tributary", "--all");
  await team.deploy();
  await expectNothingReloaded();

  await api("DELETE", `/api/v1/namespaces/${name}`);
  await expect.poll(() => api("GET", `/api/v1/namespaces/${name}`)).toBeUndefined();
  await team.deploy();
  await expectNothingReloaded();

  const subresources = team
    .operatorWrites()
    .flatMap((write) => /tributary\.dev\S*\/([^/?]+)(?:\?|$)/.exec(write)?.[1] ?? []);
  expect(new Set(subresources)).toEqual(new Set(["status"]));
});

test("Argo CD's and Flux's checks tell the health of every kind from what the operator writes", async () => {
  const team = await openEveryKind(COUNT);
  const connection = () => team.get("Connection", "search");
  async function expectReason(kind, reason, argo, flux) {
    await team.reaches(kind, reason);
    expectHealth(await team.get(kind), argo, flux);
  }

  const unseen = JSON.parse(await applyAsGitOps(team.name, team.manifests, "--dry-run=server", "-o", "json"));
  for (const object of unseen.items.filter(({ kind }) => KINDS.includes(kind))) {
    expectHealth(object, "Progressing", "InProgress");
  }

  await team.apply(team.manifests.filter(({ kind }) => kind !== "Secret"));
  await team.reaches("Connection", "SecretNotFound", "search");
  expectHealth(await connection(), "Progressing");
  for (const kind of KINDS) {
    await expect.poll(async () => ready(await team.get(kind))).toBeDefined();
    expectHealth(await team.get(kind), "Progressing", "InProgress");
  }

  await team.deploy();
  await team.expectDone();
  // Any pass may time out on a slow server, and say so until the next.
  await expect.poll(async () => healthOf(await connection())).toEqual({ argo: "Healthy" });
  for (const kind of KINDS) {
    const health = async () => healthOf(await team.get(kind));
    await expect.poll(health, { message: kind }).toEqual({ argo: "Healthy", flux: "Current" });
  }

  // The reply to an edit still has the Ready status of the generation before.
  for (const kind of SYNC_KINDS) expectHealth(await team.patch(kind, { suspend: true }), "Progressing", "InProgress");
  for (const kind of SYNC_KINDS) await expectReason(kind, "Suspended", "Suspended", "Current");

  for (const kind of SYNC_KINDS) await team.patch(kind, { suspend: false, transforms: [{ filter: "doc.n +" }] });
  for (const kind of SYNC_KINDS) await expectReason(kind, "InvalidSpec", "Degraded", "Failed");
  expect(argoHealth(await team.get("JdbcSync")).message).toMatch(/^InvalidSpec: spec.transforms\[0\].filter: /);

  team.proxy.cutOff();
  await expectReason("EsIndex", "Unreachable", "Degraded", "InProgress");
  await team.reaches("Connection", "Unreachable", "search");
  expectHealth(await connection(), "Degraded");
  expectHealth(await team.patch("Connection", { elasticsearch: { username: "other" } }, "search"), "Progressing");
});
