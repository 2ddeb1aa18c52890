// A lookup in an index. Each key is a search of its own within one request, so that the server decides what matches it.
import type { ReadSecret } from "../api/connection.ts";
import type { LookupSpec } from "../api/lookup.ts";
import { at, sum } from "../core/collections.ts";
import { invalidSpec } from "../core/fault.ts";
import { type Document, isDocument } from "../core/json.ts";
import type { Column, ColumnType } from "../core/records.ts";
import { isReservedIndex, OUTSIDE_RESERVED } from "../core/reserved.ts";
import type { Timeouts } from "../core/servers.ts";
import { matchesToRead, type MatchSource, MAX_REPLY_BYTES, TOO_LARGE, unlessTooMany } from "../engine/matches.ts";
import { type Columns, lookUp, unionOf } from "../transforms/column-tree.ts";
import { FieldSet } from "../transforms/field-set.ts";
import { Field } from "../transforms/field.ts";
import { keyNames, type LookupKey, type Matches, orderOf } from "../transforms/lookup.ts";
import { EXACT_NUMBERS, SearchClient } from "./client.ts";
import { assertWhole, type Hit, INFERENCE_FIELDS, type ShardReport, withVectors } from "./documents.ts";
import type { SearchEndpoint } from "./endpoint.ts";
import { itemRefusal, type ServerError } from "./errors.ts";
import { assertLoaded } from "./lean-load.ts";
import { ancestorsOf, fieldsByName, type Mappings, typeOf } from "./mapped-fields.ts";
import { assertAllowed } from "./tenancy.ts";

/** How long the indices' mappings and owners are taken to stay as they are. */
const DESCRIPTION_MS = 60_000;
/** How often it asks whether an index is still getting its first documents. */
const LOAD_CHECK_MS = 1000;
/** Nothing tells how large a document is before the first reply. */
const FIRST_KEYS = 16;
const UNMATCHABLE = /^(object|nested|binary|completion|search_as_you_type)$|(point|shape|vector)$/;

const COLUMN_TYPES: Record<string, ColumnType> = {
  ...Object.fromEntries(["long", "integer", "short", "byte"].map((type) => [type, "integer"])),
  ...Object.fromEntries(["double", "float", "half_float", "scaled_float"].map((type) => [type, "number"])),
  ...Object.fromEntries(["keyword", "text", "wildcard", "constant_keyword"].map((type) => [type, "text"])),
  unsigned_long: "unsigned",
  boolean: "boolean",
  date: "date",
  date_nanos: "date",
  binary: "binary",
  ip: "ip",
  geo_point: "geoPoint",
};

/** Undefined for an object that may hold fields which its mapping lacks. */
function columnsIn({ properties, dynamic }: Mappings): Columns | undefined {
  if (!isDocument(properties) || String(dynamic) === "false") return undefined;
  return Object.entries(properties as Record<string, Mappings>).map(([name, field]): Column => {
    // A date in a format of its own would not fit a plain date field.
    const type = field.properties ? columnsIn(field) : field.format ? undefined : COLUMN_TYPES[typeOf(field)];
    return type ? { name, type } : { name };
  });
}

interface Reply extends ShardReport {
  status: number;
  error?: ServerError;
  hits: { hits: Partial<Hit>[] };
}

interface Access {
  identity: string;
  readSecret: ReadSecret;
  timeouts: Timeouts;
}

export class IndexLookup implements MatchSource {
  columns: MatchSource["columns"];
  readonly #spec: LookupSpec;
  readonly #path: string;
  readonly #index: string;
  readonly #identity: string;
  readonly #client: SearchClient;
  readonly #fields?: FieldSet;
  /** The indices that this sync was found to be allowed to read. */
  #allowed = new Set<string | undefined>();
  #describedAt = 0;
  #seenLoadedAt = 0;
  #keysAtOnce = FIRST_KEYS;

  private constructor(spec: LookupSpec, path: string, client: SearchClient, identity: string) {
    [this.#spec, this.#path, this.#client, this.#identity] = [spec, path, client, identity];
    this.#index = spec.index ?? "";
    // The server's own filter of `_source` would respell numbers.
    this.#fields = spec.fields && new FieldSet(spec.fields.map((name) => new Field(name)));
  }

  static async open(spec: LookupSpec, path: string, endpoint: SearchEndpoint, access: Access): Promise<IndexLookup> {
    using onFailure = new DisposableStack();
    const client = onFailure.use(new SearchClient(endpoint, access.readSecret, access.timeouts));
    const lookup = new IndexLookup(spec, path, client, access.identity);
    await lookup.#describe();
    onFailure.move();
    return lookup;
  }

  async find(keys: LookupKey[]): Promise<Matches[]> {
    if (Date.now() - this.#describedAt > DESCRIPTION_MS) await this.#describe();
    if (Date.now() - this.#seenLoadedAt > LOAD_CHECK_MS) {
      await assertLoaded(this.#client, this.#index, this.#identity);
      this.#seenLoadedAt = Date.now();
    }
    const found: Matches[] = [];
    for (let total = 0; found.length < keys.length && total < MAX_REPLY_BYTES;) {
      const replies = await this.#search(keys.slice(found.length, found.length + this.#keysAtOnce));
      // A pattern or an alias may have come to stand for another index.
      if (replies.some(({ hits }) => hits.hits.some(({ _index }) => !this.#allowed.has(_index)))) {
        await this.#describe();
      }
      const sizes = replies.map(({ hits }) => JSON.stringify(hits.hits).length);
      found.push(
        ...replies.map((reply, place) => (at(sizes, place) > MAX_REPLY_BYTES ? TOO_LARGE : this.#matchesOf(reply))),
      );
      const bytes = sum(sizes, (size) => size);
      const fitting = Math.floor((replies.length * MAX_REPLY_BYTES) / 2 / bytes);
      this.#keysAtOnce = Math.max(1, Math.min(fitting, 8 * this.#keysAtOnce, this.#spec.batchSize));
      total += bytes;
    }
    return found;
  }

  forget(): void {
    this.#describedAt = 0;
  }

  /** A missing index, or a key that it cannot match, must stop the sync: every record would seem to miss. */
  async #describe(): Promise<void> {
    const [client, index] = [this.#client, this.#index];
    const described = await client.api.indices.getMapping({ index, allow_no_indices: false });
    const indices = Object.entries(described).filter(([name]) => !isReservedIndex(name));
    for (const [name, own] of indices) assertAllowed(client, name, [own], this.#identity);
    const mappings = indices.map(([, own]) => own.mappings as Mappings);
    const mapped = mappings.map(fieldsByName);
    for (const name of keyNames(this.#spec)) this.#checkKey(name, mapped);
    const schemas = mappings.map(columnsIn);
    const columns = schemas.every((schema) => schema !== undefined) ? schemas.reduce(unionOf, []) : undefined;
    const only = this.#spec.fields?.map(
      (name) => (columns && lookUp(columns, name)?.only) ?? [{ name: name.replace(/\..*/s, "") }],
    );
    this.columns = only ? only.reduce(unionOf, []) : columns;
    this.#allowed = new Set(indices.map(([name]) => name));
    this.#describedAt = Date.now();
  }

  #checkKey(name: string, mapped: ReturnType<typeof fieldsByName>[]): void {
    if (name === "_id") return;
    const refuse = (problem: string): never => {
      throw invalidSpec(`${this.#path}.key`, `${this.#client.subjectOf(this.#index)} ${problem}`);
    };
    const typesOf = (field: string): string[] => mapped.flatMap((fields) => fields.get(field)?.type ?? []);
    const outer = ancestorsOf(name).flatMap(typesOf);
    if (outer.includes("nested")) refuse(`has "${name}" within a nested field, where a lookup cannot match it.`);
    if (typesOf(name).some((type) => type.endsWith("text"))) {
      const instead = typesOf(`${name}.keyword`).length > 0 ? `"${name}.keyword"` : "a keyword field";
      refuse(`has "${name}" as text, which matches by words. Use ${instead}.`);
    }
    // `lenient` would hide the server's refusal to search these.
    const unmatchable = typesOf(name).find((type) => UNMATCHABLE.test(type));
    if (unmatchable) refuse(`has "${name}" as ${unmatchable}, which no key can equal.`);
    const definitions = mapped.map((fields): Mappings => fields.get(name)?.definition ?? {});
    if (definitions.some(({ index, doc_values }) => index === false && doc_values === false)) {
      refuse(`does not index "${name}", so it cannot be searched.`);
    }
    const isKnown = typesOf(name).length > 0 || outer.some((type) => type.startsWith("flat"));
    if (!isKnown && mapped.some(({ size }) => size > 0)) refuse(`has no field "${name}".`);
  }

  async #search(keys: LookupKey[]): Promise<Reply[]> {
    const [client, index, names] = [this.#client, this.#index, keyNames(this.#spec)];
    const sort = [
      ...orderOf(this.#spec).map(({ name, isDescending }) => ({
        [name]: { order: isDescending ? "desc" : "asc", unmapped_type: "keyword" },
      })),
      // Unlike `_doc`, it is the same on every copy of a shard. An index that has no mapping yet does not map it either.
      { _seq_no: { order: "asc", unmapped_type: "long" } },
    ];
    const common = { size: matchesToRead(this.#spec), track_total_hits: false, sort };
    const queryOf = (key: LookupKey): object => {
      // `lenient` makes a value that the field's type cannot hold match nothing.
      const filter = names.map((name, part) => {
        const query = at(key, part);
        if (name !== "_id") return { match: { [name]: { query, lenient: true, operator: "and" } } };
        return { ids: { values: query === "" ? [] : [query] } };
      });
      return { bool: { filter, ...OUTSIDE_RESERVED.bool } };
    };
    const replies = await withVectors(client, async (vectors) => {
      const searches = keys.flatMap((key) => [
        { allow_no_indices: false },
        { ...common, ...vectors, query: queryOf(key) },
      ]);
      const request = {
        index,
        searches: Buffer.from(searches.map((line) => `${JSON.stringify(line)}\n`).join("")) as never,
      };
      return (await client.api.msearch(request, EXACT_NUMBERS)).responses as unknown as Reply[];
    });
    for (const reply of replies) {
      if (reply.error) throw itemRefusal(client.subjectOf(index), reply.status, reply.error);
      assertWhole(client, index, reply);
    }
    return replies;
  }

  #matchesOf({ hits: { hits } }: Reply): Matches {
    // With no order given, a match keeps its place in the list when it is updated.
    if (!this.#spec.orderBy) {
      hits.sort(({ _id: one = "" }, { _id: other = "" }) => (one < other ? -1 : Number(one > other)));
    }
    const sources = hits.flatMap(({ _source }): Document[] => (_source ? [_source] : []));
    if (sources.length < hits.length) return "The index keeps no _source.";
    for (const source of sources) Reflect.deleteProperty(source, INFERENCE_FIELDS);
    return unlessTooMany(
      this.#spec,
      sources.map((source) => this.#fields?.only(source) ?? source),
    );
  }

  [Symbol.asyncDispose](): Promise<void> {
    return Promise.resolve(this.#client[Symbol.dispose]());
  }
}
