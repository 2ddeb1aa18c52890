// What a dead letter holds of its record: everything except the fields that `remove` and `keep` steps drop before any
// step has read them. Those may be personal data that the user meant never to store, as are the values that `hash` and
// `mask` steps hide.
import type { TransformSpec } from "../api/transforms.ts";
import { type Fault, unlessRejected } from "../core/fault.ts";
import { type Document, isDocument, parseRecordJson, type Value } from "../core/json.ts";
import type { Records, Traceable } from "../core/records.ts";
import type { DeadLetter } from "../engine/ports.ts";
import { waits } from "../transforms/inputs.ts";
import { compileHiding, withoutLookedUp } from "./hidden-values.ts";
import { compilePruning, type Pruned } from "./unread-fields.ts";

const MAX_DECODED_BYTES = 2 ** 20;
/** A dropped value shorter than this is looked for only as the whole of a key or header. */
const MIN_SUBSTRING_LENGTH = 4;

/** The parts of a sync's plan that hold expressions. */
export interface PlanExpressions {
  transforms: TransformSpec[];
  target: object;
  outputs: object[];
}

interface Content {
  /** Absent where the record's own bytes may hold what is withheld. */
  raw?: Buffer;
  decoded?: string;
  message: string;
  position: Document;
  /** Whether anything was left out on purpose. */
  withheld?: true;
  /** Whether `decoded` is the old form of a record that was deleted. */
  isDelete?: true;
  isWhole: boolean;
}

type Source = Traceable & Partial<Records>;

/** A row needs its file's header, and Avro its schema. Either may be gone by a replay, so the JSON is kept too. */
function decodedOf(records: Source, record: number, raw: Buffer): string | undefined {
  if (records.json || raw.length > MAX_DECODED_BYTES) return undefined;
  try {
    const decoded = JSON.stringify(records.document?.(record));
    return decoded === raw.toString() ? undefined : decoded;
  } catch {
    return undefined;
  }
}

function objectIn(raw: Buffer | string): Document | undefined {
  const value = unlessRejected(() => parseRecordJson(raw.toString()));
  return isDocument(value) ? value : undefined;
}

function documentOf(records: Source, record: number): Document | undefined {
  if (records.truncated) return undefined;
  try {
    return records.document ? records.document(record) : objectIn(records.raw(record));
  } catch {
    return undefined;
  }
}

/** A parser's message goes on to quote the text that it failed on, so it is cut where the quotation starts. */
export const withoutQuotation = (message: string): string =>
  message.replace(/(?<=\s)(?:["'{]|\[\D|\[\d+[^\]\d]|\S*\d{4}).*/s, "…");

function textsIn(value: Value): string[] {
  if (isDocument(value) || Array.isArray(value)) return Object.values(value).flatMap(textsIn);
  return value === null ? [] : [typeof value === "string" ? value : JSON.stringify(value)];
}

function holdsAny(value: Value, texts: string[]): boolean {
  const matches = (own: string, text: string): boolean =>
    text.length < MIN_SUBSTRING_LENGTH ? own === text : own.includes(text);
  return textsIn(value).some((own) => texts.some((text) => matches(own, text)));
}

/** Whether some expression uses this field of `meta`, or `meta` in any way but by the name of another field. */
function usesMeta({ transforms, target, outputs }: PlanExpressions, field: string): boolean {
  return new RegExp(String.raw`\bmeta\b(?!\.\??(?!${field}\b)\w)`).test(JSON.stringify([transforms, target, outputs]));
}

/** A message's key and headers can repeat a field. They stay if the document's id, or an expression, needs them. */
function safePosition(
  plan: PlanExpressions,
  { records, record }: DeadLetter,
  position: Document,
  pruned: Pruned | undefined,
): Document {
  const texts = pruned && !pruned.isDoubtful ? pruned.dropped.flatMap(textsIn) : undefined;
  const isSafe = (value: Value): boolean => texts !== undefined && !holdsAny(value, texts);
  const { key, keyBase64, headers, ...rest } = position;
  const isKeyed = records.place?.(record) !== unlessRejected(() => records.id(record));
  if (isKeyed || usesMeta(plan, "key") || (keyBase64 === undefined && isSafe(key ?? null))) {
    Object.assign(rest, { key, keyBase64 });
  }
  if (!isDocument(headers)) return rest;
  const isRead = usesMeta(plan, "headers");
  const kept = Object.entries(headers).filter(([, value]) => isRead || isSafe(value));
  return { ...rest, headers: Object.fromEntries(kept) };
}

/** What is left of a record's document. */
interface Remainder extends Pruned {
  /** Its `meta`, with the marks that keep a replay from hiding a value twice. */
  position: Document;
  /** Whether it has been through some of the steps, and so is no longer in its source's format. */
  isTransformed?: boolean;
  /** Those of `dropped` that a step hides. */
  secrets?: string[];
}

function compileRemainder(
  transforms: TransformSpec[],
): ((document: Document, position: Document) => Remainder) | undefined {
  const [hide, prune] = [compileHiding(transforms), compilePruning(transforms)];
  if (!hide && !prune) return undefined;
  return (original, meta) => {
    const { document = original, way, marks, secrets = [] } = hide?.(original, meta) ?? {};
    const position = marks ? { ...meta, hidden: marks } : meta;
    const isTransformed = way === "transformed";
    const pruned = isTransformed ? undefined : prune?.(document, () => position);
    return {
      document: pruned?.document ?? document,
      dropped: [...(pruned?.dropped ?? []), ...secrets],
      isDoubtful: way === "removed" || pruned?.isDoubtful === true,
      position,
      isTransformed,
      secrets: way && secrets,
    };
  };
}

function safeMessage({ message, where = "" }: Fault, remainder: Remainder | undefined): string {
  const isWhole = remainder !== undefined && !remainder.isDoubtful;
  const cut = isWhole ? message : withoutQuotation(message);
  // An expression's error can hold a value with no quotes around it.
  return holdsAny(cut, remainder?.secrets ?? [])
    ? `${where}: the cause is left out, since it quotes a hidden value.`
    : cut;
}

export class DeadLetterContents {
  readonly #remainderOf: ReturnType<typeof compileRemainder>;
  readonly #plan?: PlanExpressions;

  constructor(plan?: PlanExpressions) {
    this.#plan = plan;
    this.#remainderOf = plan && compileRemainder(plan.transforms);
  }

  of(deadLetter: DeadLetter): Content {
    const { records, record } = deadLetter;
    const fault = withoutLookedUp(deadLetter.fault, this.#plan?.transforms ?? []);
    const source: Source = records;
    const [raw, position] = [records.raw(record), records.meta(record)];
    const whole = (): Content => ({
      raw,
      decoded: decodedOf(records, record, raw),
      message: fault.message,
      position,
      isWhole: !records.truncated,
    });
    if (!this.#plan || !this.#remainderOf || raw.length === 0) return whole();

    const document = documentOf(records, record);
    const pruned = document && this.#remainderOf(document, position);
    const isOwnJson =
      document !== undefined && !pruned?.isTransformed && JSON.stringify(objectIn(raw)) === JSON.stringify(document);
    // An envelope holds more than its document, such as the row as it was before.
    if (pruned?.dropped.length === 0 && (isOwnJson || !source.kindOf)) return whole();

    const isWhole = pruned !== undefined && !pruned.isDoubtful;
    const rest = pruned && JSON.stringify(pruned.document);
    return {
      ...(isOwnJson && rest ? { raw: Buffer.from(rest) } : { decoded: rest }),
      message: safeMessage(fault, pruned),
      position: safePosition(this.#plan, deadLetter, pruned?.position ?? position, pruned),
      withheld: true,
      isDelete: (!isOwnJson && pruned && source.kindOf?.(record) === "delete") || undefined,
      isWhole,
    };
  }

  /** The message of `of`, for a caller that cannot wait. If a step would, it names only the place of the fault. */
  causeOf(deadLetter: DeadLetter): string {
    const { reason, where } = deadLetter.fault;
    if (!this.#plan?.transforms.some(waits)) return this.of(deadLetter).message;
    return `${where ?? reason}: see the dead letter for the cause.`;
  }

  /** What `of` keeps of a record that is one JSON object. */
  rawOf(json: string, stored: Document): string {
    const position = { ...stored };
    delete position.hidden;
    const document = this.#remainderOf && objectIn(json);
    const pruned = document && this.#remainderOf(document, position);
    return pruned?.dropped.length ? JSON.stringify(pruned.document) : json;
  }
}
