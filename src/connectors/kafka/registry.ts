// Messages in Confluent's framing: a zero, the id of a schema in the registry, then the data.
import { excerpt, Fault, invalidRecord, isBlamedOn } from "../../core/fault.ts";
import type { Column } from "../../core/records.ts";
import { WebClient } from "../web/client.ts";
import type { Decoded } from "./connect-schema.ts";
import type { Compile, Compiled, SchemaFile } from "./registry/compiled.ts";
import type { RegisteredFormat, TimeFormat } from "./schema.ts";

const HEADER_BYTES = 5;
const MAX_SCHEMAS = 10_000;
const MAX_REFERENCES = 200;
/** A registry that was restored from a backup may know the schema soon. */
const UNKNOWN_KEPT_MS = 10_000;
/** The error codes for an unknown subject, version and id. */
const NOT_FOUND = /"error_code"\s*:\s*4040[123]\b/;

const FORMATS: Record<RegisteredFormat, { schemaType: string; load: () => Promise<{ compile: Compile }> }> = {
  avro: { schemaType: "AVRO", load: () => import("./registry/avro.ts") },
  protobuf: { schemaType: "PROTOBUF", load: () => import("./registry/protobuf.ts") },
  jsonSchema: { schemaType: "JSON", load: () => import("./registry/json-schema.ts") },
};

interface Registered {
  schema: string;
  schemaType?: string;
  references?: { name: string; subject: string; version: number }[] | null;
}

/** How the spec says to read the keys, or the values. */
interface Reading {
  format: RegisteredFormat;
  timeFormat: TimeFormat;
}

export interface Decoder {
  decode: (bytes: Buffer) => Decoded;
  /** False if the message's schema has no array, which is found out without decoding it. */
  mayHaveArrays: (bytes: Buffer) => boolean;
  /** Leaves out the schema that a message carries, if that is cheap. Searching the rest for a value is then quicker. */
  withoutSchema?: (bytes: Buffer) => Buffer;
  columnsOf?: (bytes: Buffer) => readonly Column[] | undefined;
  /** The part of a message that is the JSON of its decoded value, if there is one. */
  jsonIn?: (bytes: Buffer) => Buffer | undefined;
}

const schemaIdOf = (bytes: Buffer | undefined): number | undefined =>
  bytes && bytes.length >= HEADER_BYTES && bytes[0] === 0 ? bytes.readUInt32BE(1) : undefined;
const dataOf = (bytes: Buffer): Buffer => bytes.subarray(HEADER_BYTES);

export class SchemaRegistry implements Disposable {
  readonly #client: WebClient;
  readonly #schemas = new Map<string, { compiled: Compiled | Fault; until: number }>();

  constructor(...access: ConstructorParameters<typeof WebClient>) {
    this.#client = new WebClient(...access);
  }

  /** Fetches what these values need, and gives their decoder. Throws while the registry cannot say. */
  async decoderFor(reading: Reading, values: (Buffer | undefined)[]): Promise<Decoder> {
    const schemas = new Map<number | undefined, Compiled | Fault>();
    for (const id of new Set(values.map(schemaIdOf))) {
      if (id !== undefined) schemas.set(id, await this.#schemaOf(reading, id));
    }

    function schemaOf(bytes: Buffer): Compiled {
      const compiled =
        schemas.get(schemaIdOf(bytes)) ??
        invalidRecord("It does not begin with a schema's id, as a message from a registry's serializer does.");
      if (compiled instanceof Fault) throw compiled;
      return compiled;
    }
    const jsonIn = (bytes: Buffer): Buffer | undefined => (schemaOf(bytes).isVerbatim ? dataOf(bytes) : undefined);
    return {
      decode: (bytes) => schemaOf(bytes).decode(dataOf(bytes)),
      mayHaveArrays: (bytes) => schemaOf(bytes).hasArrays,
      columnsOf: (bytes) => schemaOf(bytes).columnsOf(dataOf(bytes)),
      ...(reading.format === "jsonSchema" && { jsonIn }),
    };
  }

  async #schemaOf(reading: Reading, id: number): Promise<Compiled | Fault> {
    const key = [reading.format, reading.timeFormat, id].join();
    const known = this.#schemas.get(key);
    if (known && Date.now() < known.until) return known.compiled;
    const compiled = await this.#compile(reading, id).catch((error: unknown) => {
      if (isBlamedOn("record", error)) return invalidRecord(`Schema ${id}: ${error.message}`);
      throw error;
    });
    if (this.#schemas.size >= MAX_SCHEMAS) this.#schemas.clear();
    this.#schemas.set(key, { compiled, until: compiled instanceof Fault ? Date.now() + UNKNOWN_KEPT_MS : Infinity });
    return compiled;
  }

  async #compile({ format, timeFormat }: Reading, id: number): Promise<Compiled> {
    const registered = await this.#get(`/schemas/ids/${id}`, "it");
    const { schema, schemaType = "AVRO" } = registered;
    if (schemaType !== FORMATS[format].schemaType) {
      const [actual = schemaType] = Object.entries(FORMATS).find(([, each]) => each.schemaType === schemaType) ?? [];
      throw invalidRecord(
        `Its format is ${excerpt(actual, 20)}, but the spec's valueFormat or keyFormat is ${format}.`,
      );
    }
    const references = await this.#referencesOf(registered, new Set());
    return (await FORMATS[format].load()).compile(schema, references, timeFormat);
  }

  /** Each comes after those that it refers to. */
  async #referencesOf({ references }: Registered, visited: Set<string>): Promise<SchemaFile[]> {
    const files: SchemaFile[] = [];
    for (const { name, subject, version } of references ?? []) {
      // Two files may refer to different versions of a third, whose types can be declared only once.
      if (visited.has(name)) continue;
      if (visited.add(name).size > MAX_REFERENCES) throw invalidRecord(`It has over ${MAX_REFERENCES} references.`);
      const urlPath = `/subjects/${encodeURIComponent(subject)}/versions/${encodeURIComponent(version)}`;
      const referred = await this.#get(urlPath, `version ${version} of "${excerpt(subject, 100)}", to which it refers`);
      files.push(...(await this.#referencesOf(referred, visited)), { name, text: referred.schema });
    }
    return files;
  }

  async #get(urlPath: string, what: string): Promise<Registered> {
    const reply = await this.#client.request(urlPath, { method: "GET", headers: { accept: "application/json" } });
    const text = reply.body.toString();
    if (reply.status === 200 && /^\s*\{/.test(text) && text.includes('"schema"')) return JSON.parse(text) as Registered;
    // Any other 404 means a wrong URL, which is no record's fault.
    if (reply.status === 404 && NOT_FOUND.test(text)) {
      throw invalidRecord(`The registry does not know ${what}.`);
    }
    throw this.#client.refusal(reply);
  }

  [Symbol.dispose](): void {
    this.#client[Symbol.dispose]();
  }
}
