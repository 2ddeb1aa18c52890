import { type Command, InvalidArgumentError, Option } from "commander";
import { collect, lazily } from "../commands.ts";

function wholeNumber(text: string): number {
  if (!/^\d{1,3}$/.test(text)) throw new InvalidArgumentError("Write a whole number, such as 2.");
  return Number(text);
}

export function addInit(program: Command): void {
  program
    .command("init")
    .description("Print manifests for a database, files, an Iceberg or Delta table, or a Kafka topic. It only reads.")
    .requiredOption(
      "--from <source>",
      "a path, or a postgresql://, mysql://, mariadb://, webhdfs://, s3://, abfss:// or kafka:// URL",
    )
    .requiredOption("--to <url>", "Elasticsearch or OpenSearch, as https://user@host:9200")
    .option("--prefix <text>", "what the names of the resources and indices begin with", "")
    .option("--secrets <file>", "write the passwords and certificates to this file, as Secrets")
    .option("--from-ca <file>", "PEM certificates to trust for the source")
    .option("--to-ca <file>", "PEM certificates to trust for the search server")
    .option("--table <name>", "only this table or view, joined with its parents and children; repeatable", collect)
    .option("--key <columns>", "for one table, the columns that identify a row, between commas")
    .option(
      "--depth <number>",
      "how many foreign keys in a row to follow (default: all with --table, or none)",
      wholeNumber,
    )
    .addOption(new Option("--capture <how>", "default: Log where the database allows it").choices(["Log", "Poll"]))
    .addOption(
      new Option("--format <format>", "of text files, where they are not recognised").choices(["json", "csv", "text"]),
    )
    .option("--encoding <name>", "of text files that are not in UTF-8, such as windows-1252")
    .option("--delimiter <text>", "what separates the fields of a row")
    .option("--header", "the first row names the columns")
    .option("--no-header", "the first row is a record")
    .option(
      "--catalog <url>",
      "the REST catalog or thrift:// metastore of the Iceberg or Delta table that --table names",
    )
    .option("--registry <url>", "the schema registry of a Kafka topic")
    .action(lazily(() => import("./command.ts")));
}
