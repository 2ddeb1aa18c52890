#!/usr/bin/env -S node --max-semi-space-size=8 --initial-heap-size=88 --heap-growing-percent=50 --noallocation-site-pretenuring
// Left to itself, V8 grows its young generation to 128 MB under a steady load, and its old one to four times what lives.
// Each full collection marks all the code too, so an old generation that is still small is not worth one.
// With pretenuring, some loads of CSV spend as long collecting garbage as working.
// Linux before 5.1 reads only 127 characters of the first line.
import { Command, Option } from "commander";
import { createRequire } from "node:module";
import { messageOf } from "../core/fault.ts";
import { collect, installation, lazily, milliseconds } from "./commands.ts";
import { addInit } from "./init/definition.ts";
import { addOperations, inCluster, SYNC } from "./operations/commands.ts";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

// A reader such as `head` has seen enough.
process.stdout.on("error", () => process.exit());

const program = new Command("tributary").description("Keeps Elasticsearch in step with your data.").version(version);

function withManifests(name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .requiredOption(
      "-f, --filename <path>",
      "a file or folder of manifests, or - for standard input; repeatable",
      collect,
    );
}

/** For the commands that read what a resource refers to. */
function comparing(name: string, description: string): Command {
  return inCluster(program, name, description)
    .argument("[sync]", `a ${SYNC} in the cluster; leave it out to read only the manifests`)
    .option("-f, --filename <path>", "a file or folder of manifests, or - for standard input; repeatable", collect)
    .option("--via <connection=address>", "where this machine reaches a Connection's server; repeatable", collect)
    .addOption(installation());
}

withManifests("run", "Run manifests with no cluster. Exits 0 only if every resource is Ready.")
  .option("-n, --namespace <name>", "the namespace of objects that name none", "default")
  .addOption(installation())
  .option("--once", "stop when caught up, rather than follow a schedule", false)
  .option("--address <ip>", "where HTTP and Fluentd sources listen", "127.0.0.1")
  .addOption(new Option("-o, --output <format>", "print the resources with their status").choices(["json"]))
  .option(
    "--give-up-after <duration>",
    "how long to wait out a fault (default: 10s at the start, then 5m)",
    milliseconds,
  )
  .action(lazily(() => import("./run.ts")));

comparing("preview", "Print what a sync would make of a sample, or of its source's first records. Writes nothing.")
  .option("--input <file>", "a sample to read in place of the source")
  .option("--limit <count>", "how many records to read (default: 10, or all of a sample)")
  .option("--steps", "show each record after each transform", false)
  .option("--name <sync>", "which sync, if the manifests hold several")
  .option("--metadata", "also print each document's index, id and routing", false)
  .action(lazily(() => import("./preview.ts")));

withManifests("validate", "Check manifests. Needs no server.").action(lazily(() => import("./validate.ts")));

comparing("diff", "Print what applying each EsIndex would do, and whether it migrates. Writes nothing.")
  .option("--exit-code", "exit 2 if anything would change", false)
  .action(lazily(() => import("./diff.ts")));

comparing("verify", "Compare each sync's index with its source, without writing. Exits 1 if they differ.")
  .option("--name <sync>", "only this sync of the manifests")
  .option("--ignore-foreign", "overlook documents that the sync did not write", false)
  .action(lazily(() => import("./verify.ts")));

comparing("explain", "Print how each table under a JdbcSync's query is followed, and what would help. Writes nothing.")
  .option("--name <sync>", "only this sync of the manifests")
  .addOption(new Option("-o, --output <format>", "print the tables as status has them").choices(["json"]))
  .option("--exit-code", "exit 2 unless every table is followed by key", false)
  .action(lazily(() => import("./explain.ts")));

addOperations(program);
addInit(program);

program
  .command("import")
  .description("Print manifests for a Logstash, Kafka Connect or ES-Hadoop job. Exits 2 if any of it needs attention.")
  .requiredOption("-f, --filename <file>", "the job's configuration; repeatable", collect)
  .option("--var <NAME=VALUE>", "the value of a ${NAME} in the configuration; repeatable", collect)
  .option("--brokers <addresses>", "Kafka's brokers, between commas")
  .option("--key <columns>", "the columns that identify a row, where the configuration does not tell")
  .addOption(
    new Option("--ecs-compatibility <mode>", "Logstash's pipeline.ecs_compatibility")
      .choices(["disabled", "v1", "v8"])
      .default("v8"),
  )
  .option("--name <name>", "what to call the resources (default: the file's name)")
  .addOption(
    new Option("--direction <direction>", "for ES-Hadoop, where the file does not tell").choices(["load", "export"]),
  )
  .action(lazily(() => import("./import.ts")));

program
  .command("operator", { hidden: true })
  .requiredOption("--address <ip>")
  .requiredOption("--pod-name <name>")
  .requiredOption("--lease-namespace <namespace>")
  .requiredOption("--lease-name <name>")
  .requiredOption("--image <image>")
  .requiredOption("--image-pull-policy <policy>")
  .option("--image-pull-secret <name>", "", collect, [])
  .option("--namespace <name>", "", collect, [])
  .requiredOption("--resync <duration>", "", milliseconds)
  .addOption(installation())
  .action(lazily(() => import("./operator.ts")));

program
  .command("worker", { hidden: true })
  .requiredOption("--folder <path>")
  .requiredOption("--address <ip>")
  .action(lazily(() => import("./worker.ts")));

await program.parseAsync().catch((error: unknown) => {
  console.error(`tributary: ${messageOf(error)}`);
  process.exitCode = 1;
});
