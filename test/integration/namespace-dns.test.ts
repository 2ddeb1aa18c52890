// Real servers under short names. A table stands in for the cluster's DNS server.
import dns from "node:dns";
import { once } from "node:events";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { NameNodes } from "../../src/connectors/hdfs/name-nodes.ts";
import { send } from "../../src/core/http.ts";
import { endpointOf } from "../../src/kinds/connection/schema.ts";
import { NamespaceDns, ownLookup } from "../../src/runtime/kubernetes/namespace-dns.ts";
import { makeCertificates } from "../stack/certificates.ts";
import { readStack } from "../stack/stack.ts";
import { startMailServer } from "../support/mail-server.ts";
import { resource, secretKey } from "../support/manifests.ts";
import { startProxy } from "../support/proxy.ts";
import { startWebServer } from "../support/web-server.ts";

const RESOLV_CONF = `search operators.svc.k8s.example svc.k8s.example k8s.example corp.example
nameserver 10.96.0.10
options ndots:5
`;
const { opensearch, hdfs, postgres, mysql, kafka, rabbitmq } = readStack();
const timeouts = { timeout: 60_000 };
const named = (address) => address.replace("127.0.0.1", "server");

/** The given full names are this machine, and no other name exists. */
function clusterWith(names, resolvConf = RESOLV_CONF) {
  const asked = [];
  const system = vi.spyOn(dns, "lookup").mockImplementation((name, options, callback) => {
    if (name !== "127.0.0.1") asked.push(name);
    if ([...names, "127.0.0.1"].includes(name)) ownLookup("127.0.0.1", options, callback);
    else setImmediate(callback, Object.assign(new Error(name), { code: "ENOTFOUND" }));
  });
  const resolver = new NamespaceDns(resolvConf);
  onTestFinished(() => {
    resolver[Symbol.dispose]();
    system.mockRestore();
  });
  return { asked, within: (namespace, work) => resolver.within(namespace, work) };
}

async function probe(spec, secrets = {}) {
  const { type, endpoint } = endpointOf(resource("Connection", "c", spec));
  const probing = type.probe(endpoint, ({ key }) => Promise.resolve(secrets[key]), timeouts);
  return probing.then(
    () => "Connected",
    ({ reason, message }) => `${reason}: ${message}`,
  );
}

const password = secretKey("login", "password");
const jdbc = (scheme, { port, password: value }, database) => [
  { jdbc: { url: `jdbc:${scheme}://server:${port}/${database}`, username: "etl", password } },
  { password: value },
];

describe("a short name means the Service of the Connection's own namespace, and no other", () => {
  test.for(
    Object.entries({
      Elasticsearch: () => [{ elasticsearch: { url: named(opensearch.url) } }],
      WebHDFS: () => [{ hdfs: { namenodes: [named(hdfs.url)] } }],
      PostgreSQL: () => jdbc("postgresql", postgres, "postgres"),
      MySQL: () => jdbc("mysql", mysql, "information_schema"),
      Kafka: () => [{ kafka: { brokers: [named(kafka.plain)] } }],
      AMQP: () => [{ amqp: { url: named(rabbitmq.url), username: rabbitmq.username, password } }, rabbitmq],
      HTTP: async () => [{ http: { url: named((await startWebServer()).url) } }],
      "a schema registry": async () => [{ schemaRegistry: { url: named((await startWebServer()).url) } }],
      async SMTP() {
        const { port } = (await startMailServer()).manifests[1].spec.smtp;
        return [{ smtp: { host: "server", port, from: "a@example.com", security: "None" } }];
      },
    }),
  )("for %s", async ([, prepare]) => {
    const given = await prepare();
    const cluster = clusterWith(["server.shop.svc.k8s.example.", "server.operators.svc.k8s.example.", "server"]);

    const [shop, blog] = await Promise.all(["shop", "blog"].map((name) => cluster.within(name, () => probe(...given))));

    expect(shop).toBe("Connected");
    for (const finding of [blog, await cluster.within("blog", () => probe(...given))]) {
      expect(finding).toMatch(/^Unreachable: .*"server" does not resolve in namespace "blog"/);
    }
  });
});

/** One AES key, of zeros, for etl@R. */
const KEYTAB = Buffer.from(
  `0502 00000027 0001 000152 000365746c ${"00".repeat(8)} 01 0011 0010 ${"00".repeat(16)}`.replaceAll(" ", ""),
  "hex",
);

// The stack keeps neither server running, so these only see where the connection goes.
test.for([
  ["a metastore", (address) => ({ hive: { uris: [`thrift://${address}`] } })],
  [
    "a KDC",
    (address) => ({
      hdfs: { namenodes: [hdfs.url], kerberos: { principal: "etl@R", keytab: password, kdcs: [address] } },
    }),
  ],
])("%s is looked for in the Connection's namespace", async ([, specFor]) => {
  let connections = 0;
  await using server = createServer((socket) => socket.destroy(void connections++));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cluster = clusterWith(["server.shop.svc.k8s.example.", "server"]);
  const probeIn = (namespace) =>
    cluster.within(namespace, () =>
      probe(specFor(`server:${server.address().port}`), { password: KEYTAB.toString("base64") }),
    );

  expect(await probeIn("blog")).toContain('"server" does not resolve in namespace "blog"');
  expect(connections).toBe(0);
  await probeIn("shop");
  expect(connections).toBe(1);
});

test("TLS and the Host header get the name as it was written", async () => {
  const { ca, server } = makeCertificates("DNS:server");
  using proxy = await startProxy(opensearch.url, server);
  const hosts = new Set();
  proxy.on(({ headers }) => void hosts.add(headers.host));
  const cluster = clusterWith(["server.shop.svc.k8s.example.", "other.shop.svc.k8s.example."]);
  const finding = (url) =>
    cluster.within("shop", () => probe({ elasticsearch: { url, tls: { ca: secretKey("tls", "ca") } } }, { ca }));

  expect(await finding(named(proxy.url))).toBe("Connected");
  expect([...hosts]).toEqual([new URL(named(proxy.url)).host]);
  expect(await finding(proxy.url.replace("127.0.0.1", "other"))).toMatch(/^TLSFailed/);
});

test("the short name that a NameNode hands back is resolved in the same namespace", async () => {
  const dataNode = await startWebServer(() => ({ body: "content" }));
  using nameNode = await startProxy(hdfs.url);
  nameNode.on(
    () => true,
    () => ({ status: 307, headers: { location: dataNode.url.replace("127.0.0.1", "datanode-0.datanodes") } }),
  );
  const cluster = clusterWith(["datanode-0.datanodes.shop.svc.k8s.example."]);
  using nameNodes = new NameNodes({ name: "lake", namenodes: [nameNode.url] }, undefined, timeouts);

  const { response } = await cluster.within("shop", () => nameNodes.transfer("GET", "/file", { op: "OPEN" }));

  expect(await text(response)).toBe("content");
});

const inDomains = (name) =>
  ["shop.svc.k8s.example", "svc.k8s.example", "k8s.example", "corp.example"].map((domain) => `${name}.${domain}.`);

test.for([
  ["db", RESOLV_CONF, [...inDomains("db"), "db."]],
  ["a.b.c.d.e", RESOLV_CONF, [...inDomains("a.b.c.d.e"), "a.b.c.d.e."]],
  ["a.b.c.d.e.f", RESOLV_CONF, ["a.b.c.d.e.f.", ...inDomains("a.b.c.d.e.f")]],
  ["db.data", RESOLV_CONF.replace("ndots:5", "edns0 ndots:1"), ["db.data.", ...inDomains("db.data")]],
  ["db.example.", RESOLV_CONF, ["db.example."]],
  ["localhost", RESOLV_CONF, ["localhost"]],
  ["db", "search corp.example\n", ["db"]],
])("%s is looked up as a pod would look it up (%#)", async ([name, resolvConf, expected]) => {
  const cluster = clusterWith([], resolvConf);

  await expect(cluster.within("shop", () => send(new URL(`http://${name}`), timeouts))).rejects.toMatchObject({
    code: "ENOTFOUND",
  });

  expect(cluster.asked).toEqual(expected);
});
