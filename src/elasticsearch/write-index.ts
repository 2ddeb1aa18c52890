// The index that takes the writes to a name, and the mappings that its undeclared fields should get.
import { isDeepStrictEqual } from "node:util";
import { isDocument } from "../core/json.ts";
import { type SearchClient, unlessMissing } from "./client.ts";
import {
  addNumberTemplates,
  type DetectedType,
  hasNumberTemplates,
  STRICT_LONG,
  templatedMapping,
} from "./dynamic-templates.ts";
import type { FieldKind, FieldKinds } from "./field-kinds.ts";
import { ancestorsOf, fieldsByName, type Mappings } from "./mapped-fields.ts";
import type { FlatSettings } from "./settings.ts";
import { passesPipeline } from "./settings.ts";

interface Described {
  aliases?: Record<string, { is_write_index?: boolean }>;
  mappings?: Mappings;
  settings?: FlatSettings;
}

const TEXT = { type: "text", fields: { keyword: { type: "keyword", ignore_above: 256 } } };
/** A column can hold NaN or infinity, which `_source` keeps as text and no field can index. */
const DOUBLE = { type: "double", ignore_malformed: true };
const DATE = { type: "date", ignore_malformed: true };
const GUESSED_DOUBLE = { type: "double", meta: { tributary: "guessed" } };

/** A second mapping is for a server that lacks the first one's type. */
const MAPPINGS: Partial<Record<FieldKind, [DetectedType, ...Mappings[]]>> = {
  boolean: ["boolean", { type: "boolean" }],
  integer: ["long", { type: "long" }],
  unsigned: ["long", { type: "unsigned_long" }, STRICT_LONG],
  number: ["double", DOUBLE],
  text: ["string", TEXT],
  binary: ["string", TEXT],
  date: ["date", DATE],
  ip: ["string", { type: "ip", ignore_malformed: true }],
  geoPoint: ["object", { type: "geo_point", ignore_malformed: true }],
  whole: ["long", GUESSED_DOUBLE],
  id: ["long", STRICT_LONG],
  vector: ["double", { type: "dense_vector" }, { type: "double" }],
};

const isOn = (value: unknown): boolean => value === true || value === "true";

const GUESSES = [
  TEXT,
  DOUBLE,
  GUESSED_DOUBLE,
  STRICT_LONG,
  ...["long", "float", "double", "boolean"].map((type) => ({ type })),
];

/** Whether a field's mapping is one that we or the server would give it unasked. */
export const isGuess = (field: Mappings): boolean => GUESSES.some((guess) => isDeepStrictEqual(guess, field));

export class WriteIndex {
  /** An ingest pipeline may change any field, so what we send says nothing of what is indexed. */
  readonly hasPipeline: boolean;
  /** Whether we created it, and so decide what a number in JSON is mapped as. */
  readonly guessesNumbers: boolean;
  /** The fields that are `double` only because we guessed so from whole numbers. */
  readonly guessed: string[];
  readonly #root: Mappings;
  readonly #fields: ReturnType<typeof fieldsByName>;

  constructor({ mappings = {}, settings = {} }: Described) {
    this.#root = mappings;
    this.#fields = fieldsByName(mappings);
    this.hasPipeline = passesPipeline({}, [{ settings }]);
    this.guessesNumbers = hasNumberTemplates(mappings);
    this.guessed = [...this.#fields]
      .filter(([, { definition }]) => isDocument(definition.meta) && definition.meta.tributary === "guessed")
      .map(([name]) => name);
  }

  /** The mappings to try for a field, best first. None if it has one, or if the user has left it to the server. */
  choicesFor(name: string, kinds: FieldKinds): Mappings[] {
    const kind = kinds.get(name) ?? "other";
    const [detected, ...choices] = MAPPINGS[kind] ?? [];
    if (!detected || !this.#isOpenFor(name, kinds)) return [];
    const { date_detection, dynamic_date_formats, numeric_detection } = this.#root;
    if (detected === "date" && !isOn(date_detection ?? true)) return [];
    if (detected === "string" && (dynamic_date_formats !== undefined || isOn(numeric_detection))) return [];
    const templated = templatedMapping(this.#root, name, detected);
    if (templated === "unknown") return [];
    return templated ? [templated] : choices;
  }

  /** A body for the update mapping API. */
  updateWith(fields: [name: string, mapping: Mappings][]): Mappings {
    const objects = new Map<string, Mappings>();
    const top = Object.create(null) as Mappings;
    for (const [name, mapping] of fields) {
      let [properties, prefix] = [top, ""];
      // The server expands the dots of the other objects by itself, or keeps them under `subobjects: false`.
      for (const ancestor of ancestorsOf(name).filter((each) => this.#fields.has(each))) {
        const children = objects.get(ancestor) ?? (Object.create(null) as Mappings);
        objects.set(ancestor, children);
        properties[ancestor.slice(prefix.length)] = { type: this.#fields.get(ancestor)?.type, properties: children };
        [properties, prefix] = [children, `${ancestor}.`];
      }
      properties[name.slice(prefix.length)] = mapping;
    }
    return { properties: top };
  }

  /** Whether the server would add this field to the mapping on meeting it. */
  #isOpenFor(name: string, kinds: FieldKinds): boolean {
    const computed = [this.#root.runtime, this.#root.derived].filter(isDocument);
    if (this.#fields.has(name) || computed.some((fields) => Object.hasOwn(fields, name))) return false;
    let { dynamic = true } = this.#root;
    for (const ancestor of ancestorsOf(name)) {
      const field = this.#fields.get(ancestor);
      const isPlainObject = field
        ? ["object", "nested"].includes(field.type) && isOn(field.definition.enabled ?? true)
        : (kinds.get(ancestor) ?? "object") === "object" && !templatedMapping(this.#root, ancestor, "object");
      if (!isPlainObject) return false;
      dynamic = field?.definition.dynamic ?? dynamic;
    }
    return isOn(dynamic) && isOn(this.#root.enabled ?? true);
  }
}

/** `name` is an index, an alias or a data stream, whose newest index takes the writes. */
export async function describeWriteIndex(client: SearchClient, name: string): Promise<Described> {
  const found = await unlessMissing(client.api.indices.get({ index: name, flat_settings: true }));
  const createdAt = ({ settings }: Described): number => Number(settings?.["index.creation_date"]);
  const indices = (Object.values(found ?? {}) as Described[]).sort(
    (first, second) => createdAt(second) - createdAt(first),
  );
  return indices.find(({ aliases }) => aliases?.[name]?.is_write_index) ?? indices[0] ?? {};
}

export async function openWriteIndex(client: SearchClient, name: string): Promise<WriteIndex> {
  const described = await describeWriteIndex(client, name);
  const isChanged = await addNumberTemplates(client, name, described.mappings ?? {});
  return new WriteIndex(isChanged ? await describeWriteIndex(client, name) : described);
}
