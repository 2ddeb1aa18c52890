// A plugin's options, with their variables filled in.
import { chunks } from "../../../core/collections.ts";
import { isUnresolved, TLS_ADVICE } from "../connections.ts";
import { type Conversion, type Entry, Settings } from "../conversion.ts";
import { problemIn } from "./fields.ts";
import type { Option, Plugin } from "./syntax.ts";

const VARIABLE = /\$\{([a-z_.][\w.]*)(?::((?:(?!\$\{)[^}])*))?\}/gi;
/** A variable in one of these becomes a blank or a Secret. Anywhere else it would change the documents. */
const ACCESS =
  /password|^(hosts?|port|url|user(name)?|address|queue|topics|api_key|cloud_(auth|id)|bootstrap_servers|cacert|bucket|region|endpoint|role_arn|(secret_)?access_key(_id)?|session_token)$|^(jdbc_(conn|user|driver)|sasl_|ssl_(?!enabled)|schema_registry|last_run)/;

const NEEDLESS =
  /^(id|enable_metric|ecs_compatibility|periodic_flush|jdbc_(driver_\w+|paging_\w+|page_size|fetch_size|validate_connection|validation_timeout|pool_timeout)|tracking_column_type|last_run_metadata_path|record_last_run|clean_run|sql_log_level|connection_retry_\w+|consumer_threads|client_id|\w+_ms|\w+_buffer_bytes|client_dns_lookup|resurrect_delay|validate_after_inactivity|max_poll_records|(max_partition_)?fetch_\w+|partition_assignment_strategy|enable_auto_commit|threads|workers|durable|ack|acks|retries|linger_ms|batch_size|compression_\w+|persistent|heartbeat|automatic_recovery|host|document_type|sniffing|timeout(_millis|_scope)?|tag_on_timeout|retry_\w+|http_compression|pool_max\w*|manage_template|template_(name|overwrite)|(lru_)?cache_size|sincedb_\w+|(stat|discover)_interval|close_older|max_open_files|file_(chunk|sort)_\w+|codec\.(auto_flush_interval|max_bytes))$/;
const ADVICE: [RegExp, string][] = [
  TLS_ADVICE,
  [/template|ilm|data_stream/, "Declare an EsIndex, and use target.indexRef."],
  [/^patterns_dir$/, "Copy the patterns into the step's definitions."],
];

/** A variable with neither a value nor a default stays as it is. */
export function withVariables(text: string, conversion: Conversion): string {
  return text.replace(VARIABLE, (whole, name: string, fallback?: string) => {
    return conversion.given.variables?.get(name) ?? fallback ?? whole;
  });
}

export function unknownVariable(text: string): string | undefined {
  const name = [...text.matchAll(VARIABLE)][0]?.[1];
  return name && `holds a variable that has no default. Pass --var ${name}=VALUE.`;
}

function filledIn(option: Option, conversion: Conversion): Option {
  if (typeof option === "number") return option;
  if (typeof option === "string") return withVariables(option, conversion);
  if (Array.isArray(option)) return option.map((item) => filledIn(item, conversion));
  return new Map([...option].map(([key, value]) => [withVariables(key, conversion), filledIn(value, conversion)]));
}

/** Every text within an option, a hash's keys included. */
function allTextsOf(option: Option): string[] {
  return typeof option === "object" ? [...option].flatMap(allTextsOf) : [String(option)];
}

export function textsOf(option: Option | undefined): string[] {
  return [option ?? []].flat().flatMap((item) => (typeof item === "object" ? [] : String(item)));
}

export const textOf = (option: Option | undefined): string | undefined => textsOf(option)[0];

export class Options extends Settings<Option> {
  /** The manifest's field that the plugin becomes, where that is not a step. */
  readonly #field?: string;

  constructor({ name: plugin, options, line }: Plugin, conversion: Conversion, field?: string) {
    const entries = options.map(([name, setting]): Entry<Option> => [
      name,
      { ...setting, value: filledIn(setting.value, conversion) },
    ]);
    super(entries, line, conversion);
    this.#field = field;
    for (const [name, setting] of entries) {
      if (ACCESS.test(name) || NEEDLESS.test(name) || (plugin === "fingerprint" && name === "key")) continue;
      const texts = allTextsOf(setting.value);
      // In dissect's mapping, `%{+name}` appends to a field.
      const problem = texts
        .map((text) => unknownVariable(text) ?? (name !== "mapping" && problemIn(text)))
        .find(Boolean);
      if (problem) conversion.warn(setting.line, name, problem, field);
    }
  }

  /** Whether the plugin uses the field names of the Elastic Common Schema, as Logstash 8 does by default. */
  get usesEcs(): boolean {
    return (this.text("ecs_compatibility") ?? this.conversion.given.ecsCompatibility) !== "disabled";
  }

  text(...names: string[]): string | undefined {
    return textOf(this.take(...names));
  }

  texts(name: string, fallback: string[] = []): string[] {
    return this.has(name) ? textsOf(this.take(name)) : fallback;
  }

  /** The name of a topic or a queue. One that is an unknown variable becomes a blank. */
  address(name: string, field: string, fallback?: string[]): string[] {
    const texts = this.texts(name, fallback);
    if (texts.length === 0 || texts.some(isUnresolved)) this.blank(name, "is a variable, or is not set.", field);
    return texts.map((text) => (isUnresolved(text) ? "fill-in" : text));
  }

  flag(name: string): boolean | undefined {
    return this.has(name) ? this.text(name) === "true" : undefined;
  }

  /** A hash can also be written as a list of keys and values. */
  pairs(name: string): [string, Option][] {
    const option = this.take(name);
    if (option instanceof Map) return [...option];
    return [...chunks(Array.isArray(option) ? option : [], 2)].map(([key, value = ""]) => [textOf(key) ?? "", value]);
  }

  textPairs(name: string): [string, string][] {
    return this.pairs(name).map(([key, value]) => [key, textOf(value) ?? ""]);
  }

  /** Takes options that are set to the one value which needs no conversion. */
  accept(defaults: Record<string, string>): void {
    for (const [name, usual] of Object.entries(defaults)) {
      if ((this.text(name) ?? usual) !== usual) this.warn(name, "is not carried over.");
    }
  }

  override warn(subject: string, text: string, field = this.#field): void {
    super.warn(subject, text, field);
  }

  override note(subject: string, text: string, field = this.#field): void {
    super.note(subject, text, field);
  }

  /** Called last, to report the options that nothing took. */
  finish(): void {
    this.reportRest(NEEDLESS, ADVICE, this.#field);
  }
}
