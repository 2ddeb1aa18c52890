// Argo CD's controller and repository server, with the Redis and the git server that they need.
import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished } from "vitest";
import { apply } from "../stack/chart.ts";
import { adminKubeconfig, kubectl } from "../stack/kubernetes.ts";
import { output } from "../stack/output.ts";
import { freePort, local, startServer, stopServer } from "../stack/processes.ts";
import { api } from "../support/cluster.ts";
import { scratchFolder } from "../support/scratch.ts";

const GROUP = "argoproj.io";

/** The package has no manifests, so these take any field. */
function definitionOf(kind) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1alpha1", served: true, storage: true, schema }];
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${GROUP}` },
    spec: { group: GROUP, scope: "Namespaced", names: { kind, plural }, versions },
  };
}

async function installObjects() {
  const definitions = ["Application", "AppProject"].map(definitionOf);
  await apply([...definitions, { apiVersion: "v1", kind: "Namespace", metadata: { name: "argocd" } }]);
  onTestFinished(async () => {
    await kubectl(["delete", "crd", ...definitions.map(({ metadata }) => metadata.name)]);
    await kubectl(["delete", "namespace", "argocd"]);
  });
  await kubectl(["wait", "--for=condition=Established", ...definitions.map(({ metadata }) => `crd/${metadata.name}`)]);
  const named = (name) => ({ name, labels: { "app.kubernetes.io/part-of": "argocd" } });
  const spec = {
    sourceRepos: ["*"],
    destinations: [{ server: "*", namespace: "*" }],
    clusterResourceWhitelist: [{ group: "*", kind: "*" }],
  };
  const objects = [
    { apiVersion: "v1", kind: "ConfigMap", metadata: named("argocd-cm") },
    { apiVersion: "v1", kind: "Secret", metadata: named("argocd-secret"), stringData: { "server.secretkey": "key" } },
    { apiVersion: `${GROUP}/v1alpha1`, kind: "AppProject", metadata: named("default"), spec },
  ];
  await apply(objects, "argocd");
}

/** Starts a server that `commandFor` puts on a port, for the length of the test. Gives its address. */
async function serve(name, commandFor, env) {
  const port = await freePort();
  async function ready() {
    const socket = connect(port, "127.0.0.1");
    return once(socket, "connect").finally(() => socket.destroy());
  }
  onTestFinished(() => stopServer(name));
  await startServer(name, commandFor(port), { env, ready });
  return `127.0.0.1:${port}`;
}

/** A repository that Argo CD can clone. */
export async function openRepository() {
  const folder = scratchFolder();
  const git = (...args) =>
    output(["git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd: folder });
  await git("init", "--initial-branch=main");
  const daemon = ["git", "daemon", "--export-all", "--listen=127.0.0.1"];
  const address = await serve("git", (port) => [...daemon, `--port=${port}`, folder + "/.git"]);
  return {
    folder,
    url: `git://${address}${folder}/.git`,
    async commit() {
      await git("add", "--all");
      await git("commit", "--message=Change");
      return (await git("rev-parse", "HEAD")).trim();
    },
  };
}

export async function startArgoCd() {
  await installObjects();
  const [argocd, folder, metricsPort] = [local("argocd/bin/argocd"), scratchFolder(), await freePort()];
  const as = (name) => ({
    ARGOCD_BINARY_NAME: name,
    ARGOCD_FAKE_IN_CLUSTER: "true",
    ARGOCD_GPG_ENABLED: "false",
    ARGOCD_PLUGINSOCKFILEPATH: folder,
    KUBECONFIG: adminKubeconfig,
    TMPDIR: folder,
  });
  const redis = await serve("argocd-redis", (port) => [
    local("argocd/bin/redis-server"),
    "--bind",
    "127.0.0.1",
    "--port",
    port,
    "--save",
    "",
  ]);
  const listening = [
    "--disable-tls",
    "--address=127.0.0.1",
    "--metrics-address=127.0.0.1",
    `--metrics-port=${metricsPort}`,
  ];
  const repositories = await serve(
    "argocd-repo-server",
    (port) => [argocd, `--redis=${redis}`, `--port=${port}`, ...listening],
    as("argocd-repo-server"),
  );
  const peers = [`--redis=${redis}`, `--repo-server=${repositories}`, "--repo-server-plaintext"];
  await serve(
    "argocd-controller",
    (port) => [argocd, "--namespace=argocd", ...peers, "--persist-resource-health", `--metrics-port=${port}`],
    as("argocd-application-controller"),
  );

  const pathOf = (name) => `/apis/${GROUP}/v1alpha1/namespaces/argocd/applications/${name}`;
  async function stateOf(name) {
    const { status: { sync, health, resources = [], conditions, operationState } = {} } = await api(
      "GET",
      pathOf(name),
    );
    const outOfSync = resources.filter(({ status }) => status !== "Synced").map(({ kind, name }) => `${kind}/${name}`);
    const trouble = [...(conditions ?? []), ...(operationState?.phase === "Succeeded" ? [] : [operationState])];
    return { sync: sync?.status, revision: sync?.revision, health: health?.status, outOfSync, trouble };
  }
  return {
    /** Waits for an Application to be Synced, with the given revision and health. */
    async reaches(name, expected) {
      const refresh = { metadata: { annotations: { "argocd.argoproj.io/refresh": "normal" } } };
      // By itself it looks every few minutes, and in between it can miss that a CRD has become established.
      const look = () => stateOf(name).finally(() => api("PATCH", pathOf(name), refresh));
      await expect
        .poll(look, { interval: 2000 })
        .toMatchObject({ sync: "Synced", outOfSync: [], trouble: [], ...expected });
    },
  };
}
