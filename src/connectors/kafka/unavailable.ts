// The placeholder that Debezium puts in place of a large PostgreSQL value which an update left unchanged.
import { type Document, isDocument, type Value } from "../../core/json.ts";
import { dateOf } from "../../formats/exact-values.ts";

const TEXT = "__debezium_unavailable_value";
const BYTES = Buffer.from(TEXT);
const BASE64 = BYTES.toString("base64");
/** The name-based UUID of those bytes. */
const UUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";
const HSTORE = JSON.stringify({ [TEXT]: TEXT });
/** Those bytes as days, where Avro or Protobuf declares the items to be dates. */
const DATES = [...BYTES].map(dateOf);
const SCALARS = new Set<Value | undefined>([TEXT, BASE64, HSTORE]);

/** An array of integers or dates has one item for each of the placeholder's bytes. */
export function isUnavailable(value: Value | undefined): boolean {
  if (typeof value === "string") return value.length <= HSTORE.length && SCALARS.has(value);
  if (isDocument(value)) return value[TEXT] === TEXT;
  if (!Array.isArray(value)) return false;
  if (value.length === 1) return value[0] === UUID || SCALARS.has(value[0]);
  return value.length === BYTES.length && value.every((item, place) => item === BYTES[place] || item === DATES[place]);
}

export const unavailableIn = (row: Document): string[] => Object.keys(row).filter((name) => isUnavailable(row[name]));

/** Avro doubles each integer and writes it in two bytes. Where items may be null, a union's branch comes between them. */
const AVRO_INTEGERS = [[], [0], [2]].map((branch) =>
  Buffer.from([...BYTES].flatMap((byte) => [...branch, 2 * byte, 1]).slice(branch.length)),
);
/** The first of the dates, 1970-04-06, as Protobuf's `google.type.Date`. */
const PROTOBUF_DATE = Buffer.from("08b20f10041806", "hex");
const SPELLINGS = [TEXT, BASE64, UUID, BYTES.join()].map((text) => Buffer.from(text));
const BINARY_SPELLINGS = [...SPELLINGS, ...AVRO_INTEGERS, PROTOBUF_DATE];

/** Spares decoding a message that cannot hold the placeholder. */
export function mayHoldUnavailable(message: Buffer): boolean {
  // Only a registry's framing begins with a zero.
  return (message[0] === 0 ? BINARY_SPELLINGS : SPELLINGS).some((bytes) => message.includes(bytes));
}
