// What a connector's transforms have made of a record so far, and the settings of one of them.
import { listIn, type Settings } from "../conversion.ts";
import { allOf, hasField, hasValue, not, stepName, type TemplatePart } from "../templates.ts";

export interface Chain {
  steps: object[];
  /** Gives the key. It is a list of the document's fields after ValueToKey. */
  key: string | string[];
  /** The field that ExtractField$Key took. */
  keyField?: string;
  /** For each topic that is read, the name that it has now. Undefined for a pattern of topics. */
  topics?: Map<string, TemplatePart[]>;
  /** Whether the sink takes ids from keys, and whether it then deletes a document for a null value. */
  sink: { isKeyed: boolean; deletes: boolean };
  /** Set where the records will be rows of a query, with no envelope to read. */
  isOfRows?: boolean;
  /** Set if the source is to unwrap Debezium's events and apply their deletes. */
  hasEnvelope?: boolean;
  /** Set if a step drops delete events, which must then leave their documents alone. */
  ignoresDeletes?: boolean;
  /** The field that a plain text value was put in. */
  textField?: string;
  /** Whether values are plain text. */
  isText?: boolean;
  isSchemaless?: boolean;
}

/** Whether ValueToKey has replaced the message's own key. */
export const hasKeyFromValue = ({ key }: Chain): boolean => Array.isArray(key) || key.startsWith("doc.");

/** One transform's own settings. */
export class Transform {
  readonly chain: Chain;
  readonly #settings: Settings;
  readonly #prefix: string;
  /** From its predicate. */
  when = "true";

  constructor(settings: Settings, alias: string, chain: Chain) {
    this.chain = chain;
    this.#settings = settings;
    this.#prefix = `transforms.${alias}.`;
  }

  get(...names: string[]): string | undefined {
    return this.#settings.take(...names.map((name) => this.#prefix + name));
  }

  list(...names: string[]): string[] {
    return listIn(this.get(...names) ?? "");
  }

  /** A list such as `a:b,c:d`. */
  pairs(name: string): [string, string][] {
    return this.list(name).map((pair) => pair.split(/\s*:\s*/, 2) as [string, string]);
  }

  warn(name: string, text: string): void {
    this.#settings.warn(this.#prefix + name, text, "transforms");
  }

  note(name: string, text: string): void {
    this.#settings.note(this.#prefix + name, text, "source");
  }

  add(step: object, condition = "true"): void {
    const when = allOf(this.when, condition);
    this.chain.steps.push(when === "true" ? step : { ...step, when });
  }

  /** Changes a field's value, unless it is null. In a value with no schema, Connect gives a missing field null. */
  change(field: string, expression: string): void {
    if (this.chain.isSchemaless) this.set(field, "null", not(hasField([field])));
    this.set(field, expression, hasValue([field]));
  }

  set(field: string, expression: string, condition?: string): void {
    this.add({ set: { [stepName([field])]: expression } }, condition);
  }
}
