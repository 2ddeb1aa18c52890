// Gives a namespace Services for servers that listen on the node's loopback interface.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { onTestFinished } from "vitest";
import { startLink } from "../chaos/link.ts";
import { apply, objectsIn } from "../stack/chart.ts";
import { root, runFolder } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { openNamespace } from "../support/cluster.ts";
import { openEveryKind } from "../support/every-kind.ts";
import { TOKEN } from "../support/listener-source.ts";
import { secret } from "../support/manifests.ts";
import { NODE_IP } from "./node.ts";

export const portOf = (address) => Number(address.split(":").at(-1));

/**
 * Makes the Service `name`, whose `ports` all lead to one port of the loopback interface. No endpoint may be a
 * loopback address, so a link passes the bytes on for the length of the test. Gives that link, which can inject faults.
 */
export async function expose(namespace, name, ports, target) {
  const link = await startLink({ hostname: "127.0.0.1", port: target }, { host: NODE_IP, port: 0 });
  const named = [ports].flat().map((port) => ({ name: `port-${port}`, port }));
  const slice = {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { name, labels: { "kubernetes.io/service-name": name } },
    addressType: "IPv4",
    endpoints: [{ addresses: [NODE_IP] }],
    ports: named.map((each) => ({ ...each, port: link.port })),
  };
  await apply([{ apiVersion: "v1", kind: "Service", metadata: { name }, spec: { ports: named } }, slice], namespace);
  return link;
}

function datanodePort() {
  const settings = readFileSync(runFolder("hdfs/config/hdfs-site.xml"), "utf8");
  return portOf(/dfs\.datanode\.http\.address<\/name><value>([^<]+)/.exec(settings)[1]);
}

/** The names that the broker and the NameNode send their clients on to. Gives the broker's link. */
async function exposeAdvertised(namespace) {
  const broker = portOf(readStack().kafka.plain);
  await expose(namespace, "datanode", datanodePort(), datanodePort());
  return expose(namespace, "kafka", [9092, broker], broker);
}

/** Gives each Connection that has a loopback address a Service, and gives the manifests with its short name instead. */
export async function throughServices(namespace, manifests) {
  await exposeAdvertised(namespace);
  return Array.fromAsync(manifests, async (manifest) => {
    const text = JSON.stringify(manifest);
    const port = Number(/127\.0\.0\.1:(\d+)/.exec(text)?.[1]);
    if (!port) return manifest;
    // This is the name in the search server's certificate.
    const name = manifest.spec.elasticsearch ? "search-es-http" : manifest.metadata.name;
    await expose(namespace, name, port, port);
    return JSON.parse(text.replaceAll("127.0.0.1", name));
  });
}

/** `openEveryKind`, with manifests for real pods. */
export async function openEveryKindOnNode(count) {
  const team = await openEveryKind(count);
  const manifests = await throughServices(team.name, team.manifests);
  return { ...team, loopbackManifests: team.manifests, manifests, deploy: () => team.apply(manifests) };
}

/** The Services and Secrets that examples/connections.yaml names, but for the metastore. Gives the links by Connection. */
export async function exposeStack(namespace) {
  const { elasticsearch, hdfs, postgres } = readStack();
  const [search, lake, db, events] = await Promise.all([
    expose(namespace, "search-es-http", 9200, portOf(elasticsearch.url)),
    // There is no namenode-2, as if it were down.
    expose(namespace, "namenode-1", 9870, portOf(hdfs.url)),
    expose(namespace, "db", 5432, postgres.port),
    exposeAdvertised(namespace),
    apply(
      [
        secret("search-user", { password: elasticsearch.password }),
        secret("search-es-http-certs-public", { "ca.crt": elasticsearch.ca }),
        secret("db-user", { password: postgres.password }),
        secret("senders", { key: TOKEN }),
      ],
      namespace,
    ),
  ]);
  return { search, lake, db, events };
}

/**
 * Points `search-es-http` at OpenSearch, which has the language analyzers that the stack's Elasticsearch lacks. It has
 * no TLS, so that is put in front of it. It ignores the login.
 */
export async function exposeOpenSearch(namespace) {
  const { elasticsearch, opensearch } = readStack();
  const server = createServer(elasticsearch.certificate, (client) => {
    pipeline(client, connect(portOf(opensearch.url), "127.0.0.1"), client, () => undefined);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  await expose(namespace, "search-es-http", 9200, server.address().port);
}

/** `openNamespace`, with those Services and the named Connections of examples/connections.yaml. */
export async function openTeam(...connections) {
  const namespace = await openNamespace();
  const links = await exposeStack(namespace.name);
  // Before the links close, since a finalizer may need its server.
  onTestFinished(() => namespace.kubectl("delete", "tributary", "--all"));
  const all = objectsIn(readFileSync(`${root}/examples/connections.yaml`, "utf8"));
  await namespace.apply(all.filter(({ metadata }) => ["search", ...connections].includes(metadata.name)));
  return {
    ...namespace,
    links,
    expose: (...service) => expose(namespace.name, ...service),
    /** The address at which a test reaches one of the namespace's Services, through kube-proxy. */
    clusterIp: (service) => namespace.kubectl("get", "service", service, "-o=jsonpath={.spec.clusterIP}"),
  };
}
