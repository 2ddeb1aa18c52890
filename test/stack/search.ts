import { pbkdf2Sync, randomBytes } from "node:crypto";
import { appendFileSync, cpSync } from "node:fs";
import { stringify } from "yaml";
import { freePort, javaHome, local, runFolder, startServer, unprivileged, write } from "./processes.ts";

const HEAP = "-Xms1g -Xmx1g";

async function configure(name, home, settings) {
  const config = runFolder(name, "config");
  const port = await freePort();
  cpSync(`${home}/config`, config, { recursive: true });
  write(
    `${config}/${name}.yml`,
    stringify({
      "discovery.type": "single-node",
      "network.host": "127.0.0.1",
      "http.port": port,
      "transport.port": await freePort(),
      "path.data": runFolder(name, "data"),
      "path.logs": runFolder(name, "logs"),
      "cluster.routing.allocation.disk.threshold_enabled": false,
      "cluster.max_shards_per_node": 5000,
      ...settings,
    }),
  );
  return { config, url: `http://127.0.0.1:${port}` };
}

export function basicAuth({ username, password }) {
  return username ? { authorization: `Basic ${btoa(`${username}:${password}`)}` } : {};
}

async function isHealthy(server) {
  return (await fetch(`${server.url}/_cluster/health`, { headers: basicAuth(server) })).ok;
}

/** Adds or changes a user of Elasticsearch's file realm, which the server reloads within a second. */
export function setUser(username, password, role = "superuser") {
  const salt = randomBytes(32);
  const hash = pbkdf2Sync(password, salt, 1000, 32, "sha512");
  const users = runFolder("elasticsearch/config/users");
  appendFileSync(`${users}_roles`, `${role}:${username}\n`);
  // A user's last line counts, so tests that run side by side need no lock.
  appendFileSync(users, `${username}:{PBKDF2}1000$${salt.toString("base64")}$${hash.toString("base64")}\n`);
}

export async function startElasticsearch() {
  const home = local("elasticsearch/home");
  const { config, url } = await configure("elasticsearch", home, {
    "xpack.security.enabled": true,
    "xpack.security.autoconfiguration.enabled": false,
    "resource.reload.interval.high": "300ms",
  });
  const server = { url, username: "admin", password: randomBytes(12).toString("hex") };
  setUser(server.username, server.password);
  await startServer("elasticsearch", unprivileged([`${home}/bin/elasticsearch`]), {
    env: { ES_JAVA_HOME: javaHome, ES_PATH_CONF: config, ES_JAVA_OPTS: HEAP },
    ready: () => isHealthy(server),
  });
  return server;
}

export async function startOpenSearch() {
  const home = local("opensearch/libexec/opensearch");
  const { config, url } = await configure("opensearch", home, {});
  await startServer("opensearch", unprivileged([`${home}/bin/opensearch`]), {
    env: { OPENSEARCH_JAVA_HOME: javaHome, OPENSEARCH_PATH_CONF: config, OPENSEARCH_JAVA_OPTS: HEAP },
    ready: () => isHealthy({ url }),
  });
  return { url };
}
