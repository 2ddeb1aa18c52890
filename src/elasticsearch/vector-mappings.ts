// Maps the fields that `embed` steps fill before the first vector reaches an index, and checks those that are declared.
import { type EmbeddedField, vectorFieldOf } from "../api/embed.ts";
import { Fault } from "../core/fault.ts";
import { type Document, isDocument } from "../core/json.ts";
import type { Change } from "../engine/ports.ts";
import { Field } from "../transforms/field.ts";
import type { SearchClient } from "./client.ts";
import { putWriteIndexMapping, templatedMapping } from "./dynamic-templates.ts";
import { isRefusal } from "./errors.ts";
import { ancestorsOf, EMBEDDED_MARK, fieldsByName, mappedSize, type Mappings, typeOf } from "./mapped-fields.ts";
import { describeWriteIndex, WriteIndex } from "./write-index.ts";

/** Dated indices come and go for as long as a stream runs. */
const MOST_INDICES = 1000;
const VECTOR_TYPES = ["dense_vector", "knn_vector"];

/** Elasticsearch's, then OpenSearch's. Its default engine needs native libraries, and Lucene's does not. */
const vectorMappings = (size: number): Mappings[] => [
  { type: "dense_vector", dims: size, index: true, similarity: "cosine" },
  { type: "knn_vector", dimension: size, method: { name: "hnsw", engine: "lucene", space_type: "cosinesimil" } },
];

export const RESIZING =
  "An index cannot change it in place. Set target.mode to Replace, which fills a new index while the old one serves, or embed into a new field.";

const NO_KNN =
  "it was created without index.knn. Add `index.knn: true` and `index.knn.derived_source.enabled: false` to its EsIndex's settings, which migrates it, or to its template. A data stream must then roll over";

function sizeIn(document: Document, { name, hasPassages, meta }: EmbeddedField): number | undefined {
  if (!isDocument(new Field(meta).get(document))) return undefined;
  const vector = new Field(hasPassages ? `${name}.0.vector` : name).get(document);
  return Array.isArray(vector) ? vector.length : undefined;
}

/** A record with no text has nulls in both fields, which `dynamic: strict` refuses unless they are mapped. */
function refusesNulls(mappings: Mappings, { name, meta }: EmbeddedField): boolean {
  const mapped = fieldsByName(mappings);
  return [name, meta].some((each) => {
    const enclosing = [mappings, ...ancestorsOf(each).map((ancestor) => mapped.get(ancestor)?.definition)];
    const { dynamic } = enclosing.findLast((object) => object?.dynamic !== undefined) ?? {};
    return !mapped.has(each) && String(dynamic).startsWith("strict");
  });
}

export class VectorMappings {
  readonly #client: SearchClient;
  readonly #fields: EmbeddedField[];
  /** A model's vectors all have one size, so the first tells it. */
  readonly #sizes = new Map<EmbeddedField, number>();
  readonly #checks = new Map<string, Promise<void>>();

  constructor(client: SearchClient, fields: EmbeddedField[]) {
    this.#client = client;
    this.#fields = fields;
  }

  /** Call it with every change, before `ensure`. */
  note({ source }: Change): void {
    if (this.#sizes.size === this.#fields.length || !source?.includes('"digest":')) return;
    const document = JSON.parse(source.toString()) as Document;
    for (const field of this.#fields) {
      const size = sizeIn(document, field);
      if (size) this.#sizes.set(field, size);
    }
  }

  /** Call it once the index exists. `generation` must change when the name comes to stand for another index. */
  async ensure(name: string, generation: string): Promise<void> {
    for (const field of this.#fields) {
      const size = this.#sizes.get(field);
      if (this.#checks.size >= MOST_INDICES) this.#checks.clear();
      const key = JSON.stringify([name, generation, field.name, size]);
      const check = this.#checks.get(key) ?? this.#map(name, field, size);
      this.#checks.set(key, check);
      await check.catch((error: unknown) => {
        this.#checks.delete(key);
        throw error;
      });
    }
  }

  async #map(name: string, field: EmbeddedField, seenSize: number | undefined): Promise<void> {
    const { mappings = {} } = await describeWriteIndex(this.#client, name);
    const size = seenSize ?? (refusesNulls(mappings, field) ? await field.askSize?.() : undefined);
    if (size === undefined) return;
    const [mapped, vector] = [fieldsByName(mappings), vectorFieldOf(field)];
    // The user may keep vectors for another reader, and not have them indexed.
    const isStoredOnly = [...ancestorsOf(vector), vector].some(
      (each) => mapped.get(each)?.definition.enabled === false,
    );
    const list = field.hasPassages ? mapped.get(field.name) : undefined;
    if (list && list.type !== "nested" && !isStoredOnly) {
      throw this.#misfit(name, field, `"${field.name}" is mapped as ${list.type}, but passages must be nested`);
    }
    const template = templatedMapping(mappings, vector, "double");
    const templated = isDocument(template) && VECTOR_TYPES.includes(typeOf(template)) ? template : undefined;
    const given = mapped.get(vector)?.definition ?? templated;
    if (given && !isStoredOnly) this.#check(name, field, given, size);

    const put = (vectorMapping: Mappings): Promise<void> | undefined => {
      const marked = (mapping: Mappings): Mappings => ({ ...mapping, meta: EMBEDDED_MARK });
      const own: [string, Mappings][] = field.hasPassages ? [[`${field.name}.text`, { type: "text" }]] : [];
      const wanted: [string, Mappings][] = [
        ...(isStoredOnly ? [] : [...own, [vector, vectorMapping] as [string, Mappings]]),
        [`${field.meta}.model`, { type: "keyword" }],
        [`${field.meta}.digest`, { type: "keyword", index: false, doc_values: false }],
      ];
      const missing = wanted
        .filter(([each]) => !mapped.has(each))
        .map(([each, mapping]): [string, Mappings] => [each, marked(mapping)]);
      if (missing.length === 0) return undefined;
      // `updateWith` repeats the type of each object that is mapped, so a new list is passed off as one.
      const nested = field.hasPassages && !list && !isStoredOnly ? { [field.name]: { type: "nested" } } : {};
      const index = new WriteIndex({ mappings: { properties: { ...(mappings.properties as Mappings), ...nested } } });
      return putWriteIndexMapping(this.#client, name, index.updateWith(missing));
    };
    for (const choice of given ? [given] : vectorMappings(size)) {
      try {
        return await put(choice);
      } catch (error) {
        if (!isRefusal(error, 400)) throw error;
        if (/No handler for type|\[(dense|knn)_vector\] declared on field/.test(error.detail)) continue;
        throw this.#misfit(
          name,
          field,
          error.detail.includes("index.knn") ? NO_KNN : `it refuses a mapping for "${vector}" (${error.detail})`,
          "",
        );
      }
    }
    throw this.#misfit(name, field, "the server has no type for vectors", " Install OpenSearch's k-NN plugin.");
  }

  #check(name: string, field: EmbeddedField, mapping: Mappings, size: number): void {
    const [vector, type, declared] = [vectorFieldOf(field), typeOf(mapping), mappedSize(mapping)];
    if (!VECTOR_TYPES.includes(type)) {
      if (mapping.index === false) return;
      throw this.#misfit(name, field, `"${vector}" is mapped as ${type}, which no nearest-neighbour search can use`);
    }
    const element = mapping.element_type ?? mapping.data_type;
    if (element === "byte" || element === "bit" || element === "binary") {
      throw this.#misfit(name, field, `"${vector}" holds vectors of the type ${element}, but the model gives floats`);
    }
    if (declared === undefined || declared === size) return;
    const problem = `${this.#client.subjectOf(name)} has vectors of ${declared} numbers in "${vector}", but ${field.models.join(" or ")} gives ${size}.`;
    const remedy = `If the mapping declares that size, correct it. ${RESIZING} If the server had the wrong model loaded, change ${field.step}.revision.`;
    throw new Fault("spec", "VectorSizeMismatch", `${problem} ${remedy}`);
  }

  #misfit(
    name: string,
    { step }: EmbeddedField,
    problem: string,
    remedy = " Embed into another field, or use a new index.",
  ): Fault {
    return new Fault(
      "spec",
      "VectorFieldUnusable",
      `${this.#client.subjectOf(name)} cannot take the vectors of ${step}: ${problem}.${remedy}`,
    );
  }
}
