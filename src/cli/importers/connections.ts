// The Connections that several importers make. No password is copied: each becomes a key of the Connection's own Secret.
import { posix } from "node:path";
import { unescape } from "node:querystring";
import type { SecretValue } from "../../api/connection.ts";
import { listIn, type Settings } from "./conversion.ts";

/** A placeholder for a host that the file does not name. It passes validation, and never resolves. */
export const UNKNOWN_HOST = "fill-in.invalid";

export const TLS_ADVICE: [RegExp, string] = [
  /ssl|cacert|store|tls/,
  "Put the certificates in a Secret, as PEM, and name them in the Connection's tls.",
];

/** Whether text still has a `${…}` whose value the import does not know. */
export const isUnresolved = (text: string | undefined): boolean => text?.includes("${") ?? false;

export const secretOf = (connection: string, key = "password"): SecretValue => ({
  secretKeyRef: { name: connection, key },
});

export function userName(
  settings: Settings<unknown>,
  username: string | undefined,
  field = "username",
): string | undefined {
  if (!isUnresolved(username)) return username || undefined;
  settings.blank("the user", "is a variable.", field);
  return "fill-in";
}

/** A Connection's `username` and `password`, if there is a user. */
export function loginOf(settings: Settings<unknown>, connection: string, username: string | undefined): object {
  return username ? { username: userName(settings, username), password: secretOf(connection) } : {};
}

interface SearchAccess {
  hosts: string[];
  port?: string;
  isSecure?: boolean;
  username?: string;
  pathPrefix?: string;
  /** Whether the server's certificate is signed by an authority of the user's own. */
  hasAuthority?: boolean;
  hasApiKey?: boolean;
}

/** Adds the Elasticsearch Connection. A host may come with or without a scheme, a port and a login. */
export function addSearchConnection(settings: Settings<unknown>, access: SearchAccess): string {
  const { hosts, port = "9200", isSecure, pathPrefix = "", hasAuthority, hasApiKey } = access;
  let { username } = access;
  const field = hosts.length > 1 ? "urls" : "url";
  const urls = (hosts.length > 0 ? hosts : [""]).map((host) => {
    const hasScheme = /^https?:\/\//i.test(host);
    const whole = hasScheme ? host : `${isSecure ? "https" : "http"}://${host}`;
    const url = isUnresolved(host.replace(/^.*@/s, "")) ? null : URL.parse(whole);
    if (!url) {
      settings.blank("the cluster's address", "is a variable, or is not in this file.", field);
      return `http://${UNKNOWN_HOST}`;
    }
    if (!hasScheme && !/:\d+(\/|$)/.test(host)) url.port = port;
    username ||= unescape(url.username);
    return (url.origin + posix.join(url.pathname, pathPrefix)).replace(/\/$/, "");
  });
  return settings.connect("search", (name) => ({
    elasticsearch: {
      [field]: field === "url" ? urls[0] : urls,
      ...(hasApiKey ? { apiKey: secretOf(name, "api-key") } : loginOf(settings, name, username)),
      tls: hasAuthority ? { ca: secretOf(name, "ca.crt") } : undefined,
    },
  }));
}

interface KafkaAccess {
  brokers: string | undefined;
  /** The values of Kafka's `security.protocol`, `sasl.mechanism` and `sasl.jaas.config`. */
  protocol?: string;
  mechanism?: string;
  jaas?: string;
  hasAuthority?: boolean;
}

export function addKafkaConnection(settings: Settings<unknown>, access: KafkaAccess): string {
  const { protocol = "PLAINTEXT", mechanism, jaas = "", hasAuthority } = access;
  const named = settings.conversion.given.brokers ?? access.brokers;
  const isKnown = named !== undefined && !isUnresolved(named);
  if (!isKnown) settings.blank("Kafka's address", "is not in this file. Write it here, or pass --brokers.", "brokers");
  const brokers = isKnown ? listIn(named).map((broker) => broker.replace(/^\w+:\/\//, "")) : [`${UNKNOWN_HOST}:9092`];
  const username = /username\s*=\s*\\?["']([^"'\\]+)/.exec(jaas)?.[1];
  if (protocol.startsWith("SASL") && !username) settings.blank("Kafka's login", "is not in this file.", "username");
  return settings.connect("kafka", (name) => ({
    kafka: {
      brokers,
      sasl: protocol.startsWith("SASL") ? { mechanism, ...loginOf(settings, name, username ?? "fill-in") } : undefined,
      tls: protocol.endsWith("SSL") ? { ca: hasAuthority ? secretOf(name, "ca.crt") : undefined } : undefined,
    },
  }));
}

export function addRegistryConnection(settings: Settings<unknown>, urls = "", username?: string): string {
  const url = isUnresolved(urls) ? null : URL.parse(listIn(urls)[0] ?? "");
  if (!url) settings.blank("the schema registry's address", "is not in this file.", "url");
  return settings.connect("registry", (name) => ({
    schemaRegistry: {
      url: url ? (url.origin + url.pathname).replace(/\/$/, "") : `http://${UNKNOWN_HOST}:8081`,
      ...loginOf(settings, name, username ?? unescape(url?.username ?? "")),
    },
  }));
}

interface BucketAccess {
  bucket: string;
  region?: string;
  endpoint?: string;
  pathStyle: boolean;
  hasKey: boolean;
  hasSessionToken: boolean;
  roleArn?: string;
}

export function addS3Connection(settings: Settings<unknown>, access: BucketAccess): string {
  const { bucket, region, endpoint, pathStyle, hasKey, hasSessionToken, roleArn } = access;
  const url =
    endpoint && !isUnresolved(endpoint) && URL.parse(/^https?:/i.test(endpoint) ? endpoint : `https://${endpoint}`);
  if (endpoint && !url) settings.blank("the store's address", "is a variable.", "endpoint");
  const isRole = !hasKey && roleArn !== undefined && !isUnresolved(roleArn);
  if (isRole) settings.note("the role", "must trust the service account tributary-worker.", "workloadIdentity");
  else if (!hasKey) {
    settings.note("the machine's own credentials", "are not used. Give a key, or set workloadIdentity.", "accessKeyId");
  } else if (roleArn) settings.warn("the role", "cannot be assumed with a key. Set workloadIdentity.", "accessKeyId");
  return settings.connect("lake", (name) => ({
    s3: {
      bucket,
      region,
      endpoint: endpoint && (url ? url.origin : `http://${UNKNOWN_HOST}`),
      addressing: pathStyle === Boolean(endpoint) ? undefined : pathStyle ? "Path" : "VirtualHosted",
      ...(isRole
        ? { workloadIdentity: { roleArn } }
        : {
            accessKeyId: secretOf(name, "access-key-id"),
            secretAccessKey: secretOf(name, "secret-access-key"),
            sessionToken: hasSessionToken ? secretOf(name, "session-token") : undefined,
          }),
    },
  }));
}
