// Logstash's output plugins, each as a target or as an entry of `outputs`.
import { posix } from "node:path";
import { unescape } from "node:querystring";
import { addSearchConnection, isUnresolved, loginOf, secretOf, UNKNOWN_HOST, userName } from "../connections.ts";
import { listIn, UNKNOWN_ACTION } from "../conversion.ts";
import { indexTarget, textExpression } from "../templates.ts";
import { interpolated } from "./fields.ts";
import { kafkaConnection, rabbitmqConnection } from "./inputs.ts";
import type { Options } from "./options.ts";
import { s3Connection } from "./s3.ts";

export interface IndexOutput {
  connection: string;
  index?: string;
  indexExpression?: string;
  allowedIndices?: string[];
  idExpression?: string;
  routingExpression?: string;
  pipeline?: string;
  action?: string;
}

const NO_FORMAT = "has a format. The sync writes JSON lines or delimited text.";
const ACTIONS: Record<string, string | undefined> = { create: "Create", update: "Upsert" };

/** Logstash would write every record that lacks the field to the one id `%{field}`. Here each is a dead letter. */
const strictText = (template: string | undefined): string | undefined =>
  template && textExpression(interpolated(template, true));
const text = (template: string | undefined): string | undefined => template && textExpression(interpolated(template));

export function searchConnection(options: Options): string {
  const isUnverified =
    options.flag("ssl_certificate_verification") === false || options.text("ssl_verification_mode") === "none";
  const hosts = options
    .texts(options.has("host") ? "host" : "hosts", options.has("cloud_id") ? [] : ["127.0.0.1"])
    .flatMap((host) => host.split(/\s+/));
  const isSecure = options.text("ssl_enabled", "ssl") === "true";
  const needsAuthority = isUnverified && (isSecure || hosts.some((host) => host.startsWith("https:")));
  if (needsAuthority) {
    options.note(
      "the server's certificate",
      "is always checked. Put the certificate that signed it in the Secret.",
      "tls",
    );
  }
  const hasAuthority =
    needsAuthority || options.has("cacert", "ssl_certificate_authorities", "truststore", "ssl_truststore_path");
  options.ignore(
    /^(password|cacert|cloud_id|ssl_certificate_authorities|(ssl_)?truststore\w*|ssl_verification_mode|api_key)$/,
  );
  return addSearchConnection(options, {
    hosts,
    isSecure,
    username: options.text("user") ?? options.text("cloud_auth")?.replace(/(?<!\$\{\w+):.*/s, ""),
    pathPrefix: options.text("path"),
    hasAuthority,
    hasApiKey: options.has("api_key"),
  });
}

export function indexOutput(options: Options): IndexOutput {
  const connection = searchConnection(options);
  const [action = "index", isUpsert] = [options.text("action"), options.flag("doc_as_upsert")];
  if (!["index", "create"].includes(action) && !(action === "update" && isUpsert)) {
    options.warn("action", UNKNOWN_ACTION);
  }
  if (!options.has("index")) {
    options.warn("index", "is not set, and its default differs among Logstash's versions. Check target.");
  }
  if (options.text("pipeline")?.includes("%{")) {
    options.warn("pipeline", "is taken from a field, but must be one name.");
  }
  if (options.text("ilm_enabled") === "true" || options.has("ilm_rollover_alias")) {
    options.warn("ilm_enabled", "made Logstash write to a rollover alias. Name that alias as target.index.");
  }
  options.accept({ data_stream: "false" });
  return {
    connection,
    ...indexTarget(interpolated(options.text("index") ?? "logstash-%{+YYYY.MM.dd}")),
    idExpression: strictText(options.text("document_id")),
    routingExpression: strictText(options.text("routing")),
    pipeline: options.text("pipeline"),
    action: ACTIONS[action],
  };
}

/** What the output's codec makes of an event. */
function bodyOf(options: Options, usual: string): string {
  const [codec = usual, format] = [options.text("codec"), text(options.text("codec.format"))];
  options.ignore(/^codec\.(metadata|charset)$/);
  if (/^(json|json_lines|rubydebug)$/.test(codec)) return "doc";
  if (format) return format;
  options.warn("codec", "is not json and has no format. The whole document is sent as JSON.");
  return "doc";
}

function fixed(options: Options, name: string): string | undefined {
  const value = options.text(name);
  if (value?.includes("%{")) {
    options.warn(name, "is taken from a field, but must be fixed. Use one output with `when` for each value.");
  }
  return value?.replace(/%\{[^{}]*\}/g, "fill-in");
}

function stdout(options: Options): object {
  options.ignore(/^codec/);
  return { console: { bodyExpression: text(options.text("codec.format")) ?? "doc" } };
}

function kafka(options: Options): object {
  const [connection, body] = [kafkaConnection(options), bodyOf(options, "plain")];
  const [topic, keyExpression] = [fixed(options, "topic_id"), text(options.text("message_key"))];
  return { kafka: { connection, topic, keyExpression, bodyExpression: body === "doc" ? undefined : body } };
}

function rabbitmq(options: Options): object {
  options.ignore(/^exchange_type$/);
  const [connection, exchange, routingKey = "logstash"] = [
    rabbitmqConnection(options),
    fixed(options, "exchange"),
    fixed(options, "key"),
  ];
  const place = exchange ? { exchange, routingKey } : { queue: routingKey };
  return { amqp: { connection, ...place, bodyExpression: bodyOf(options, "json") } };
}

function http(options: Options): object {
  const given = fixed(options, "url");
  const url = isUnresolved(given) ? null : URL.parse(given ?? "");
  if (!url) options.blank("url", "is a variable.", "url");
  // A chat service's webhook has its secret in the URL.
  const isSecret = url && (url.search !== "" || /[^/]{16}/.test(url.pathname));
  if (isSecret) options.note("url", "may hold a secret. Put all that follows the host in the Secret.", "secretPath");
  options.take("password");
  const connection = options.connect("webhook", (name) => ({
    http: {
      url: url ? url.origin + (isSecret ? "" : url.pathname) : `http://${UNKNOWN_HOST}`,
      secretPath: isSecret ? secretOf(name, "path") : undefined,
      ...loginOf(options, name, options.text("user") ?? unescape(url?.username ?? "")),
    },
  }));
  const [format = "json", method = "post"] = [options.text("format"), options.text("http_method")];
  if (!/^json(_batch)?$/.test(format)) options.warn("format", "is not JSON, which is all that a webhook sends.");
  options.accept({ content_type: "application/json" });
  const mapping = options
    .textPairs("mapping")
    .map(([name, value]) => `${JSON.stringify(name)}: ${text(value) || '""'}`);
  const bodyExpression = mapping.length > 0 ? `{${mapping.join(", ")}}` : "doc";
  const recordsPerRequest = format === "json_batch" ? 125 : undefined;
  return {
    includeLoads: true,
    webhook: { connection, method: method.toUpperCase(), recordsPerRequest, bodyExpression },
  };
}

function email(options: Options): object {
  const [host = "localhost", port = "25"] = [options.text("address"), options.text("port")];
  if ([host, port].some(isUnresolved)) options.blank("the mail server's address", "is a variable.", "host");
  options.ignore(/^(password|authentication|via|domain|debug)$/);
  const connection = options.connect("mail", (name) => ({
    smtp: {
      host: isUnresolved(host) ? UNKNOWN_HOST : host,
      port: Number(port) || undefined,
      security: options.flag("use_tls") ? undefined : "None",
      from: fixed(options, "from") ?? "logstash.alert@example.com",
      ...loginOf(options, name, options.text("username")),
    },
  }));
  options.note(
    "the email output",
    "sent a mail for each event. The sync sends one for each batch, and none for its first load.",
  );
  const [to, subject] = [listIn(fixed(options, "to") ?? ""), fixed(options, "subject") || "Events"];
  return { mail: { connection, to, subject, bodyExpression: text(options.text("body")) || undefined } };
}

function webhdfs(options: Options): object {
  const hosts = [
    ["host", "port"],
    ["standby_host", "standby_port"],
  ].filter(([host = ""]) => options.has(host));
  const namenodes = hosts.map(
    ([host = "", port = ""]) => `http://${options.text(host) ?? ""}:${options.text(port) ?? 50070}`,
  );
  const isKnown = !namenodes.some(isUnresolved);
  if (!isKnown) options.blank("HDFS's address", "is a variable.", "namenodes");
  const user = userName(options, options.text("user"), "user");
  const connection = options.connect("lake", {
    hdfs: { namenodes: isKnown ? namenodes : [`http://${UNKNOWN_HOST}:9870`], user },
  });
  if (bodyOf(options, "line") !== "doc") options.warn("codec", NO_FORMAT);
  options.note("path", "names a file. The sync writes files with names of its own into the folder above it.");
  options.ignore(/^(flush_size|idle_flush_time|single_file_per_thread)$/);
  const path = posix.dirname(`${options.text("path")?.split("%{")[0] ?? ""}_`);
  return { hdfs: { connection, path, compression: options.text("compression") } };
}

function s3(options: Options): object {
  const connection = s3Connection(options);
  if (bodyOf(options, "line") !== "doc") options.warn("codec", NO_FORMAT);
  const prefix = options.text("prefix") ?? "";
  if (prefix.includes("%{")) {
    options.note("prefix", "varies. The sync writes into the folder above the part that does.");
  }
  options.ignore(/^(restore|tags|upload_\w+|validate_credentials_on_root_bucket|rotation_strategy)$/);
  options.accept({ canned_acl: "private", storage_class: "STANDARD", server_side_encryption: "false" });
  const [bytes, minutes] = [Number(options.text("size_file")) || 5 * 2 ** 20, Number(options.text("time_file")) || 15];
  return {
    hdfs: {
      connection,
      path: posix.resolve("/", prefix.includes("%{") ? posix.dirname(`${prefix.split("%{")[0] ?? ""}_`) : prefix),
      compression: options.text("encoding"),
      rollSize: `${Math.ceil(bytes / 1024)}Ki`,
      rollInterval: `${Math.ceil(minutes * 60)}s`,
    },
  };
}

/** Each gives an entry of `outputs`, without its name. */
export const OUTPUTS = new Map<string, (options: Options) => object>(
  Object.entries({ stdout, kafka, rabbitmq, http, email, webhdfs, s3 }),
);
