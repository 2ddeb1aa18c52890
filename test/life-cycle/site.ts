// What all scenarios of a run share: clients, two databases, an index template, and a namespace for every few seeds.
import { mkdtempDisposableSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { runFolder } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { startPythonWriter } from "../stack/table-writers.ts";
import { OBJECT_STORES } from "../support/buckets.ts";
import { createDatabase, DATABASES } from "../support/database.ts";
import { hdfsAdmin } from "../support/hdfs.ts";
import { lakeConnection, uniqueName } from "../support/manifests.ts";
import { searchAdmin } from "../support/search.ts";
import { loadProduct } from "./product.ts";
import { PROPERTIES, SETTINGS } from "./target.ts";

const SERVERS = ["elasticsearch", "opensearch"];

/** Scenarios share one connection to each database, which takes one statement at a time. */
function oneAtATime(sql) {
  let last = Promise.resolve();
  return (...statement) => (last = last.catch(() => undefined).then(() => sql(...statement)));
}

/** Scenarios that share a namespace and a snapshot repository, both of which would grow slow over a long run. */
export function openWave({ name, search }, number) {
  const namespace = `${name}-w${number}`;
  const repositories = new Map();
  const register = (server) =>
    search[server].call("PUT", `/_snapshot/${namespace}?verify=false`, {
      type: "fs",
      settings: { location: namespace },
    });

  return {
    namespace,
    async repository(server) {
      if (!repositories.has(server)) repositories.set(server, register(server));
      await repositories.get(server);
      return namespace;
    },
    async close() {
      for (const server of SERVERS) {
        const own = ["state", "dead-letters"].map((kind) => `tributary-${kind}-${namespace}`);
        await search[server].call("DELETE", `/${own}?ignore_unavailable=true`);
        if (repositories.has(server)) await search[server].call("DELETE", `/_snapshot/${namespace}`);
        rmSync(runFolder(server, "snapshots", namespace), { recursive: true, force: true });
      }
    },
  };
}

export async function openSite(build) {
  await using cleanup = new AsyncDisposableStack();
  const [name, stack] = [uniqueName(), readStack()];
  const search = Object.fromEntries(SERVERS.map((server) => [server, searchAdmin(stack[server])]));
  for (const { call } of Object.values(search)) {
    await call("PUT", `/_index_template/plain-${name}`, {
      index_patterns: [`plain-${name}-*`, `plain-output-${name}-*`],
      template: { settings: SETTINGS, mappings: { properties: PROPERTIES } },
    });
    cleanup.defer(() => call("DELETE", `/_index_template/plain-${name}`));
  }
  const databases = {};
  for (const dialect of DATABASES) {
    const { server, sql } = cleanup.use(await createDatabase(dialect, name));
    databases[dialect] = { server, sql: oneAtATime(sql) };
  }
  const scratch = cleanup.use(mkdtempDisposableSync(`${tmpdir()}/tributary-`)).path;
  const runOnce = loadProduct(build, scratch);
  let writer;
  const python = () => (writer ??= startPythonWriter());
  cleanup.defer(() => writer?.[Symbol.asyncDispose]());

  const stores = { hdfs: { files: hdfsAdmin(stack.hdfs), connections: [lakeConnection(stack.hdfs.url)] } };
  for (const [type, { shared, admin, connection }] of Object.entries(OBJECT_STORES)) {
    const server = await shared();
    stores[type] = { files: await admin(server), connections: connection(server) };
  }

  const kept = cleanup.move();
  const site = { name, stack, search, databases, stores, scratch, python, runOnce };
  return { ...site, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}
