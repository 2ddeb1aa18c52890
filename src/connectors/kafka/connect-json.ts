// Messages as Kafka Connect's JSON converter writes them. The schema is most of each, and the same from one to the next,
// so it is parsed once, and after that only compared.
import { unlessRejected } from "../../core/fault.ts";
import { isDocument, parseRecordJson, type Value } from "../../core/json.ts";
import { utf8Within } from "../../formats/exact-values.ts";
import { fieldFinder } from "../../formats/json-syntax.ts";
import { jsonValueOf } from "../../formats/messages.ts";
import { type ConnectSchema, type Decoded, typed, unwrapped } from "./connect-schema.ts";
import type { Decoder } from "./registry.ts";
import type { TimeFormat } from "./schema.ts";

const [OPENING, PAYLOAD, ARRAY_TYPE] = [Buffer.from('{"schema":'), Buffer.from(',"payload":'), Buffer.from('"array"')];
/** A worker's topics have a key's and a value's schema each, and a fetch brings many messages of one topic. */
const MAX_KNOWN = 32;
const MAX_HEAD_BYTES = 2 ** 20;

interface Known {
  /** A message's bytes up to its payload. */
  head: Buffer;
  schema?: ConnectSchema;
  hasArrays: boolean;
}

const holdsAt = (bytes: Buffer, at: number, part: Buffer): boolean =>
  at + part.length <= bytes.length && part.compare(bytes, at, at + part.length) === 0;

const findSchema = fieldFinder(["schema"]);

/** Undefined unless the message begins with its schema, and its payload follows. */
function headOf(bytes: Buffer): Buffer | undefined {
  if (!holdsAt(bytes, 0, OPENING)) return undefined;
  const ends: number[] = [];
  findSchema(bytes, (_field, _start, end) => ends.push(end));
  const [end = Infinity] = ends;
  if (ends.length > 1 || end > MAX_HEAD_BYTES || !holdsAt(bytes, end, PAYLOAD)) return undefined;
  return Buffer.from(bytes.subarray(0, end + PAYLOAD.length));
}

/** Undefined unless the rest of the message is one valid value and the closing brace. */
function payloadIn(bytes: Buffer, { head }: Known): Value | undefined {
  const rest = unlessRejected(() => parseRecordJson(`{"payload":${utf8Within(bytes, head.length, bytes.length)}`));
  return isDocument(rest) && Object.keys(rest).length === 1 ? rest.payload : undefined;
}

function decoderWith(timeFormat: TimeFormat): Decoder {
  /** Those that were used last come first. Keys and values take turns, so the first two keep their places. */
  const known: Known[] = [];

  function knownOf(bytes: Buffer): Known | undefined {
    if (known.length === 0 || bytes[2] !== OPENING[2]) return undefined;
    const place = known.findIndex(({ head }) => holdsAt(bytes, 0, head));
    const found = known[place];
    if (place > 1) known.unshift(...known.splice(place, 1));
    return found;
  }

  function decode(bytes: Buffer): Decoded {
    const same = knownOf(bytes);
    const payload = same && payloadIn(bytes, same);
    if (same && payload !== undefined) return { value: typed(payload, same.schema), schema: same.schema };
    const whole = jsonValueOf(bytes);
    const decoded = unwrapped(whole, timeFormat);
    const head = same || decoded.value === whole ? undefined : headOf(bytes);
    if (head) known.unshift({ head, schema: decoded.schema, hasArrays: head.includes(ARRAY_TYPE) });
    if (known.length > MAX_KNOWN) known.pop();
    return decoded;
  }

  return {
    decode,
    mayHaveArrays: (bytes) => knownOf(bytes)?.hasArrays ?? bytes.includes(ARRAY_TYPE),
    withoutSchema: (bytes) => bytes.subarray(knownOf(bytes)?.head.length ?? 0),
  };
}

const [WITH_TIMES, WITH_COUNTS] = [decoderWith("ISO8601"), decoderWith("Number")];

export const connectJson = (timeFormat: TimeFormat): Decoder => (timeFormat === "Number" ? WITH_COUNTS : WITH_TIMES);
