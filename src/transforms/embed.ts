// The `embed` step: finds a record's texts, and sets their vectors. kinds/sync/embedding/service.ts gets those.
import { hash } from "node:crypto";
import { type EmbedSpec, metaFieldOf, modelOf } from "../api/embed.ts";
import type { TransformSpec } from "../api/transforms.ts";
import { Fault, unlessRejected } from "../core/fault.ts";
import { type Document, isDocument, type Value } from "../core/json.ts";
import { asText } from "./convert.ts";
import { compileExpression, compileLacksInputs, type Expression, fieldsReadBy, namesRead } from "./expression.ts";
import { Field } from "./field.ts";
import { currentInput, inputOf } from "./inputs.ts";
import { passagesOf } from "./passages.ts";
import { answerTo, mapWaiting, onceDone, type Service } from "./waiting.ts";

/** Well below the 10,000 nested objects that a server takes in one document by default. */
const MAX_PASSAGES = 2000;

export interface Text {
  /** A digest of the model and the text. */
  key: string;
  text: string;
}

export interface Embedding {
  /** Empty if `verify` finds none stored, since it calls no server. */
  numbers(): number[];
  /** Why the server gives no vector for the text. */
  refusal?: string;
  /** Set from the call that made it until its first use, which is no reuse. */
  isNew?: boolean;
}

export interface Embeddings extends Service<Text, Embedding> {
  /** Called once for each finished record, with what it took. */
  countUses(embeddings: Embedding[]): void;
  /** How many numbers the model's vectors have. It asks the server if nothing else tells. */
  vectorSize(): Promise<number>;
}

/** 132 bits. */
const digestOf = (text: string): string => hash("sha256", text, "base64url").slice(0, 22);

function joined(value: Value, path: string): string {
  if (Array.isArray(value)) {
    return value
      .map((item) => joined(item, path))
      .filter(Boolean)
      .join("\n");
  }
  if (!isDocument(value)) return value === null ? "" : asText(value);
  throw new Fault("record", "ExpressionFailed", `${path}: gave a map, not text or a list of texts.`, path);
}

/**
 * An expression fails on a field that is missing. If none of the fields that it reads has a value, the record has no
 * text. Otherwise it is tried again with null for each missing field, which a list leaves out.
 */
function compileText(source: string, path: string): Expression<string> {
  const evaluate = compileExpression(source, path);
  const nulls = Object.fromEntries(fieldsReadBy(source, "doc")?.map((name) => [name, null]) ?? []);
  const names = namesRead(source);
  const isLeaf = (name: string): boolean => !names.some((other) => other.startsWith(`${name}.`));
  const inputs = names.filter(isLeaf).map((name) => new Field(name));
  const valueOf: Expression = (doc, meta) => {
    const value = unlessRejected(() => evaluate(doc, meta));
    if (value !== undefined) return value;
    const isEmpty = inputs.length > 0 && inputs.every((field) => (field.get(doc) ?? null) === null);
    return isEmpty ? null : evaluate({ ...nulls, ...doc }, meta);
  };
  // Half of a surrogate pair is no valid JSON to some servers.
  return (doc, meta) => joined(valueOf(doc, meta), path).toWellFormed();
}

const NO_SERVER: Pick<Embeddings, "cached" | "countUses"> = {
  cached: () => ({ numbers: () => [] }),
  countUses: () => undefined,
};

/** For trying a record out: the same step, but if it is an `embed`, one that sends no text and gives empty vectors. */
export const withoutEmbedding = (step: TransformSpec): TransformSpec =>
  (step.embed && inputOf(step, 0)?.carrying({ content: NO_SERVER })) ?? step;

export function compileEmbed(spec: EmbedSpec, path: string): Expression<Document> {
  const [model, { passages }] = [modelOf(spec), spec];
  const [target, metaField] = [new Field(spec.target), new Field(metaFieldOf(spec))];
  const textOf = compileText(spec.text, `${path}.text`);
  const prefixOf = passages?.prefix === undefined ? undefined : compileText(passages.prefix, `${path}.passages.prefix`);
  const currentService = currentInput<Embeddings>(spec, path);
  const refused = (problem: string): Fault => new Fault("record", "TextRefused", `${path}: ${problem}`, path);

  const lacksText = compileLacksInputs([spec.text]);

  function partsOf(text: string): string[] {
    if (!/\S/.test(text)) return [];
    if (!passages) return [text];
    const parts = [...passagesOf(text, passages).take(MAX_PASSAGES + 1)];
    if (parts.length <= MAX_PASSAGES) return parts;
    throw refused(`The text makes more than ${MAX_PASSAGES} passages. Raise passages.size, or shorten it.`);
  }

  return (doc, meta) => {
    const parts = partsOf(textOf(doc, meta));
    if (parts.length === 0 && lacksText(doc) && target.get(doc) === undefined) return doc;
    const prefix = (parts.length > 0 && prefixOf?.(doc, meta)) || "";
    const texts = parts.map((part) => ({ key: digestOf(`${model}\0${prefix}${part}`), text: prefix + part }));
    const embeddings = mapWaiting(texts, (text) => answerTo(currentService(), text.key, text));
    for (const { refusal } of embeddings) if (refusal) throw refused(refusal);
    if (embeddings.length > 0) onceDone(() => currentService().countUses(embeddings));

    // With no text the fields are still set, so that Upsert takes away the vector of an earlier one.
    const vectors = embeddings.map((embedding) => embedding.numbers());
    target.set(
      doc,
      passages ? parts.map((text, place) => ({ text, vector: vectors[place] ?? null })) : (vectors[0] ?? null),
    );
    const keys = texts.map(({ key }) => key).join();
    metaField.set(doc, keys ? { model, digest: passages ? digestOf(keys) : keys } : null);
    return doc;
  };
}
