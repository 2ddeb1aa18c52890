// Kafka Connect's files: a sink, and perhaps its worker's settings and a Debezium source.
import { isUnresolved } from "../connections.ts";
import { type Conversion, type Entry, Settings } from "../conversion.ts";
import { addLogSyncs, schemeOf } from "./debezium.ts";
import { readSettings, withWorker } from "./settings.ts";
import { addStream } from "./sink.ts";

/** A variable in one of these becomes a blank or a Secret, or is no variable. */
const ACCESS =
  /password|bootstrap\.servers|jaas|registry\.url|user\.info|truststore|^(connection|database)\.|\.topic\.format$/;

const classOf = (entries: Entry[]): string | undefined =>
  entries.find(([name]) => name === "connector.class")?.[1].value;
const isSink = (entries: Entry[]): boolean => /(Elastic|Open)searchSink/i.test(classOf(entries) ?? "");

function settingsOf(entries: Entry[], worker: Entry[], conversion: Conversion): Settings {
  const filled = withWorker(entries, worker).map(([name, { value, line }]): Entry => {
    const known = value.replace(
      /\$\{([^{}]*)\}/g,
      (whole, inside: string) => conversion.given.variables?.get(inside.split(":").at(-1) ?? "") ?? whole,
    );
    if (isUnresolved(known) && !ACCESS.test(name)) {
      conversion.warn(line, name, "holds a variable. Pass --var NAME=VALUE, with the last part of its name.");
    }
    return [name, { value: known, line }];
  });
  const settings = new Settings(filled, entries[0]?.[1].line ?? 1, conversion);
  settings.take("connector.class");
  return settings;
}

export function importKafkaConnect(texts: string | string[], conversion: Conversion): void {
  const files = readSettings([texts].flat());
  const worker = files.filter((entries) => classOf(entries) === undefined).flat();
  const [sinks, [source, ...others]] = [
    files.filter(isSink),
    files.filter((entries) => classOf(entries) !== undefined && !isSink(entries)),
  ];
  if (sinks.length === 0) throw new Error("it has no Elasticsearch sink connector. Pass the sink's file with -f too.");
  const scheme = source && schemeOf(classOf(source) ?? "");
  if (source && (!scheme || others.length > 0)) {
    throw new Error("beside sinks, only one Debezium source for PostgreSQL, MySQL or MariaDB can be imported.");
  }
  for (const entries of sinks) {
    const sink = settingsOf(entries, worker, conversion);
    if (source && scheme) addLogSyncs(settingsOf(source, [], conversion), sink, scheme);
    else addStream(sink);
  }
}
