// `tributary init`: looks at a source, and prints manifests that load it. It writes nothing to any server.
import { open } from "node:fs/promises";
import { isBlamedOn } from "../../core/fault.ts";
import { checkResource } from "../../kinds/registry.ts";
import type { AnyResource } from "../manifests.ts";
import { printedManifests } from "../print-manifests.ts";
import { isUrl, parseAddress } from "./address.ts";
import { Draft } from "./draft.ts";
import { type InitOptions, SOURCE_PASSWORD } from "./options.ts";

const SCHEMES = "postgresql, mysql, mariadb, webhdfs, swebhdfs, s3, abfss or kafka";
const OWNER_ONLY = 0o600;

/** The options that only some kinds of source take. */
const OWN_OPTIONS: Record<string, (keyof InitOptions)[]> = {
  "a database": ["table", "key", "depth", "capture"],
  files: ["format", "encoding", "delimiter", "header", "catalog", "table", "key"],
  "a Kafka topic": ["registry"],
};

function refuseOthersOptions(options: InitOptions, source: string): void {
  for (const [other, names] of Object.entries(OWN_OPTIONS)) {
    const given = names.find((name) => options[name] !== undefined && !OWN_OPTIONS[source]?.includes(name));
    if (given) throw new Error(`--${given} is for ${other}, and --from names ${source}.`);
  }
}

async function addSearch(draft: Draft, { to, toCa }: InitOptions): Promise<void> {
  const address = parseAddress(to, "--to", ["TRIBUTARY_TO_PASSWORD"]);
  if (!/^https?$/.test(address.scheme) || address.parameters.size > 0) {
    throw new Error("--to takes an http:// or https:// URL with no parameters.");
  }
  const urls = address.hosts.map((host) => `${address.scheme}://${host}${address.path.replace(/\/+$/, "")}`);
  const apiKey = address.user ? undefined : process.env.TRIBUTARY_TO_API_KEY;
  draft.addConnection("search", "elasticsearch", {
    ...(urls.length > 1 ? { urls } : { url: urls[0] }),
    ...draft.login("search", address),
    apiKey: apiKey ? draft.secret("search", "apiKey", apiKey) : undefined,
    tls: await draft.tls("search", toCa),
  });
}

async function addSource(draft: Draft, options: InitOptions, signal: AbortSignal): Promise<void> {
  if (!isUrl(options.from)) {
    refuseOthersOptions(options, "files");
    return (await import("./files.ts")).initFromFolder(draft, options, signal);
  }
  if (/^(s3a?|(abfs|wasb)s?):/i.test(options.from)) {
    refuseOthersOptions(options, "files");
    return (await import("./buckets.ts")).initFromBucket(draft, options, signal);
  }
  const clientVariable = /^(jdbc:)?postgres/i.test(options.from)
    ? ["PGPASSWORD"]
    : /^(jdbc:)?m/i.test(options.from)
      ? ["MYSQL_PWD"]
      : [];
  const address = parseAddress(options.from, "--from", [SOURCE_PASSWORD, ...clientVariable]);
  if (/^(postgres(ql)?|mysql|mariadb)$/.test(address.scheme)) {
    refuseOthersOptions(options, "a database");
    return (await import("./database.ts")).initFromDatabase(draft, address, options, signal);
  }
  if (/^(s?web)?hdfs$/.test(address.scheme)) {
    refuseOthersOptions(options, "files");
    return (await import("./files.ts")).initFromHdfs(draft, address, options, signal);
  }
  if (address.scheme !== "kafka") {
    throw new Error(`--from takes a local path, or a URL of ${SCHEMES}, and not of ${address.scheme}.`);
  }
  refuseOthersOptions(options, "a Kafka topic");
  return (await import("./kafka.ts")).initFromKafka(draft, address, options, signal);
}

async function check({ resources }: Draft): Promise<void> {
  for (const resource of resources) {
    await checkResource(JSON.parse(JSON.stringify(resource)) as AnyResource).catch((error: unknown) => {
      if (!isBlamedOn("spec", error)) throw error;
      throw new Error(`${resource.kind}/${resource.metadata.name} would be invalid. ${error.message}`, {
        cause: error,
      });
    });
  }
}

async function writeSecrets({ secrets }: Draft, path: string): Promise<void> {
  const manifests = [...secrets].map(([name, stringData]) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name },
    stringData,
  }));
  await using file = await open(path, "w", OWNER_ONLY);
  // A file that was there keeps its mode.
  if ((await file.stat()).isFile()) await file.chmod(OWNER_ONLY);
  await file.writeFile(printedManifests(manifests));
}

function adviceOnSecrets({ secrets }: Draft, path: string | undefined): string[] {
  const keys = [...secrets].flatMap(([name, values]) =>
    Object.entries(values).map(([key, value]) => ({
      text: `"${key}" in the Secret ${name}`,
      isKnown: value !== undefined,
    })),
  );
  if (path !== undefined) {
    return keys
      .filter(({ isKnown }) => !isKnown)
      .map(({ text }) => `No value was given for ${text}. Add it under stringData in ${path}.`);
  }
  if (keys.length === 0) return [];
  const needed = keys.map(({ text }) => text).join(", ");
  return [`The manifests refer to ${needed}. Create those, or have them written to a file with --secrets FILE.`];
}

export default async function init(options: InitOptions, signal: AbortSignal): Promise<number> {
  const draft = new Draft(options.prefix);
  await addSearch(draft, options);
  await addSource(draft, options, signal);
  await check(draft);
  if (options.secrets !== undefined) await writeSecrets(draft, options.secrets);
  process.stdout.write(printedManifests(draft.resources, draft.comments));
  for (const note of [...draft.notes, ...adviceOnSecrets(draft, options.secrets)]) console.error(note);
  return 0;
}
