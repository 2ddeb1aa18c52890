import { generateKeyPairSync, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { output } from "./output.ts";
import { dataFolder, freePort, local, runFolder, startServer, write } from "./processes.ts";

const CONTROLLERS = "job,deployment,replicaset,garbagecollector,serviceaccount,namespace,root-ca-cert-publisher";
const onArm = process.arch === "arm64";
export const adminKubeconfig = runFolder("kubeconfig");

/** The command for a program that was built for x86-64. */
export const emulatedOnArm = (path) => (onArm ? ["qemu-x86_64-static", "-L", "/usr/x86_64-linux-gnu", path] : [path]);

export const binary = (name) => emulatedOnArm(local("kubernetes/bin", name));

export const clientCommand = (name, args) => [...binary(name), `--kubeconfig=${adminKubeconfig}`, ...args];

export const kubectl = (args, input) =>
  output(clientCommand("kubectl", [`--cache-dir=${runFolder("kubectl")}`, ...args]), { input });
export const helm = (args) => output(clientCommand("helm", args));

export function kubeconfig({ url, ca }, token, namespace = "default") {
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "local", cluster: { server: url, "certificate-authority": ca } }],
    users: [{ name: "user", user: { token } }],
    contexts: [{ name: "local", context: { cluster: "local", user: "user", namespace } }],
    "current-context": "local",
  });
}

async function startEtcd() {
  const [url, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const options = [
    `--data-dir=${dataFolder("etcd")}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=${peer}`,
  ];
  await startServer("etcd", [...(onArm ? ["etcd"] : binary("etcd")), ...options], {
    env: onArm ? { ETCD_UNSUPPORTED_ARCH: "arm64" } : {},
    ready: async () => (await fetch(`${url}/health`)).ok,
  });
  return url;
}

/** Starts etcd, the API server on `host`, and the controller manager. The two lists are further options of those. */
export async function startControlPlane(host, apiServerOptions, controllerOptions) {
  const port = await freePort();
  const cluster = {
    url: `https://${host}:${port}`,
    ca: runFolder("kubernetes/apiserver.crt"),
    token: randomBytes(16).toString("hex"),
    auditLog: runFolder("logs/audit.log"),
  };
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const key = write(runFolder("kubernetes/accounts.key"), privateKey.export({ type: "pkcs1", format: "pem" }));
  const tokens = write(runFolder("kubernetes/tokens.csv"), `${cluster.token},admin,admin,system:masters\n`);
  // Tests read the audit log to learn what the operator wrote.
  const writes = {
    level: "Metadata",
    verbs: ["create", "update", "patch", "delete"],
    userGroups: ["system:serviceaccounts"],
  };
  const policy = { apiVersion: "audit.k8s.io/v1", kind: "Policy", omitStages: ["RequestReceived"], rules: [writes] };
  write(adminKubeconfig, kubeconfig(cluster, cluster.token));

  const apiServer = [
    ...binary("kube-apiserver"),
    `--etcd-servers=${await startEtcd()}`,
    `--cert-dir=${runFolder("kubernetes")}`,
    `--secure-port=${port}`,
    `--bind-address=${host}`,
    `--advertise-address=${host}`,
    "--service-cluster-ip-range=10.0.0.0/24",
    "--authorization-mode=RBAC",
    "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
    `--token-auth-file=${tokens}`,
    `--service-account-key-file=${key}`,
    `--service-account-signing-key-file=${key}`,
    "--service-account-issuer=https://kubernetes.default.svc",
    `--audit-policy-file=${write(runFolder("kubernetes/audit.json"), JSON.stringify(policy))}`,
    `--audit-log-path=${cluster.auditLog}`,
    ...apiServerOptions,
  ];
  await startServer("kube-apiserver", apiServer, { ready: () => kubectl(["get", "--raw=/readyz"]) });

  const controllers = [
    ...binary("kube-controller-manager"),
    `--kubeconfig=${adminKubeconfig}`,
    `--root-ca-file=${cluster.ca}`,
    "--leader-elect=false",
    "--secure-port=0",
    ...controllerOptions,
  ];
  await startServer("kube-controller-manager", controllers, {
    ready: () => kubectl(["get", "serviceaccount", "default"]),
  });
  return cluster;
}

export async function startKubernetes() {
  const cluster = await startControlPlane(
    "127.0.0.1",
    ["--endpoint-reconciler-type=none"],
    [`--controllers=${CONTROLLERS}`],
  );
  const podRunner = [process.execPath, `${import.meta.dirname}/pod-runner/main.ts`, JSON.stringify(cluster)];
  await startServer("pod-runner", podRunner, { ready: () => existsSync(runFolder("pods/bin/tributary")) });
  return cluster;
}
