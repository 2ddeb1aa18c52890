import { request } from "node:https";
import { expect, test } from "vitest";
import { connectionKind } from "../../src/kinds/connection/schema.ts";
import { makeCertificates } from "../stack/certificates.ts";
import { OPERATOR_NAMESPACE } from "../stack/chart.ts";
import { readStack } from "../stack/stack.ts";
import { openNamespace, podLogs } from "../support/cluster.ts";
import { openTopic } from "../support/kafka-source.ts";
import { startMailServer } from "../support/mail-server.ts";
import { resource, searchConnection, secret, secretKey } from "../support/manifests.ts";
import { sqlSource } from "../support/sql-source.ts";
import { startWebServer } from "../support/web-server.ts";

const PLANTED = "planted-Zq7x9Kw2";
const planted = secretKey("planted", "password");
const login = { username: "etl", password: planted };

/** The planted text as it is, and in base64 at each alignment. */
const SPELLINGS = [PLANTED, ...[0, 1, 2].map((skip) => btoa(PLANTED.slice(skip, skip + 12)))];

test("a password planted in every type of Connection, each of them broken, is in no log, status, Event or pod", async () => {
  const { elasticsearch, postgres, mysql, kafka, rabbitmq } = readStack();
  const namespace = await openNamespace();
  const { name } = namespace;
  // As a careless gateway does, it shows what it was sent.
  const echo = await startWebServer((sent) => ({ status: 401, body: JSON.stringify(sent) }));
  const mail = await startMailServer();
  const topic = await openTopic(name);
  await topic.send([{ value: Buffer.from([0, 0, 0, 0, 1, 2]) }]);
  const notPem = { cert: planted, key: planted };

  const broken = {
    elasticsearch: { elasticsearch: { url: elasticsearch.url, ...login, tls: { ca: secretKey("search-user", "ca") } } },
    "api-key": { elasticsearch: { url: echo.url, apiKey: planted } },
    hdfs: { hdfs: { namenodes: [echo.url], ...login } },
    keytab: {
      hdfs: { namenodes: [echo.url], kerberos: { principal: "a@B", keytab: planted, kdcs: [new URL(echo.url).host] } },
    },
    s3: {
      s3: { bucket: "lake", endpoint: echo.url, accessKeyId: planted, secretAccessKey: planted, sessionToken: planted },
    },
    azure: {
      azureBlob: { account: "lake", container: "lake", endpoint: echo.url, sasToken: secretKey("planted", "sas") },
    },
    hive: { hive: { uris: [`thrift://${new URL(echo.url).host}`], tls: notPem } },
    postgres: { jdbc: { url: `jdbc:postgresql://${postgres.host}:${postgres.port}/postgres`, ...login } },
    mysql: { jdbc: { url: `jdbc:mysql://${mysql.host}:${mysql.port}/mysql`, ...login } },
    kafka: {
      kafka: { brokers: [kafka.sasl], tls: { ca: secretKey("planted", "ca") }, sasl: { mechanism: "PLAIN", ...login } },
    },
    registry: { schemaRegistry: { url: echo.url, ...login } },
    catalog: { icebergRest: { url: echo.url, oauth2: { clientId: "etl", clientSecret: planted } } },
    "catalog-token": { icebergRest: { url: echo.url, token: planted } },
    amqp: { amqp: { url: rabbitmq.url, ...login } },
    smtp: { smtp: { ...mail.manifests[1].spec.smtp, password: planted } },
    listener: { listener: { token: planted, tls: notPem } },
  };
  // A probe of this type sends no credentials, so only a sync finds it broken.
  const web = { http: { url: echo.url, token: planted, secretPath: planted } };
  // It takes no password, and the operator refuses it.
  const folder = { folder: { path: "/data" } };
  // It has no server that could refuse it, so the key is given to a sync that is broken otherwise.
  const key = { hashKey: { key: planted } };
  const types = Object.values({ ...broken, web, folder, key }).flatMap(Object.keys);
  expect(new Set(types)).toEqual(new Set(Object.keys(connectionKind.spec.shape)));

  const target = { connection: "search", index: name };
  const fromTopic = (more) => ({ kafka: { connection: "events", topics: [name], ...more } });
  const outputs = [
    {
      name: "mail",
      includeLoads: true,
      required: true,
      mail: { connection: "smtp", to: ["a@example.com"], subject: "s" },
    },
  ];
  const transforms = [{ hash: { fields: ["id"], connection: "key" } }];
  const syncs = {
    files: ["HdfsToEsSync", { source: { connection: "hdfs", path: "/a" }, target }],
    objects: ["HdfsToEsSync", { source: { connection: "s3", path: "/a" }, target }],
    blobs: ["HdfsToEsSync", { source: { connection: "azure", path: "/a" }, target }],
    table: ["HdfsToEsSync", { source: { connection: "hdfs", hive: { connection: "hive", table: "t" } }, target }],
    rows: [
      "JdbcSync",
      { source: { connection: "postgres", query: "SELECT 1 AS id", key: ["id"] }, target, transforms },
    ],
    topic: ["StreamIngest", { source: fromTopic({ connection: "kafka" }), target }],
    avro: ["StreamIngest", { source: fromTopic({ valueFormat: "avro", schemaRegistry: "registry" }), target }],
    mailer: ["StreamIngest", { source: fromTopic({ valueFormat: "text" }), target, outputs }],
    queue: ["StreamIngest", { source: { amqp: { connection: "amqp", queue: name } }, target }],
    feed: ["StreamIngest", { source: { feed: { connection: "web" } }, target }],
    senders: ["StreamIngest", { source: { http: { connection: "listener" } }, target }],
    index: ["EsIndex", { connection: "elasticsearch", name }],
  };
  await namespace.apply([
    ...searchConnection(namespace.server),
    mail.manifests[0],
    secret("planted", { password: PLANTED, ca: kafka.ca, sas: `sig=${PLANTED}` }),
    resource("Connection", "events", { kafka: { brokers: [kafka.plain] } }),
    ...Object.entries({ ...broken, web, folder, key }).map(([each, spec]) => resource("Connection", each, spec)),
    ...Object.entries(syncs).map(([each, [kind, spec]]) => resource(kind, each, spec)),
  ]);

  const refused = expect.stringMatching(/^(Authentication|TLS)Failed$/);
  for (const each of Object.keys(broken)) await namespace.reaches("Connection", refused, each);
  await namespace.reaches("Connection", "InvalidSpec", "folder");
  for (const [each, [kind]] of Object.entries(syncs)) await namespace.reaches(kind, refused, each);

  expect(JSON.stringify(echo.requests)).toContain(PLANTED);
  expect(podLogs(name)).toContain("AuthenticationFailed");
  const objects = await namespace.kubectl("get", "tributary,events,pods,jobs,deployments,services", "-o", "json");
  const seen = objects + podLogs(name) + podLogs(OPERATOR_NAMESPACE);
  expect(SPELLINGS.filter((spelling) => seen.includes(spelling))).toEqual([]);
});

test("a database's password, and a listener's token and certificate, are rotated under running pods", async () => {
  const namespace = await openNamespace();
  const { name, search } = namespace;
  const source = {
    query: "SELECT id FROM items",
    key: ["id"],
    changes: [{ table: "items", key: ["id"], cursor: "id" }],
  };
  const { sql, access, manifests } = await sqlSource(
    "postgres",
    "CREATE TABLE items (id int PRIMARY KEY)",
    source,
  )(name);
  await sql(`CREATE USER ${name} PASSWORD '${access.server.password}' IN ROLE pg_read_all_data`);
  access.options.username = name;
  const [before, after] = ["before", "after"].map((token) => ({ token, ...makeCertificates("DNS:senders") }));
  const sendersSecret = ({ token, server }) => secret("senders", { token, ...server });
  const [token, cert, key] = ["token", "cert", "key"].map((each) => secretKey("senders", each));
  const target = { connection: "search", index: name };
  await namespace.apply([
    ...searchConnection(namespace.server),
    ...manifests({ target }),
    sendersSecret(before),
    resource("Connection", "senders", { listener: { token, tls: { cert, key } } }),
    resource("StreamIngest", name, { source: { http: { connection: "senders", port: 8443 } }, target }),
  ]);
  await namespace.reaches("JdbcSync", "CaughtUp");
  await namespace.reaches("StreamIngest", "Flowing");
  const pods = await namespace.pods();
  const host = pods.find(({ metadata }) => metadata.name.includes("streamingest")).status.podIP;
  const post = ({ ca, token: bearer }) =>
    new Promise((resolve) => {
      const options = { host, port: 8443, servername: "senders", ca, method: "POST", agent: false };
      request({ ...options, headers: { authorization: `Bearer ${bearer}` } }, (reply) =>
        resolve(reply.resume().statusCode),
      )
        .on("error", () => resolve("untrusted"))
        .end("{}");
    });
  expect(await post(before)).toBe(200);

  await sql(`ALTER USER ${name} PASSWORD 'rotated'`);
  await namespace.apply([sendersSecret(after), secret("db-user", { password: "rotated" })]);
  await sql(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '${name}'`);
  await sql("INSERT INTO items VALUES (1)");

  await expect.poll(() => post(after)).toBe(200);
  expect([await post(before), await post({ ...after, token: before.token })]).toEqual(["untrusted", 401]);
  await expect.poll(() => search.byId(name)).toHaveProperty("1");
  expect(await namespace.pods()).toMatchObject(
    pods.map(({ metadata: { uid } }) => ({ metadata: { uid }, status: { containerStatuses: [{ restartCount: 0 }] } })),
  );
});
