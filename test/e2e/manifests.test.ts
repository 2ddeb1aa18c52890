// What the chart's values and the kustomize base give, and whether the API server would take it.
import { cpSync, globSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { KINDS } from "../../src/kinds/registry.ts";
import { workerPod } from "../../src/runtime/kubernetes/workloads/worker-pod.ts";
import { CHART, objectsIn, OPERATOR_NAMESPACE, renderChart, USUAL_VALUES } from "../stack/chart.ts";
import { kubectl } from "../stack/kubernetes.ts";
import { root, write } from "../stack/processes.ts";
import { openNamespace, podsIn } from "../support/cluster.ts";
import { resource } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";

const ofKind = (objects, wanted) => objects.filter(({ kind }) => kind === wanted);

const dryRun = (items) =>
  kubectl(
    ["apply", "--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors", "-f-", "-ojson"],
    JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  );

test.for([
  [{ replica: 3 }, "replica"],
  [{ resync: "soon" }, "resync"],
  [{ installation: "a/b" }, "installation"],
  [{ watchNamespaces: "news" }, "watchNamespaces"],
  [{ "networkPolicy.scrapers": [{ matchLabels: {} }] }, "scrapers"],
  [{ "networkPolicy.enabled": true, "monitoring.podMonitor": true }, "networkPolicy.scrapers is empty"],
])("the chart refuses the values %j", async ([values, complaint]) => {
  await expect(renderChart(values)).rejects.toMatchObject({ stderr: expect.stringContaining(complaint) });
});

test("the chart takes only the values of its first release, as `helm upgrade --reuse-values` passes them", async () => {
  const later = ["watchNamespaces", "disruptionBudget", "userRoles", "networkPolicy", "monitoring", "podAnnotations"];

  expect(ofKind(await renderChart(Object.fromEntries(later.map((name) => [name, null]))), "Deployment")).toHaveLength(
    1,
  );
});

test("the chart's options select the pods and ports that they are meant for", async () => {
  const { name } = await openNamespace();
  const scrapers = [{ namespaceSelector: { matchLabels: { team: "monitoring" } } }];
  const objects = await renderChart({
    watchNamespaces: [name, OPERATOR_NAMESPACE],
    "userRoles.aggregate": true,
    networkPolicy: { enabled: true, scrapers },
    monitoring: { podMonitor: true, prometheusRule: true, dashboard: true, labels: { release: "metrics" } },
  });
  const spec = (kind, position = 0) => ofKind(objects, kind)[position].spec;
  await dryRun(objects.filter(({ apiVersion }) => !apiVersion.startsWith("monitoring.coreos.com/")));

  const [operator] = await podsIn(OPERATOR_NAMESPACE);
  const [own, workers] = [spec("NetworkPolicy"), spec("NetworkPolicy", 1)];
  for (const { matchLabels } of [
    spec("PodDisruptionBudget").selector,
    spec("Deployment").template.spec.topologySpreadConstraints[0].labelSelector,
    spec("PodMonitor").selector,
    own.podSelector,
    workers.ingress[0].from[0].podSelector,
  ]) {
    expect(operator.metadata.labels).toMatchObject(matchLabels);
  }
  const [port] = operator.spec.containers[0].ports;
  expect(own.ingress).toEqual([{ from: scrapers, ports: [{ port: port.containerPort }] }]);
  expect(spec("PodMonitor").podMetricsEndpoints).toMatchObject([{ port: port.name }]);

  const plan = { kind: "StreamIngest" };
  const inputs = { owner: resource(plan.kind, name), installation: "default", image: { pullSecrets: [] } };
  const worker = workerPod({ ...inputs, assignment: { plan }, secrets: [], port: 9000 }, "Always");
  const [status, ingest] = worker.spec.containers[0].ports;
  expect(worker.metadata.labels).toMatchObject(workers.podSelector.matchLabels);
  expect(workers.ingress.map(({ ports }) => ports)).toEqual([
    [{ port: status.containerPort }],
    [{ port: ingest.name }],
  ]);

  expect(ofKind(objects, "ClusterRoleBinding")).toEqual([]);
  const aggregated = ofKind(objects, "ClusterRole").map(({ metadata }) => [
    metadata.name,
    /aggregate-to-(\w+)/.exec(Object.keys(metadata.labels))[1],
  ]);
  expect(Object.fromEntries(aggregated)).toEqual({
    "tributary-admin": "admin",
    "tributary-author": "edit",
    "tributary-viewer": "view",
  });
  expect(spec("PrometheusRule")).toEqual(parse(readFileSync(`${CHART}/monitoring/alerts.yaml`, "utf8")));
  expect(ofKind(objects, "ConfigMap")).toMatchObject([
    {
      metadata: { labels: { grafana_dashboard: "1", release: "metrics" } },
      data: { "tributary.json": readFileSync(`${CHART}/monitoring/dashboard.json`, "utf8") },
    },
  ]);
});

test("the API server stores all that the chart renders, so a GitOps tool finds no difference", async () => {
  const { name } = await openNamespace();
  // A dry run merges with the installed Deployment, and so keeps the variables that these values gave it.
  const { workloadIdentity } = USUAL_VALUES;
  const rendered = await renderChart({
    workloadIdentity,
    "crds.install": true,
    "image.pullSecrets": ["registry"],
    watchNamespaces: [name],
    networkPolicy: { enabled: true, scrapers: [{ podSelector: {} }] },
    "monitoring.dashboard": true,
  });

  for (const objects of [rendered, await renderChart({ workloadIdentity })]) {
    const { items } = JSON.parse(await dryRun(objects));

    expect(items).toHaveLength(objects.length);
    for (const [position, object] of objects.entries()) {
      expect(items[position]).toMatchObject(object);
      // This list is compared whole, so here the server may add nothing either.
      expect(items[position].spec?.versions).toEqual(object.spec?.versions);
    }
  }
  expect(ofKind(rendered, "CustomResourceDefinition")).toHaveLength(KINDS.length);
  expect(JSON.stringify(ofKind(rendered, "Deployment"))).not.toMatch(/runAsUser|runAsGroup|fsGroup/);
});

test("the API server adds nothing to a list of the examples, which server-side apply would take for a difference", async () => {
  const { name } = await openNamespace();
  const listsIn = (value, path) =>
    Array.isArray(value) || typeof value !== "object"
      ? [[path, value]].filter(() => Array.isArray(value))
      : Object.entries(value).flatMap(([key, field]) => listsIn(field, `${path}.${key}`));
  const objects = globSync(`${root}/examples/{applogs,blog,news,weblogs}/*.yaml`)
    .flatMap((file) => objectsIn(readFileSync(file, "utf8")))
    .map((object) => ({ ...object, metadata: { ...object.metadata, namespace: name } }));
  const listsOf = (resources) => resources.flatMap(({ spec }, position) => listsIn(spec, position));

  const { items } = JSON.parse(await dryRun(objects));

  expect(listsOf(objects).length).toBeGreaterThan(10);
  expect(listsOf(items)).toEqual(expect.arrayContaining(listsOf(objects)));
});

test("by default the chart adds nothing to Kubernetes' own roles, and a policy with no peers admits no one", async () => {
  const objects = await renderChart({ networkPolicy: { enabled: true, senders: [], workerNamespaces: ["news"] } });

  expect(JSON.stringify(objects)).not.toContain("aggregate-to");
  expect(ofKind(objects, "NetworkPolicy").map(({ spec }) => spec.ingress?.length)).toEqual([undefined, 1]);
});

test("an overlay of the kustomize base moves the operator to another namespace, and its workers to its image", async () => {
  const { name } = await openNamespace();
  const copy = scratchFolder();
  for (const folder of ["crds", "kustomize"]) cpSync(`${root}/${folder}`, `${copy}/${folder}`, { recursive: true });
  write(`${copy}/overlay/kustomization.yaml`, stringify({ resources: ["../kustomize/example"], namespace: name }));

  const objects = objectsIn(await kubectl(["kustomize", `${copy}/overlay`]));

  await dryRun(objects);
  expect(ofKind(objects, "CustomResourceDefinition")).toHaveLength(KINDS.length);
  expect(objects.flatMap(({ subjects = [] }) => subjects)).toMatchObject([{ namespace: name }, { namespace: name }]);
  const [{ image, env, args }] = ofKind(objects, "Deployment")[0].spec.template.spec.containers;
  expect(image).toMatch(/^registry.example\/tributary:/);
  expect(env).toContainEqual({ name: "WORKER_IMAGE", value: image });
  expect(args.at(-1)).toBe("--installation=production");
});

test("kubectl merges the health checks into Argo CD's ConfigMap, one for each kind", async () => {
  const argo = await openNamespace();
  await argo.kubectl("create", "configmap", "argocd-cm", "--from-literal=url=kept");
  const patch = `--patch-file=${root}/examples/gitops/argocd/health-checks.yaml`;

  const { data } = JSON.parse(await argo.kubectl("patch", "cm/argocd-cm", "--type=merge", patch, "-o", "json"));

  const checks = KINDS.map(({ kind }) => [
    `resource.customizations.health.tributary.dev_${kind}`,
    expect.stringContaining("Degraded"),
  ]);
  expect(data).toEqual({ url: "kept", ...Object.fromEntries(checks) });
});

test("the values in the Flux and Argo CD examples are the chart's", async () => {
  const specOf = (tool) => objectsIn(readFileSync(`${root}/examples/gitops/${tool}/operator.yaml`, "utf8")).at(-1).spec;

  for (const values of [specOf("flux").values, specOf("argocd").source.helm.valuesObject]) {
    expect(JSON.stringify(await renderChart(values))).toContain("--installation=production");
  }
});
