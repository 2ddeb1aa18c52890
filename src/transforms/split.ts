// The `split` step, which makes several documents of one. It runs with the steps before it; the rest run for each piece.
import type { SplitSpec, TransformSpec } from "../api/transforms.ts";
import { range } from "../core/collections.ts";
import { Fault, invalidRecord, invalidSpec, isBlamedOn } from "../core/fault.ts";
import { type Document, isDocument, merge, type Value } from "../core/json.ts";
import type { Piece } from "../core/records.ts";
import { formatBytes } from "../core/units.ts";
import { compileCondition } from "./expression.ts";
import { FieldSet } from "./field-set.ts";
import { Each, Field } from "./field.ts";
import { compileFailureMark, compileTransforms, goesOnAfterFailure } from "./transforms.ts";
import { mapWaiting } from "./waiting.ts";

/** How many pieces one record may give, and how many bytes of its other fields they may repeat. */
const MAX_PIECES = 100_000;
const MAX_REPEATED_BYTES = 256 * 2 ** 20;
/** Fewer copies than this cannot pass the limit, so the record need not be measured. */
const ALWAYS_SMALL = 8;

/** A list's items, and the function that makes the document of one. */
interface Items {
  items: Value[];
  documentOf: (item: Value) => Document;
}

/** Consecutive pieces of one record. A batch is held until it is committed, so each is made only when it is asked for. */
export interface Pieces {
  readonly count: number;
  itemAt(place: number): Piece["item"];
  resultAt(place: number): Piece["result"];
}

export const onePiece = (item: Piece["item"], result: Piece["result"]): Pieces => ({
  count: 1,
  itemAt: () => item,
  resultAt: () => result,
});

function piecesOfItems({ items, documentOf }: Items, outerItem: string | undefined): Pieces {
  const prefix = outerItem === undefined ? "" : `${outerItem}.`;
  return {
    count: items.length,
    itemAt: (place) => `${prefix}${place}`,
    resultAt(place) {
      const value = items[place] ?? null;
      return isFiltered(value) ? undefined : documentOf(value);
    },
  };
}

const isFiltered = (item: Value): boolean => item === null || item === "";

export const hasSplit = (specs: TransformSpec[]): boolean => specs.some(({ split }) => split);

/** The position of the first step that runs for each finished piece. */
export const firstAfterSplits = (specs: TransformSpec[]): number => specs.findLastIndex(({ split }) => split) + 1;

export function refuseSplit(specs: TransformSpec[], why: string): void {
  const place = specs.findIndex(({ split }) => split);
  if (place >= 0) throw invalidSpec(`spec.transforms[${place}].split`, `cannot be used here: ${why}`);
}

export const withItem = (meta: Document, item: string | undefined): Document =>
  item === undefined ? meta : { ...meta, item };

function itemsOf(value: Value, separator: string | undefined): Value[] {
  if (typeof value === "string") return value.split(separator ?? /\r?\n/).filter(Boolean);
  if (Array.isArray(value)) return value;
  throw invalidRecord("It is neither a list nor text.");
}

const tooManyPieces = (): Fault => invalidRecord(`It would give more than ${MAX_PIECES} records.`);

/** The function gives undefined to leave the record whole. */
function compileItems({ field, target = field, separator }: SplitSpec): (doc: Document) => Items | undefined {
  const [source, destination] = [new Field(field), new Field(target)];
  const moved = target === field ? undefined : new FieldSet([source]);
  function pieceOf(rest: Document, item: Value): Document {
    if (target === ".") return merge(rest, item as Document);
    // Steps copy whatever they change within a document, so the pieces can share that.
    const piece = { ...rest };
    destination.set(piece, item);
    return piece;
  }

  return (doc) => {
    const value = source.find(doc) ?? null;
    if (value === null) return undefined;
    if (value instanceof Each) throw invalidRecord("It lies within a list. Split that list first.");
    const items = itemsOf(value, separator);
    if (items.length > MAX_PIECES) throw tooManyPieces();
    const rest = moved?.without(doc) ?? pieceOf(doc, null);
    if (items.length > ALWAYS_SMALL && items.length * JSON.stringify(rest).length > MAX_REPEATED_BYTES) {
      const problem = `Its records would repeat more than ${formatBytes(MAX_REPEATED_BYTES)} of other fields.`;
      throw invalidRecord(`${problem} Remove the large ones first.`);
    }
    if (target === "." && !items.every((item) => isFiltered(item) || isDocument(item))) {
      throw invalidRecord("Only objects can be merged into the document.");
    }
    // If the target cannot be set, that shows now and not for each piece.
    if (target !== "." && items.length > 0) pieceOf(rest, null);
    return { items, documentOf: (item) => pieceOf(rest, item) };
  };
}

type Splits<Result> = (document: () => Document, meta: () => Document, outerItem?: string) => Result[];

/**
 * Gives a record's pieces, of which there is always at least one. It throws nothing that a record is to blame for.
 * `outerItem` is for a document that is already a piece.
 */
export function compileLazySplits(specs: TransformSpec[]): Splits<Pieces> {
  const places = specs.flatMap(({ split }, place) => (split ? place : []));
  const stages = places.map((place, stage) => {
    const first = (places[stage - 1] ?? -1) + 1;
    const spec = specs[place] as TransformSpec & { split: SplitSpec };
    const { split, when } = spec;
    const [path, where] = [`spec.transforms[${place}]`, `spec.transforms[${place}].split, field "${split.field}"`];
    const before = compileTransforms(specs.slice(first, place), first);
    const applies = compileCondition(when ?? "true", `${path}.when`);
    const itemsIn = compileItems(split);
    const markFailure = goesOnAfterFailure(spec) && compileFailureMark(spec, path);

    return (input: Document, meta: () => Document, item: string | undefined, room: number): Pieces => {
      const doc = before(input, meta);
      if (!doc || (when !== undefined && !applies(doc, meta))) return onePiece(item, doc);
      try {
        const found = itemsIn(doc);
        if (!found?.items.length) return onePiece(item, found ? undefined : doc);
        if (found.items.length > room) throw tooManyPieces();
        return piecesOfItems(found, item);
      } catch (error) {
        if (!isBlamedOn("record", error)) throw error;
        if (markFailure) return onePiece(item, markFailure(doc, meta));
        throw new Fault("record", "TransformFailed", `${where}: ${error.message}`, where);
      }
    };
  });

  function orFault(item: string | undefined, make: () => Pieces): Pieces {
    try {
      return make();
    } catch (fault) {
      if (!isBlamedOn("record", fault)) throw fault;
      return onePiece(item, fault);
    }
  }

  return (document, meta, outerItem) => {
    let all = [orFault(outerItem, () => onePiece(outerItem, document()))];
    for (const stage of stages) {
      let room = MAX_PIECES;
      all = mapWaiting(all, (pieces) =>
        mapWaiting(range(pieces.count), (place) => {
          const [item, result] = [pieces.itemAt(place), pieces.resultAt(place)];
          if (!result || result instanceof Fault) return onePiece(item, result);
          const made = orFault(item, () => stage(result, () => withItem(meta(), item), item, room));
          room -= made.count;
          return made;
        }),
      ).flat();
    }
    return all;
  };
}

/** The same, with an object for each piece. */
export function compileSplits(specs: TransformSpec[]): Splits<Piece> {
  const split = compileLazySplits(specs);
  return (...record) =>
    split(...record).flatMap((pieces) =>
      range(pieces.count).map((place) => ({
        item: pieces.itemAt(place),
        get result() {
          return pieces.resultAt(place);
        },
      })),
    );
}
