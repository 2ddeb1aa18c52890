// A server may give a vector back with other digits than it was sent, and `verify` may not know one at all.
import type { EmbeddedField } from "../../../api/embed.ts";
import { type Document, ExactNumber, isDocument, type Value } from "../../../core/json.ts";
import { Field } from "../../../transforms/field.ts";

/** A few steps of a 32-bit float. A server that stores unit vectors multiplies them by their length again. */
const TOLERANCE = 1e-6;

const numberIn = (value: Value | undefined): number =>
  value instanceof ExactNumber ? Number(value.text) : typeof value === "number" ? value : NaN;

/** An empty vector is one that is no longer stored. Its digest still shows whether it was made from the right text. */
function isSameVector(wanted: Value | undefined, held: Value | undefined): boolean {
  if (!Array.isArray(wanted) || !Array.isArray(held) || held.length === 0) return false;
  const isClose = (value: Value, place: number): boolean =>
    Math.abs(numberIn(value) - numberIn(held[place])) <= TOLERANCE * Math.abs(numberIn(value));
  return wanted.length === 0 || (wanted.length === held.length && wanted.every(isClose));
}

function vectorFieldsIn(document: Document, { name, hasPassages }: EmbeddedField): Field[] {
  const field = new Field(name);
  if (!hasPassages) return [field];
  const passages = field.get(document);
  return Array.isArray(passages) ? passages.map((_, place) => new Field(`${name}.${place}.vector`)) : [];
}

/** A copy of `wanted` that spells each vector as `stored` does, where they are the same. */
export function withStoredVectors(wanted: Document, stored: Document, embedded: EmbeddedField[]): Document {
  const copy = { ...wanted };
  for (const field of embedded.flatMap((each) => vectorFieldsIn(wanted, each))) {
    const held = field.get(stored);
    if (isSameVector(field.get(wanted), held)) field.set(copy, held);
  }
  return copy;
}

/** Whether a document was made without one of its vectors, and so cannot be as it was sent. */
export function lacksVector(source: string, embedded: EmbeddedField[]): boolean {
  if (!source.includes(":[]")) return false;
  const document = JSON.parse(source) as Document;
  const own = embedded.filter(({ meta }) => isDocument(new Field(meta).get(document)));
  return own
    .flatMap((each) => vectorFieldsIn(document, each))
    .some((field) => JSON.stringify(field.get(document)) === "[]");
}

/** Whether a document's vectors are from another text or model than they should be, as far as it shows that. */
export function hasOtherVectors(source: string, stored: Document, embedded: EmbeddedField[]): boolean {
  const wanted = JSON.parse(source) as Document;
  return embedded.some(({ meta }) => {
    const [own, held] = [wanted, stored].map((document) => new Field(`${meta}.digest`).get(document));
    return own !== undefined && held !== undefined && own !== held;
  });
}
