import { randomBytes } from "node:crypto";
import { stringify } from "yaml";

export const uniqueName = () => `t${randomBytes(5).toString("hex")}`;

export const resource = (kind, name, spec) => ({
  apiVersion: "tributary.dev/v1alpha1",
  kind,
  metadata: { name },
  spec,
});
export const asYaml = (manifests) => manifests.map((manifest) => stringify(manifest, { version: "1.1" })).join("---\n");
export const secret = (name, stringData) => ({ apiVersion: "v1", kind: "Secret", metadata: { name }, stringData });
export const secretKey = (name, key) => ({ secretKeyRef: { name, key } });

/** The Connection "search", with its Secret if the server needs one. */
export function searchConnection({ url, otherUrls, username, password, ca, compression }) {
  const address = { ...(otherUrls ? { urls: [url, ...otherUrls] } : { url }), ...(compression && { compression }) };
  if (!username) return [resource("Connection", "search", { elasticsearch: address })];
  const tls = { ca: secretKey("search-user", "ca") };
  const elasticsearch = { ...address, username, password: secretKey("search-user", "password"), tls };
  return [secret("search-user", { password, ca }), resource("Connection", "search", { elasticsearch })];
}

export const lakeConnection = (...namenodes) => resource("Connection", "lake", { hdfs: { namenodes, user: "etl" } });

export const counters = (counts) => ({ read: 0, written: 0, superseded: 0, filtered: 0, deadLettered: 0, ...counts });

export const ready = (object) => object?.status?.conditions?.find(({ type }) => type === "Ready");

export const degraded = (status) => status?.conditions?.find(({ type }) => type === "Degraded");

export const jsonLines = (documents) => documents.map((document) => `${JSON.stringify(document)}\n`).join("");

export const numbered = (count, from = 0) =>
  Array.from({ length: count }, (_, index) => ({ n: from + index, text: `record ${from + index}` }));

export const byNumber = (documents) => documents.toSorted((first, second) => first.n - second.n);
