// What a kubelet hands a container: its volumes, environment and command line.
import { readFileSync, renameSync } from "node:fs";
import { local, runFolder, write } from "../processes.ts";

export const podFolder = ({ metadata }) => runFolder("pods", metadata.namespace, metadata.name);

function podField(pod, fieldPath) {
  const [, map, key] = /^metadata\.(annotations|labels)\['(.+)'\]$/.exec(fieldPath) ?? [];
  return map ? pod.metadata[map][key] : fieldPath.split(".").reduce((value, name) => value[name], pod);
}

async function readData(api, pod, plural, name) {
  const object = await api("GET", `/api/v1/namespaces/${pod.metadata.namespace}/${plural}/${name}`);
  if (!object) throw new Error(`${plural} "${name}" not found`);
  const decode = (value) => (plural === "secrets" ? Buffer.from(value, "base64") : value);
  return Object.fromEntries(Object.entries(object.data ?? {}).map(([key, value]) => [key, decode(value)]));
}

async function tokenOf(api, { metadata, spec: { serviceAccountName } }, spec) {
  const path = `/api/v1/namespaces/${metadata.namespace}/serviceaccounts/${serviceAccountName}/token`;
  return (await api("POST", path, { spec })).status.token;
}

async function volumeFiles(api, pod, { secret, configMap, downwardAPI, projected, serviceAccountToken }) {
  if (projected) return (await Promise.all(projected.sources.map((source) => volumeFiles(api, pod, source)))).flat();
  if (downwardAPI) return downwardAPI.items.map((item) => [item.path, podField(pod, item.fieldRef.fieldPath)]);
  if (serviceAccountToken) {
    const { path, audience, expirationSeconds } = serviceAccountToken;
    return [[path, await tokenOf(api, pod, { audiences: [audience], expirationSeconds })]];
  }
  const source = secret ?? configMap;
  if (!source) return [];
  const data = await readData(api, pod, secret ? "secrets" : "configmaps", source.secretName ?? source.name);
  return source.items?.map(({ key, path }) => [path, data[key]]) ?? Object.entries(data);
}

const isTokenVolume = ({ name }) => name.startsWith("kube-api-access-");

export async function writeVolumes(api, pod) {
  for (const mount of pod.spec.containers[0].volumeMounts?.filter((each) => !isTokenVolume(each)) ?? []) {
    const volume = pod.spec.volumes.find(({ name }) => name === mount.name);
    for (const [path, content] of await volumeFiles(api, pod, volume)) {
      const file = `${podFolder(pod)}${mount.mountPath}/${path}`;
      renameSync(write(`${file}.new`, content), file);
    }
  }
}

async function serviceAccountEnvironment({ url, ca }, api, pod) {
  const token = await tokenOf(api, pod, { expirationSeconds: 30 * 86_400 });
  const [folder, { hostname, port }] = [`${podFolder(pod)}/service-account`, new URL(url)];
  write(`${folder}/token`, token);
  write(`${folder}/ca.crt`, readFileSync(ca));
  return { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port, TRIBUTARY_SERVICE_ACCOUNT_DIR: folder };
}

export async function commandAndEnvironment(cluster, api, pod) {
  const [container] = pod.spec.containers;
  const env = { PATH: runFolder("pods/bin"), HOSTNAME: pod.metadata.name, NODE_COMPILE_CACHE: local("compile-cache") };
  if (pod.spec.volumes?.some(isTokenVolume)) Object.assign(env, await serviceAccountEnvironment(cluster, api, pod));

  // With no mount namespace, a mount path that the pod names is pointed at the pod's own folder.
  const expand = (text) =>
    (container.volumeMounts ?? []).reduce(
      (result, { mountPath }) => result.replace(new RegExp(`(?<=^|=)${mountPath}`), podFolder(pod) + mountPath),
      text.replace(/\$\((\w+)\)/g, (reference, name) => env[name] ?? reference),
    );
  for (const { name, value, valueFrom } of container.env ?? []) {
    const secret = valueFrom?.secretKeyRef;
    if (secret) env[name] = String((await readData(api, pod, "secrets", secret.name))[secret.key]);
    else env[name] = valueFrom ? podField(pod, valueFrom.fieldRef.fieldPath) : expand(value ?? "");
  }
  return { command: [...container.command, ...(container.args ?? [])].map(expand), env };
}
