// A Kubernetes of one node, with a kubelet, containerd, kube-proxy and CoreDNS.
import { Resolver } from "node:dns/promises";
import { readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { makeCertificates } from "../stack/certificates.ts";
import { adminKubeconfig, binary, kubectl, startControlPlane } from "../stack/kubernetes.ts";
import { output } from "../stack/output.ts";
import { local, runFolder, startServer, write } from "../stack/processes.ts";
import { ctr, SANDBOX_IMAGE } from "./images.ts";

export const NODE = "tributary-node";
/** The node's own address, on the pods' bridge. */
export const NODE_IP = "10.244.0.1";
const PODS = "10.244.0.0/24";
const SERVICES = "10.0.0.0/24";
const AS_ADMIN = `--kubeconfig=${adminKubeconfig}`;

const writeJson = (file, content) => write(runFolder("node", file), JSON.stringify(content));

/** Anywhere else, this code would change the machine's network and stop the ordinary stack's servers. */
export function requireSandbox() {
  if (hostname() !== NODE) throw new Error("This runs only inside the node. Use `make test-real`.");
}

async function makeNetwork() {
  const commands = [
    // With no address of its own, a bridge takes that of a port, and so changes it as pods come and go.
    "link add cni0 address 02:00:0a:f4:00:01 type bridge",
    `address add ${NODE_IP}/24 dev cni0`,
    "link set cni0 up",
    `route add ${SERVICES} dev cni0`,
  ];
  await output(["ip", "-batch", "-"], { input: commands.join("\n") });
  for (const name of ["ipv4/ip_forward", "bridge/bridge-nf-call-iptables"]) writeFileSync(`/proc/sys/net/${name}`, "1");
  const ipam = { type: "host-local", subnet: PODS, routes: [{ dst: SERVICES }] };
  const plugins = [{ type: "bridge", bridge: "cni0", isGateway: true, hairpinMode: true, ipam }];
  writeJson("cni/pods.conflist", { cniVersion: "1.0.0", name: "pods", plugins });
}

function startContainerd() {
  const config = `
    version = 2
    disabled_plugins = ["io.containerd.internal.v1.opt"]
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "${SANDBOX_IMAGE}"
    # Lowering a score needs CAP_SYS_RESOURCE, which root lacks in some containers.
    restrict_oom_score_adj = true
    disable_apparmor = true
    disable_hugetlb_controller = true
    cni = { bin_dir = "${local("containerd/usr/lib/cni")}", conf_dir = "${runFolder("node/cni")}" }
  `;
  return startServer("containerd", ["containerd", `--config=${write(runFolder("node/containerd.toml"), config)}`], {
    ready: () => ctr("version"),
  });
}

function startKubelet(clientCAFile) {
  const config = writeJson("kubelet.json", {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    address: NODE_IP,
    authentication: { anonymous: { enabled: false }, webhook: { enabled: false }, x509: { clientCAFile } },
    authorization: { mode: "AlwaysAllow" },
    cgroupDriver: "cgroupfs",
    cgroupRoot: "/pods",
    failSwapOn: false,
    oomScoreAdj: 0,
    // The disk and the memory are the whole machine's, and an image that was collected could not be pulled again.
    evictionHard: { "memory.available": "0%" },
    imageGCHighThresholdPercent: 100,
    volumePluginDir: runFolder("node/volume-plugins"),
    clusterDNS: [NODE_IP],
    clusterDomain: "cluster.local",
    resolvConf: "",
    // By default, a changed Secret takes a minute to reach a pod, and a restart is put off by up to five.
    syncFrequency: "10s",
    featureGates: { KubeletCrashLoopBackOffMax: true },
    crashLoopBackOff: { maxContainerRestartPeriod: "10s" },
  });
  return startServer("kubelet", [...binary("kubelet"), `--config=${config}`, AS_ADMIN, `--node-ip=${NODE_IP}`], {
    ready: () => kubectl(["wait", "--for=condition=Ready", `node/${NODE}`]),
  });
}

function startProxy() {
  // Zeros leave the kernel's settings as they are.
  const untouched = [
    "oom-score-adj",
    "conntrack-max-per-core",
    "conntrack-tcp-timeout-established",
    "conntrack-tcp-timeout-close-wait",
  ];
  const options = [AS_ADMIN, `--cluster-cidr=${PODS}`, ...untouched.map((name) => `--${name}=0`)];
  return startServer("kube-proxy", [...binary("kube-proxy"), ...options], {
    ready: async () => (await fetch("http://127.0.0.1:10256/healthz")).ok,
  });
}

/** It knows the cluster's names, and forwards nothing. */
function startDns() {
  const zones = `
    .:53 {
      bind ${NODE_IP}
      kubernetes cluster.local {
        kubeconfig ${adminKubeconfig} local
      }
    }
  `;
  const resolver = new Resolver();
  resolver.setServers([NODE_IP]);
  return startServer("coredns", [local("coredns/bin/coredns"), "-conf", write(runFolder("node/Corefile"), zones)], {
    ready: () => resolver.resolve4("kubernetes.default.svc.cluster.local"),
  });
}

export async function startNode() {
  await makeNetwork();
  const { ca, client } = makeCertificates();
  const pem = (name, text) => write(runFolder("node", `${name}.pem`), text);
  const apiServerOptions = [
    "--kubelet-preferred-address-types=InternalIP",
    `--kubelet-client-certificate=${pem("client", client.cert)}`,
    `--kubelet-client-key=${pem("client-key", client.key)}`,
  ];
  const [cluster] = await Promise.all([
    startControlPlane(NODE_IP, apiServerOptions, [`--flex-volume-plugin-dir=${runFolder("node/volume-plugins")}`]),
    startContainerd(),
  ]);
  const scheduler = [...binary("kube-scheduler"), AS_ADMIN, "--leader-elect=false", "--secure-port=0"];
  await Promise.all([
    startServer("kube-scheduler", scheduler, { ready: () => true }),
    startKubelet(pem("authority", ca)),
    startProxy(),
    startDns(),
  ]);
  return cluster;
}

/** Signals a pod's worker or operator. If that has ended, it throws ESRCH, as `process.kill` does. */
export function signalContainer({ status }, signal) {
  const { containerID } = status.containerStatuses.find(({ name }) => ["worker", "operator"].includes(name));
  const file = `/run/containerd/io.containerd.runtime.v2.task/k8s.io/${containerID.split("//")[1]}/init.pid`;
  try {
    process.kill(Number(readFileSync(file, "utf8")), signal);
  } catch (error) {
    throw error.code === "ENOENT" ? Object.assign(error, { code: "ESRCH" }) : error;
  }
}
