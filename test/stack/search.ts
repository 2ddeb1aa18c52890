import { pbkdf2Sync, randomBytes } from "node:crypto";
import { appendFileSync, cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import tls from "node:tls";
import { stringify } from "yaml";
import { makeCertificates } from "./certificates.ts";
import {
  dataFolder,
  freePort,
  JAVA_COMPILER,
  javaHome,
  local,
  root,
  runFolder,
  startServer,
  stopServer,
  unprivileged,
  write,
} from "./processes.ts";

const JAVA_OPTIONS = `-Xms1g -Xmx1g ${JAVA_COMPILER} -XX:ReservedCodeCacheSize=240m`;
/** Otherwise Node and Java agree on P-384, and handshakes take a sixth of the server's time. */
const CHEAP_HANDSHAKES = "-Djdk.tls.namedGroups=x25519,secp256r1";
export const ROLES_FILE = `${root}/docs/reference/elasticsearch-roles.yaml`;
const PRODUCT_ROLES = ["tributary_state", "tributary_write", "tributary_export", "tributary_manage"];
const ALL_BUT_RESERVED = "/@&~(tributary-.*)/";

const trusted = new Set();

/** Makes this process's own requests trust one more authority. The product is given it in a Secret. */
export const trust = (ca) => tls.setDefaultCACertificates([...trusted.add(ca)]);

async function configure(name, home, settings, file = `${name}.yml`) {
  const config = runFolder(name, "config");
  const port = await freePort();
  cpSync(`${home}/config`, config, { recursive: true });
  write(
    `${config}/${file}`,
    stringify({
      "discovery.type": "single-node",
      "network.host": "127.0.0.1",
      "http.port": port,
      "transport.port": await freePort(),
      "path.data": dataFolder(name),
      "path.repo": runFolder(name, "snapshots"),
      "path.logs": runFolder(name, "logs"),
      "cluster.routing.allocation.disk.threshold_enabled": false,
      "cluster.max_shards_per_node": 5000,
      ...settings,
    }),
  );
  return { config, address: `127.0.0.1:${port}` };
}

/** For a test's own requests, which go as the administrator where there is one. */
export function basicAuth(server) {
  const { username, password } = server.admin ?? server;
  return username ? { authorization: `Basic ${btoa(`${username}:${password}`)}` } : {};
}

async function isHealthy(server) {
  return (await fetch(`${server.url}/_cluster/health`, { headers: basicAuth(server) })).ok;
}

/** Adds or changes a user of Elasticsearch's file realm, which the server reloads within a second. */
export function setUser(username, password, roles = PRODUCT_ROLES) {
  const salt = randomBytes(32);
  const hash = pbkdf2Sync(password, salt, 1000, 32, "sha512");
  const users = runFolder("elasticsearch/config/users");
  const granted = new Set(readFileSync(`${users}_roles`, { encoding: "utf8", flag: "a+" }).split("\n"));
  // If a user has a role twice, the server hangs on each request that it should refuse.
  const lines = roles.map((role) => `${role}:${username}`).filter((line) => !granted.has(line));
  appendFileSync(`${users}_roles`, lines.map((line) => `${line}\n`).join(""));
  // A user's last line counts, so tests that run side by side need no lock.
  appendFileSync(users, `${username}:{PBKDF2}1000$${salt.toString("base64")}$${hash.toString("base64")}\n`);
}

/** `names` are those of its certificate. */
export async function startElasticsearch(names = undefined, javaOptions = JAVA_OPTIONS) {
  const home = local("elasticsearch/home");
  const { config, address } = await configure("elasticsearch", home, {
    "xpack.security.http.ssl": { enabled: true, certificate: "server.crt", key: "server.key" },
    "xpack.security.enabled": true,
    "xpack.security.autoconfiguration.enabled": false,
    "resource.reload.interval.high": "300ms",
  });
  const { ca, server: certificate } = makeCertificates(names);
  write(`${config}/server.crt`, certificate.cert);
  write(`${config}/server.key`, certificate.key);
  trust(ca);

  const roles = readFileSync(ROLES_FILE, "utf8");
  write(`${config}/roles.yml`, roles.replaceAll("YOUR-INDICES", ALL_BUT_RESERVED).replaceAll("YOUR-NAMESPACE", "*"));
  const login = (username) => ({ username, password: randomBytes(12).toString("hex") });
  const server = { url: `https://${address}`, ...login("tributary"), admin: login("admin"), ca, certificate };
  setUser(server.username, server.password);
  setUser(server.admin.username, server.admin.password, ["superuser"]);
  await startServer("elasticsearch", unprivileged([`${home}/bin/elasticsearch`]), {
    env: { ES_JAVA_HOME: javaHome, ES_PATH_CONF: config, ES_JAVA_OPTS: `${javaOptions} ${CHEAP_HANDSHAKES}` },
    ready: () => isHealthy(server),
  });
  return server;
}

export async function startOpenSearch(
  name = "opensearch",
  settings = {},
  javaOptions = JAVA_OPTIONS,
  tool = "opensearch",
) {
  const home = local(tool, "libexec/opensearch");
  const { config, address } = await configure(name, home, settings, "opensearch.yml");
  const url = `http://${address}`;
  await startServer(name, unprivileged([`${home}/bin/opensearch`]), {
    env: { OPENSEARCH_JAVA_HOME: javaHome, OPENSEARCH_PATH_CONF: config, OPENSEARCH_JAVA_OPTS: javaOptions },
    ready: () => isHealthy({ url }),
  });
  return { url };
}

/** Benchmarks set STACK_TUNED, and get the heap that the stack's own servers have. */
const NODE_OPTIONS = process.env.STACK_TUNED ? JAVA_OPTIONS : `-Xms400m -Xmx400m ${JAVA_COMPILER}`;

/** With no TLS and no users. */
async function startElasticsearchNode(name, settings) {
  const home = local("elasticsearch/home");
  const { config, address } = await configure(
    name,
    home,
    { "xpack.security.enabled": false, ...settings },
    "elasticsearch.yml",
  );
  const url = `http://${address}`;
  await startServer(name, unprivileged([`${home}/bin/elasticsearch`]), {
    env: { ES_JAVA_HOME: javaHome, ES_PATH_CONF: config, ES_JAVA_OPTS: NODE_OPTIONS },
    ready: () => isHealthy({ url }),
  });
  return { url };
}

const openSearchNode = (tool) => (name, first, settings) =>
  startOpenSearch(
    name,
    { "discovery.type": "zen", "cluster.initial_cluster_manager_nodes": [first], ...settings },
    NODE_OPTIONS,
    tool,
  );

const CLUSTERED = {
  elasticsearch: (name, first, settings) =>
    startElasticsearchNode(name, {
      "discovery.type": "multi-node",
      "cluster.initial_master_nodes": [first],
      ...settings,
    }),
  opensearch: openSearchNode("opensearch"),
  "opensearch-knn": openSearchNode("opensearch-knn"),
};

/**
 * A cluster of its own, with one node for each of `nodes`, which are their settings. The first is its master to begin
 * with.
 */
export async function startSearchCluster(server, nodes) {
  const cluster = `cluster-${randomBytes(4).toString("hex")}`;
  const [names, ports] = [nodes.map((_, n) => `${cluster}-${n}`), await Array.fromAsync(nodes, freePort)];
  const started = await Promise.allSettled(
    nodes.map(async (own, n) => {
      const settings = {
        "cluster.name": cluster,
        "node.name": names[n],
        "discovery.seed_hosts": ports.map((port) => `127.0.0.1:${port}`),
        "transport.port": ports[n],
        ...own,
      };
      return { name: names[n], ...(await CLUSTERED[server](names[n], names[0], settings)) };
    }),
  );
  async function stop() {
    for (const name of names) {
      if (existsSync(runFolder("pids", name))) await stopServer(name);
      for (const left of [dataFolder(name), runFolder(name), runFolder("commands", name)]) {
        rmSync(left, { recursive: true, force: true });
      }
    }
  }
  const failure = started.find(({ status }) => status === "rejected");
  if (!failure) return { nodes: started.map(({ value }) => value), stop };
  await stop();
  throw failure.reason;
}
