// Runs `tributary init`, and then what it printed.
import { readFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { parseAllDocuments } from "yaml";
import { write } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { cli } from "./cli.ts";
import { createDatabase } from "./database.ts";
import { inProcess } from "./in-process.ts";
import { uniqueName } from "./manifests.ts";
import { scratchFolder } from "./scratch.ts";
import { searchAdmin } from "./search.ts";

const objectsIn = (text) => parseAllDocuments(text, { version: "1.1" }).map((document) => document.toJS());

/** The resources and indices that it makes begin with `prefix`. */
export function openInit() {
  const [name, folder, server] = [uniqueName(), scratchFolder(), readStack().elasticsearch];
  const [prefix, search, secrets] = [`${name}-`, searchAdmin(server), `${folder}/secrets.yaml`];
  onTestFinished(() => search.deleteIndices(name));
  const to = server.url.replace("//", `//${server.username}:${server.password}@`);
  const target = [
    "--to",
    to,
    "--to-ca",
    write(`${folder}/ca.pem`, server.ca),
    "--prefix",
    prefix,
    "--secrets",
    secrets,
  ];
  const attempt = (from, ...options) => cli(["init", "--from", from, ...target, ...options]);

  async function init(...given) {
    const { exitCode, stdout, stderr } = await attempt(...given);
    expect(exitCode, stderr).toBe(0);
    expect(stdout + stderr).not.toContain(server.password);
    const resources = objectsIn(stdout);
    const manifests = [...resources, ...objectsIn(readFileSync(secrets, "utf8"))];
    const specOf = (isWanted) => (subject) =>
      resources.find(({ kind, metadata }) => isWanted(kind) && metadata.name === prefix + subject)?.spec;
    return {
      stdout,
      stderr,
      resources,
      manifests,
      files: ["-f", write(`${folder}/init.yaml`, stdout), "-f", secrets],
      syncOf: specOf((kind) => !["Connection", "EsIndex"].includes(kind)),
      mappingsOf: (subject) => specOf((kind) => kind === "EsIndex")(subject).mappings.properties,
      async run() {
        const result = await inProcess(["run", "--once"], manifests);
        expect(result.exitCode, result.stderr).toBe(0);
      },
    };
  }
  return { name, prefix, folder, secrets, search, init, attempt, documents: (index) => search.byId(prefix + index) };
}

export async function openInitDatabase(dialect, schema, user = "etl") {
  const opened = openInit();
  const { server, sql, ...database } = await createDatabase(dialect, opened.name);
  onTestFinished(database[Symbol.asyncDispose]);
  await sql(schema);
  return {
    ...opened,
    sql,
    server,
    url: `${dialect}://${user}:${server.password}@${server.host}:${server.port}/${opened.name}`,
  };
}
