// Apicurio Registry, which also serves Confluent's API, for one test file. It keeps its schemas in memory.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { globSync } from "node:fs";
import { promisify } from "node:util";
import { freePort, JAVA_COMPILER, local, startServer, stopServer } from "./processes.ts";

/** `url` is that of Confluent's API, and `ownUrl` that of Apicurio's. */
export async function startSchemaRegistry() {
  const [name, port] = [`schema-registry-${randomBytes(4).toString("hex")}`, await freePort()];
  const [url, ownUrl] = ["ccompat/v6", "registry/v2"].map((api) => `http://127.0.0.1:${port}/apis/${api}`);
  const java = ["java", "-Xmx300m", "-XX:+UseSerialGC", JAVA_COMPILER];
  const listening = ["-Dquarkus.http.host=127.0.0.1", `-Dquarkus.http.port=${port}`];
  await startServer(name, [...java, ...listening, "-jar", ...globSync(local("schema-registry/*-runner.jar"))], {
    ready: async () => (await fetch(`${url}/subjects`)).ok,
  });
  return { url, ownUrl, [Symbol.asyncDispose]: () => stopServer(name) };
}

/**
 * Gives each message's bytes. `folder` holds the schemas' files. A message has `schema`, which is the full name of a
 * Protobuf message or the file of a JSON Schema; `value`, as JSON text; `subject`; and the serializer's `settings`.
 */
export async function serialize({ url }, folder, messages) {
  const script = `${import.meta.dirname}/python/serialize.py`;
  const running = promisify(execFile)(local("serializers/bin/python"), ["-B", script], { cwd: folder });
  running.child.stdin.end(JSON.stringify({ url, messages }));
  return JSON.parse((await running).stdout).map((base64) => Buffer.from(base64, "base64"));
}
