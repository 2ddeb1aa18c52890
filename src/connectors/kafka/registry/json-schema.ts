// The data is JSON, which its writer has validated. The schema gives the fields' types and, where Kafka Connect's
// converter wrote it, the logical types that tell a decimal from text and a time from a number.
import { type Document, getOwn, isDocument, parseRecordJson, type Value } from "../../../core/json.ts";
import { MAX_NESTING } from "../../../core/limits.ts";
import { MAX_TYPED_FIELDS } from "../../../formats/bounded-columns.ts";
import { jsonValueOf } from "../../../formats/messages.ts";
import { connectColumns, type ConnectSchema, fieldsOf, forTimeFormat, typed } from "../connect-schema.ts";
import type { Compile } from "./compiled.ts";

const CONNECT_NAME = /^(org\.apache\.kafka\.connect|io\.debezium)\./;
/** A bare `number` is left out: it may hold ids that a double would round, so its values decide, as in plain JSON. */
const TYPES = new Map<Value | undefined, string>([
  ["boolean", "boolean"],
  ["integer", "int64"],
  ["string", "string"],
]);
const CONNECT_TYPES = new Map<Value | undefined, string>([
  ["int8", "int8"],
  ["int16", "int16"],
  ["int32", "int32"],
  ["float32", "float"],
  ["float64", "double"],
  ["bytes", "bytes"],
]);

const listOf = (value: Value | undefined): Value[] => (Array.isArray(value) ? value : value ? [value] : []);
const isNull = (schema: Value): boolean => isDocument(schema) && schema.type === "null";

function pointedTo(file: Value | undefined, pointer: string): Value | undefined {
  const steps = pointer.split("/").slice(1);
  return steps.reduce<Value | undefined>((parent, step) => {
    const name = step.replaceAll("~1", "/").replaceAll("~0", "~");
    return Array.isArray(parent) ? parent[Number(name)] : isDocument(parent) ? getOwn(parent, name) : undefined;
  }, file);
}

/** Whatever cannot be given one type, such as a choice between two, becomes `{}`, which is unknown. */
class Conversion {
  hasConnectTypes = false;
  readonly #files: Map<string, Value>;
  /** The schemas on the way to the current one, to notice one that refers to itself. */
  readonly #open = new Set<Document>();
  #room = 10 * MAX_TYPED_FIELDS;

  /** `files` has each referred schema under its name. */
  constructor(files: Map<string, Value>) {
    this.#files = files;
  }

  /** `file` is the one that holds `schema`. */
  convert(schema: Value | undefined, file: Value | undefined): ConnectSchema {
    if (!isDocument(schema) || this.#open.has(schema) || this.#open.size > MAX_NESTING || this.#room-- < 0) return {};
    this.#open.add(schema);
    const parts = [this.#own(schema, file), ...this.#combined(schema, file)];
    this.#open.delete(schema);

    const fields = parts.flatMap(fieldsOf);
    // A later part may only constrain a field that an earlier one declares.
    const byName = Map.groupBy(fields, ({ field }) => field);
    const merged = [...byName.values()].map((same) => Object.assign({}, ...same) as ConnectSchema);
    return Object.assign({}, ...parts, fields.length > 0 && { fields: merged }) as ConnectSchema;
  }

  #combined({ $ref, allOf, oneOf, anyOf }: Document, file: Value | undefined): ConnectSchema[] {
    const choices = listOf(oneOf ?? anyOf).filter((choice) => !isNull(choice));
    const parts = [...listOf(allOf), ...(choices.length === 1 ? choices : [])].map((part) => this.convert(part, file));
    if (typeof $ref !== "string") return parts;
    const [name = "", pointer = ""] = $ref.split("#");
    const referred = name === "" ? file : (this.#files.get(name) ?? this.#files.get(name.replace(/^\.\//, "")));
    // Any other fragment is an anchor, which is not followed.
    return /^(\/|$)/.test(pointer) ? [...parts, this.convert(pointedTo(referred, pointer), referred)] : parts;
  }

  #own(schema: Document, file: Value | undefined): ConnectSchema {
    const { title, format, properties, items, "connect.parameters": parameters } = schema;
    const own: ConnectSchema = {};
    const [only, other] = listOf(schema.type).filter((type) => type !== "null");
    const type =
      CONNECT_TYPES.get(schema.contentEncoding === "base64" ? "bytes" : schema["connect.type"]) ?? TYPES.get(only);
    if (other !== undefined) return own;
    if (type) own.type = type;
    if (type === "string" && (format === "date-time" || format === "date")) own.name = format;
    if (typeof title === "string" && CONNECT_NAME.test(title)) {
      own.name = title;
      this.hasConnectTypes = true;
    }
    if (isDocument(parameters)) own.parameters = parameters;
    if (isDocument(items)) own.items = this.convert(items, file);
    if (isDocument(properties)) {
      own.fields = Object.entries(properties).map(([field, each]) => ({ ...this.convert(each, file), field }));
    }
    return own;
  }
}

export const compile: Compile = (text, references, timeFormat) => {
  const parse = (file: string): Value => forTimeFormat(parseRecordJson(file), timeFormat);
  const conversion = new Conversion(new Map(references.map((file) => [file.name, parse(file.text)])));
  const parsed = parse(text);
  const schema = conversion.convert(parsed, parsed);
  const [columns, isVerbatim] = [connectColumns(schema), !conversion.hasConnectTypes];
  return {
    decode: (data) => ({ value: typed(jsonValueOf(data), isVerbatim ? undefined : schema), schema }),
    columnsOf: () => columns,
    hasArrays: references.length > 0 || text.includes('"array"'),
    isVerbatim,
  };
};
