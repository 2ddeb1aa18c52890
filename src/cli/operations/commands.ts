// The commands that work on the syncs of a cluster.
import { type Command, InvalidArgumentError, Option } from "commander";
import { collect, installation, lazily, milliseconds } from "../commands.ts";

export const SYNC = "NAME or KIND/NAME";

function count(text: string): number {
  if (!/^[1-9]\d{0,3}$/.test(text)) throw new InvalidArgumentError("Write a number from 1 to 9999.");
  return Number(text);
}

const json = (): Option => new Option("-o, --output <format>", "print JSON").choices(["json"]);

export function inCluster(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .option("-n, --namespace <name>", "the namespace (default: the context's, or `default` for manifests)")
    .option("--context <name>", "the kubeconfig's context (default: its current one)")
    .option("--kubeconfig <file>", "the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)");
}

function overview(parent: Command, name: string, description: string): Command {
  return inCluster(parent, name, description)
    .argument("[sync]", `only this ${SYNC}`)
    .option("-A, --all-namespaces", "look in every namespace", false)
    .addOption(json());
}

function change(parent: Command, name: string, description: string): Command {
  return inCluster(parent, name, description)
    .argument("<sync>", SYNC)
    .option("--no-wait", "do not wait for the result")
    .addOption(new Option("--timeout <duration>", "how long to wait").argParser(milliseconds).default(300_000, "5m"));
}

function request(parent: Command, name: string, description: string): Command {
  return change(parent, name, description)
    .option("--dry-run", "say what it would do, and change nothing", false)
    .action(lazily(() => import("./request.ts")));
}

const yes = (): Option => new Option("-y, --yes", "do not ask").default(false);

function selecting(command: Command): Command {
  return command
    .argument("[ids...]", "only these dead letters")
    .option("--reason <reason>", "only dead letters with this reason");
}

function addDeadLetters(deadLetters: Command): void {
  const withFiles = (command: Command): Command =>
    command
      .option("-f, --filename <path>", "take the sync and its Connection from manifests; repeatable", collect)
      .addOption(installation());

  withFiles(overview(deadLetters, "list", "Count the dead letters by reason.")).action(
    lazily(() => import("./list-dead-letters.ts")),
  );
  selecting(withFiles(inCluster(deadLetters, "show", "Print the newest dead letters.")).argument("<sync>", SYNC))
    .option("--limit <count>", "the most to print of each reason", count, 5)
    .option("--search-url <url>", "where this machine reaches Elasticsearch (default: the Connection's URL)")
    .addOption(json())
    .action(lazily(() => import("./show-dead-letters.ts")));
  selecting(request(deadLetters, "replay", "Pass dead letters through today's transforms."));
  selecting(request(deadLetters, "purge", "Delete dead letters.")).addOption(yes());
}

export function addOperations(program: Command): void {
  overview(program, "status", "Print each sync's state, rate and lag, and the cause of any trouble.")
    .option("-w, --watch", "go on printing changes", false)
    .action(lazily(() => import("./status.ts")));

  const suspending = lazily(() => import("./suspend.ts"));
  change(program, "suspend", "Stop a sync's pods, and keep its position.").action(suspending);
  change(program, "resume", "Start a suspended sync again.").action(suspending);

  request(program, "trigger", "Run, sweep or poll now.");
  request(program, "reset", "Read the source again: from its start, or from a time or a cursor value.")
    .option("--to-time <time>", "such as 2026-01-31T00:00:00Z, 2026-01-31 or now")
    .addOption(
      new Option("--to-cursor <value>", "an offset, or a cursor column's or an API's value").conflicts("toTime"),
    )
    .option("--only <name>", "a topic, TOPIC/PARTITION or table, as in status.cursors; repeatable", collect)
    .addOption(yes());

  addDeadLetters(program.command("dead-letters").description("List, show, replay or purge rejected records."));
}
