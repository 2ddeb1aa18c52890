import { setFlagsFromString } from "node:v8";
import { runOperator } from "../runtime/kubernetes/main.ts";
import { exitStatusOf } from "./in-pod.ts";

/** The operator mostly waits, so a roomy heap and optimised code would cost it much memory for little speed. */
const FRUGAL_V8 = [
  "--heap-growing-percent=30",
  "--no-flush-bytecode",
  "--semi-space-growth-factor=1",
  "--no-turbofan",
  "--no-maglev",
];

interface Options {
  address: string;
  podName: string;
  leaseNamespace: string;
  leaseName: string;
  image: string;
  imagePullPolicy: string;
  imagePullSecret: string[];
  namespace: string[];
  resync: number;
  installation: string;
}

export default function operator(options: Options, signal: AbortSignal): Promise<number> {
  for (const flag of FRUGAL_V8) setFlagsFromString(flag);
  const lease = { namespace: options.leaseNamespace, name: options.leaseName };
  const image = { name: options.image, pullPolicy: options.imagePullPolicy, pullSecrets: options.imagePullSecret };
  return exitStatusOf(runOperator({ ...options, lease, image, namespaces: options.namespace }, signal), signal);
}
