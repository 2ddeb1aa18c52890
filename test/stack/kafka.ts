// One Kafka node that is broker and controller, with a plain, a SASL and a client-certificate listener.
import { Kafka } from "kafkajs";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { promisify } from "node:util";
import { makeCertificates } from "./certificates.ts";
import { JAVA_COMPILER, local, loopbackAddress, runFolder, startServer, write } from "./processes.ts";

export const kafkaCommand = (mainClass, ...args) => [
  ...["java", "-Xmx512m", "-XX:+UseSerialGC", JAVA_COMPILER, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"],
  ...["-cp", `${local("kafka")}/*`, mainClass, ...args],
];

export async function runKafkaTool(mainClass, ...args) {
  const [java, ...rest] = kafkaCommand(mainClass, ...args);
  return (await promisify(execFile)(java, rest)).stdout;
}

async function startNode(name, { cluster, controller }, address, settings, ...formatOptions) {
  const properties = Object.entries({
    "log.dirs": runFolder(name, "data"),
    "controller.quorum.voters": `1@${controller}`,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAIN",
    "listener.security.protocol.map": "PLAIN:PLAINTEXT,CONTROLLER:PLAINTEXT,LOGIN:SASL_SSL,CERTIFIED:SSL",
    "auto.create.topics.enable": false,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8_000_000,
    "log.index.size.max.bytes": 500_000,
    ...settings,
  });
  const file = write(runFolder(name, "server.properties"), properties.map((pair) => `${pair.join("=")}\n`).join(""));
  await runKafkaTool("kafka.tools.StorageTool", "format", `--cluster-id=${cluster}`, "-c", file, ...formatOptions);
  await startServer(name, kafkaCommand("kafka.Kafka", file), {
    async ready() {
      const admin = kafkaClient(address, { retry: { retries: 0 } }).admin();
      await admin.connect();
      const { brokers } = await admin.describeCluster().finally(() => admin.disconnect());
      return brokers.some(({ nodeId }) => nodeId === settings["node.id"]);
    },
  });
}

export const kafkaClient = (address, options) => new Kafka({ brokers: [address], logLevel: 0, ...options });

/** The plain listener tells clients to come back to `advertisedHost`. */
export async function startKafka(advertisedHost = "127.0.0.1") {
  const [plain, sasl, certified, controller] = await Array.fromAsync([1, 2, 3, 4], loopbackAddress);
  const { ca, server, client } = makeCertificates();
  const [username, password] = ["etl", randomBytes(12).toString("hex")];
  const kafka = {
    plain,
    sasl,
    certified,
    controller,
    cluster: "tributaryLocalCluster0",
    username,
    password,
    ca,
    client,
  };
  const loginModule = (name) => `org.apache.kafka.common.security.${name}LoginModule required`;
  const settings = {
    "node.id": 1,
    "process.roles": "broker,controller",
    listeners: `PLAIN://${plain},LOGIN://${sasl},CERTIFIED://${certified},CONTROLLER://${controller}`,
    "advertised.listeners": `PLAIN://${plain.replace("127.0.0.1", advertisedHost)},LOGIN://${sasl},CERTIFIED://${certified}`,
    "ssl.keystore.type": "PEM",
    "ssl.keystore.location": write(runFolder("kafka/server.pem"), server.key + server.cert),
    "ssl.truststore.type": "PEM",
    "ssl.truststore.location": write(runFolder("kafka/ca.pem"), ca),
    "listener.name.certified.ssl.client.auth": "required",
    "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
    "listener.name.login.plain.sasl.jaas.config": `${loginModule("plain.Plain")} user_${username}="${password}";`,
    "listener.name.login.scram-sha-256.sasl.jaas.config": `${loginModule("scram.Scram")};`,
    "listener.name.login.scram-sha-512.sasl.jaas.config": `${loginModule("scram.Scram")};`,
    // Only those who log in by SASL need ACLs.
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS;User:CN=client",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "broker.session.timeout.ms": 6000,
  };
  const users = [256, 512].map((bits) => `--add-scram=SCRAM-SHA-${bits}=[name=${username},password=${password}]`);
  await startNode("kafka", kafka, plain, settings, ...users);
  return kafka;
}

/** A second broker, for one test. Stop it with `stopServer(name)`. */
export async function startSecondBroker(name, kafka) {
  const address = await loopbackAddress();
  rmSync(runFolder(name), { recursive: true, force: true });
  const settings = { "node.id": 2, "process.roles": "broker", listeners: `PLAIN://${address}` };
  await startNode(name, kafka, kafka.plain, settings);
}
