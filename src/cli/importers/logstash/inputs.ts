// Logstash's input plugins, each as the source of a sync.
import { addKafkaConnection, isUnresolved, loginOf, secretOf, UNKNOWN_HOST } from "../connections.ts";
import { epochMilliseconds, not, quoted } from "../templates.ts";
import { tagWhere } from "./common.ts";
import { nameOf } from "./fields.ts";
import { jdbcSource } from "./jdbc.ts";
import type { Step } from "./known-fields.ts";
import type { Options } from "./options.ts";
import { globOfPrefix, s3Connection } from "./s3.ts";
import type { Steps } from "./steps.ts";

export interface Input {
  kind: string;
  /** A stream can write to its outputs alone, but no other kind can. */
  needsTarget?: boolean;
  /** A record is one text in `message`, a JSON object, or a row. */
  content: "text" | "json" | "row";
  /** Gives the time that stands in for Logstash's time of reading. */
  stamp?: string;
  /** Adds the steps that give a record the fields which the input and its codec did. */
  begin?(steps: Steps): void;
  /** The sync's `source`, and any other fields of its spec. `id` is the output's document_id. */
  fields(id: string | undefined, steps: Step[]): object;
}

/** Says whether the filters or the outputs mention a field. */
export type Mentions = (reference: string) => boolean;

function contentOf(options: Options, usual: string): "text" | "json" {
  const codec = options.text("codec") ?? usual;
  if (!/^(json|json_lines|plain|line)$/.test(codec)) {
    options.warn("codec", "is neither json nor plain, and is taken for json.");
  }
  if (!/^utf-?8$/i.test(options.text("codec.charset") ?? "utf8")) options.warn("codec.charset", "is not UTF-8.");
  return codec === "plain" || codec === "line" ? "text" : "json";
}

export function kafkaConnection(options: Options): string {
  const hasAuthority = options.has("ssl_truststore_location");
  options.ignore(/^ssl_truststore_/);
  return addKafkaConnection(options, {
    brokers: options.texts("bootstrap_servers", ["localhost:9092"]).join(),
    protocol: options.text("security_protocol"),
    mechanism: options.text("sasl_mechanism"),
    jaas: options.text("sasl_jaas_config", "jaas_path"),
    hasAuthority,
  });
}

function kafka(options: Options, mentions: Mentions): Input[] {
  const [topicPattern, content] = [options.text("topics_pattern"), contentOf(options, "plain")];
  const source = {
    connection: kafkaConnection(options),
    topics: topicPattern ? undefined : options.address("topics", "topics", ["logstash"]),
    topicPattern,
    group: options.text("group_id") ?? "logstash",
    startFrom: options.text("auto_offset_reset") ?? "latest",
    valueFormat: content,
  };
  options.ignore(/^(topics|isolation_level)$/);
  const strings = "org.apache.kafka.common.serialization.StringDeserializer";
  options.accept({ key_deserializer_class: strings, value_deserializer_class: strings });
  const decoration = options.text("decorate_events") ?? "none";
  function begin(steps: Steps): void {
    if (!mentions("[@metadata][kafka]")) return;
    if (/^(none|false)$/.test(decoration)) {
      options.warn(
        "decorate_events",
        "is off, but the pipeline reads the metadata that Logstash's input adds with it.",
      );
    }
    const time = epochMilliseconds("meta.timestamp");
    const headers = decoration === "extended" ? ', "headers": meta.headers' : "";
    const place = `"topic": meta.topic, "partition": meta.partition, "offset": meta.offset, "key": meta.?key.orValue(null)`;
    const metadata = `{${place}, "consumer_group": ${quoted(source.group)}, "timestamp": ${time}${headers}}`;
    steps.add({ set: { "@metadata.kafka": metadata } });
  }
  return [
    { kind: "StreamIngest", content, stamp: "meta.timestamp", begin, fields: () => ({ source: { kafka: source } }) },
  ];
}

export function rabbitmqConnection(options: Options): string {
  const [host = "localhost", ...others] = options.texts("host");
  if (others.length > 0) {
    options.note("host", "lists several, and only the first is used. Put a Service or a balancer there.", "url");
  }
  const [port, vhost = "/"] = [options.text("port"), options.text("vhost")];
  const address = `${host}${port && !host.includes(":") ? `:${port}` : ""}${vhost === "/" ? "" : `/${encodeURIComponent(vhost)}`}`;
  const isKnown = ![host, port].some(isUnresolved);
  if (!isKnown) options.blank("the broker's address", "is a variable.", "url");
  const url = `${options.flag("ssl") ? "amqps" : "amqp"}://${isKnown ? address : UNKNOWN_HOST}`;
  options.take("password");
  return options.connect("queue", (name) => ({ amqp: { url, ...loginOf(options, name, options.text("user")) } }));
}

function rabbitmq(options: Options, mentions: Mentions): Input[] {
  const content = contentOf(options, "json");
  const amqp = {
    connection: rabbitmqConnection(options),
    queue: options.address("queue", "queue")[0] ?? "fill-in",
    prefetch: Number(options.text("prefetch_count")) || undefined,
    valueFormat: content,
  };
  const declaring = /^(exchange\w*|key|auto_delete|exclusive|passive|arguments|subscription_\w+|metadata_enabled)$/;
  if (options.has("exchange")) {
    options.note("exchange", "is not bound to the queue by the sync. Keep the queue and its binding in the broker.");
  }
  options.ignore(declaring);
  if (
    ["headers", "properties"].some((part) => mentions(`[@metadata][rabbitmq_${part}]`)) ||
    mentions("[@metadata][input]")
  ) {
    options.warn("the pipeline", "reads metadata that Logstash's input adds. Use `meta` in its expression.");
  }
  return [{ kind: "StreamIngest", content, fields: () => ({ source: { amqp } }) }];
}

const listening = (http: object): Input[] => [
  { kind: "StreamIngest", content: "json", stamp: "meta.timestamp", fields: () => ({ source: { http } }) },
];

function http(options: Options, mentions: Mentions): Input[] {
  if (contentOf(options, "json") === "text") options.warn("codec", "is plain, but only JSON is taken.");
  if (["[headers]", "[http]", "[url]", "[@metadata][input]"].some(mentions)) {
    options.warn("the pipeline", "may read the request's headers, which the sync does not keep.");
  }
  const given = Number(options.text("port") ?? 8080);
  const port = given >= 1024 && given !== 8080 ? given : undefined;
  if (!port) options.note("port", "cannot be used by a worker, so senders must use 8081.");
  options.take("user");
  if (options.take("password") === undefined) return listening({ port, allowAnonymous: true });
  return listening({
    port,
    connection: options.connect("senders", (name) => ({ listener: { token: secretOf(name) } })),
  });
}

/** Stands in for an input that has no equivalent, so that the rest of the pipeline is still converted. */
export const standIn = (): Input[] => listening({ allowAnonymous: true });

function formatOf(options: Options): { format: object; content: "text" | "json" } {
  const charset = options.text("codec.charset");
  const encoding = charset?.toLowerCase().replace(/^cp(?=\d)/, "windows-");
  const codec = options.text("codec") ?? "plain";
  if (!/^(plain|line|multiline)$/.test(codec)) {
    if (!codec.startsWith("json")) {
      options.warn("codec", "is neither json, plain nor multiline, and is taken for json.");
    }
    return { format: { jsonLines: { encoding } }, content: "json" };
  }
  const multiline = codec === "multiline" && {
    pattern: options.text("codec.pattern"),
    negate: options.flag("codec.negate"),
    what: options.text("codec.what") === "next" ? "Next" : "Previous",
    maxLines: Number(options.text("codec.max_lines") ?? 500),
  };
  return { format: { text: { encoding, multiline: multiline || undefined } }, content: "text" };
}

const IS_MULTILINE = 'doc.message.contains("\\n")';
const multilineTags = (options: Options): string[] =>
  options.text("codec") === "multiline" ? options.texts("codec.multiline_tag", ["multiline"]).filter(Boolean) : [];

/** What `file` and `s3` share. `addOrigin` adds the steps that say which file a record came from. */
function filesInput(
  options: Options,
  { format, content }: ReturnType<typeof formatOf>,
  { schedule, ...place }: { connection: string; path: string; schedule?: { cron: string } },
  addOrigin: (steps: Steps) => void,
): Input {
  const tags = multilineTags(options);
  return {
    kind: "HdfsToEsSync",
    needsTarget: true,
    content,
    stamp: "meta.modified",
    begin(steps) {
      tagWhere(IS_MULTILINE, tags, steps);
      addOrigin(steps);
    },
    // A rotated log's lines stay in the index.
    fields: () => ({ source: { ...place, format, onFileReplaced: "Keep" }, schedule }),
  };
}

function localFile(options: Options, mentions: Mentions, glob: string | undefined): Input {
  const codec = formatOf(options);
  const [, folder = ".", path = "/fill-in"] = /^([^*?{[]*)(\/.*)$/s.exec(glob?.replaceAll("\\", "/") ?? "") ?? [];
  const connection = options.connect("folder", { folder: { path: folder || "/" } });
  if (!glob) {
    options.blank("the file", "is not named. Standard input cannot be read again, so name a file here.", "path");
  }
  options.note(
    "this input",
    "becomes a folder Connection, which only tributary run can use. An event with no time gets its file's.",
  );
  if (mentions("[host]") && codec.content === "text") {
    options.warn("the pipeline", "reads host, which is the name of Logstash's machine.");
  }
  const pathField = options.usesEcs ? "[log][file][path]" : "path";
  const schedule = glob ? { cron: "* * * * *" } : undefined;
  return filesInput(options, codec, { connection, path, schedule }, (steps) => {
    if (glob) steps.add({ set: { [nameOf(pathField)]: `${quoted(folder)} + meta.path` } }, not(steps.has(pathField)));
  });
}

function file(options: Options, mentions: Mentions): Input[] {
  if (options.text("start_position") !== "beginning" && options.text("mode") !== "read") {
    options.note("start_position", "is the end, but the sync also reads the lines that are there when it starts.");
  }
  options.ignore(/^(mode|file_completed_\w+|exit_after_read)$/);
  return options.texts("path").map((path) => localFile(options, mentions, path));
}

function s3(options: Options, mentions: Mentions): Input[] {
  const codec = formatOf(options);
  const [connection, path] = [s3Connection(options), globOfPrefix(options.text("prefix") ?? "")];
  const minutes = Math.min(30, Math.max(1, Math.round(Number(options.text("interval")) / 60) || 1));
  const schedule = options.flag("watch_for_new_files") === false ? undefined : { cron: `*/${minutes} * * * *` };
  options.accept({ delete: "false", include_object_properties: "false" });
  options.note(
    "this input",
    "reads every object that is there when the sync starts, and skips names that begin with _ or a dot.",
  );
  return [
    filesInput(options, codec, { connection, path, schedule }, (steps) => {
      if (mentions("[@metadata][s3]")) steps.add({ set: { "@metadata.s3.key": "meta.path.substring(1)" } });
    }),
  ];
}

function jdbc(options: Options): Input[] {
  const isLowered = options.flag("lowercase_column_names") ?? true;
  return [
    {
      kind: "JdbcSync",
      needsTarget: true,
      content: "row",
      begin: (steps) => steps.add({ lowercaseNames: {} }, String(isLowered)),
      fields: (id, steps) => ({ source: jdbcSource(options, id, steps) }),
    },
  ];
}

/** Each gives one sync, except for `file`, which gives one for each path. */
export const INPUTS = new Map<string, (options: Options, mentions: Mentions) => Input[]>([
  ...Object.entries({ kafka, rabbitmq, http, file, s3, jdbc }),
  ["stdin", (options, mentions) => [localFile(options, mentions, undefined)]],
]);
