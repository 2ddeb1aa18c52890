// Kafka Connect with Debezium's connectors, for one test.
import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { cpSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { kafkaCommand } from "./kafka.ts";
import { javaHome, local, loopbackAddress, runFolder, startServer, stopServer, write } from "./processes.ts";

const JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter";
const AVRO_CONVERTER = "io.apicurio.registry.utils.converter.AvroConverter";

/** A connector's settings for writing Avro in Confluent's framing, with Apicurio's converter. */
export function avroSettings({ ownUrl }) {
  const registry = { url: ownUrl, "auto-register": true, "as-confluent": true, "use-id": "contentId" };
  const own = Object.entries({ ...registry, "headers.enabled": false });
  return Object.fromEntries(
    ["key", "value"].flatMap((part) => [
      [`${part}.converter`, AVRO_CONVERTER],
      ...own.map(([setting, value]) => [`${part}.converter.apicurio.registry.${setting}`, value]),
    ]),
  );
}

/** The converter has no service manifest, and without one Kafka Connect would have to scan every class. */
function addAvroConverter(name) {
  const [plugin, manifest] = [runFolder(name, "plugins/avro-converter"), runFolder(name, "manifest")];
  cpSync(local("avro-converter"), plugin, { recursive: true });
  write(`${manifest}/META-INF/services/org.apache.kafka.connect.storage.Converter`, AVRO_CONVERTER);
  execFileSync(`${javaHome}/bin/jar`, ["--create", `--file=${plugin}/manifest.jar`, "-C", manifest, "."]);
}

const DIALECTS = {
  postgres: (connector, server, database) => ({
    "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
    "database.user": "admin",
    "database.password": server.password,
    "database.dbname": database,
    "plugin.name": "pgoutput",
    "slot.name": connector.replaceAll("-", "_"),
    "publication.name": connector.replaceAll("-", "_"),
  }),
  mysql: (connector, server, database, folder) => ({
    "connector.class": "io.debezium.connector.mysql.MySqlConnector",
    "database.user": "etl",
    "database.password": server.password,
    "database.include.list": database,
    "database.server.id": randomInt(2, 2 ** 31),
    // The default locks every table of the server, which other tests share.
    "snapshot.locking.mode": "none",
    "include.schema.changes": false,
    "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
    "schema.history.internal.file.filename": `${folder}/${connector}.history`,
    "schema.history.internal.store.only.captured.databases.ddl": true,
    "schema.history.internal.skip.unparseable.ddl": true,
  }),
};

/**
 * `connectors` has the further settings of each, by its name, which also begins the names of its topics. A connector
 * reads PostgreSQL, unless its `dialect` is "mysql".
 */
export async function startDebezium(name, stack, database, connectors) {
  const properties = (file, settings) =>
    write(
      runFolder(name, `${file}.properties`),
      Object.entries(settings)
        .map((pair) => `${pair.join("=")}\n`)
        .join(""),
    );
  mkdirSync(runFolder(name, "plugins"), { recursive: true });
  const all = Object.values(connectors);
  for (const plugin of new Set(all.map(({ dialect }) => (dialect === "mysql" ? "debezium-mysql" : "debezium")))) {
    symlinkSync(local(plugin), runFolder(name, "plugins", plugin));
  }
  if (all.some((settings) => settings["value.converter"] === AVRO_CONVERTER)) addAvroConverter(name);
  const address = await loopbackAddress();
  const worker = properties("worker", {
    "bootstrap.servers": stack.kafka.plain,
    listeners: `http://${address}`,
    "plugin.path": runFolder(name, "plugins"),
    "plugin.discovery": "service_load",
    "key.converter": JSON_CONVERTER,
    "value.converter": JSON_CONVERTER,
    "offset.storage.file.filename": runFolder(name, "offsets"),
  });
  const files = Object.entries(connectors).map(([connector, { dialect = "postgres", ...settings }]) =>
    properties(connector, {
      name: connector,
      "database.hostname": stack[dialect].host,
      "database.port": stack[dialect].port,
      ...DIALECTS[dialect](connector, stack[dialect], database, runFolder(name)),
      "topic.prefix": connector,
      "topic.creation.default.partitions": 1,
      "topic.creation.default.replication.factor": 1,
      ...settings,
    }),
  );
  await startServer(name, kafkaCommand("org.apache.kafka.connect.cli.ConnectStandalone", worker, ...files), {
    ready: async () => (await (await fetch(`http://${address}/connectors`)).json()).length === files.length,
  });
  return {
    async [Symbol.asyncDispose]() {
      await stopServer(name);
      rmSync(runFolder(name), { recursive: true });
    },
  };
}
