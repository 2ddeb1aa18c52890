// The `split` step, which makes several documents of one. It runs with the steps before it; the rest run for each piece.
import type { SplitSpec, TransformSpec } from "../api/transforms.ts";
import { Fault, invalidRecord, invalidSpec, isBlamedOn } from "../core/fault.ts";
import { type Document, isDocument, merge, type Value } from "../core/json.ts";
import type { Piece } from "../core/records.ts";
import { formatBytes } from "../core/units.ts";
import { compileCondition, type Expression } from "./expression.ts";
import { FieldSet } from "./field-set.ts";
import { Each, Field } from "./field.ts";
import { compileFailureMark, compileTransforms, goesOnAfterFailure } from "./transforms.ts";

/** How many pieces one record may give, and how many bytes of its other fields they may repeat. */
const MAX_PIECES = 100_000;
const MAX_REPEATED_BYTES = 256 * 2 ** 20;
/** Fewer copies than this cannot pass the limit, so the record need not be measured. */
const ALWAYS_SMALL = 8;

/** Gives the document of each item, or undefined to leave the record whole. An item that is undefined is filtered out. */
type Split = Expression<(Document | undefined)[] | undefined>;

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
  if (typeof value === "string") return value.split(separator ?? /\r?\n/, MAX_PIECES + 1).filter(Boolean);
  if (Array.isArray(value)) return value;
  throw invalidRecord("It is neither a list nor text.");
}

const tooManyPieces = (): Fault => invalidRecord(`It would give more than ${MAX_PIECES} records.`);

function compileItems({ field, target = field, separator }: SplitSpec): Split {
  const [source, destination] = [new Field(field), new Field(target)];
  const moved = target === field ? undefined : new FieldSet([source]);
  function pieceOf(rest: Document, item: Value): Document {
    if (target === ".") {
      if (isDocument(item)) return merge(rest, item);
      throw invalidRecord("Only objects can be merged into the document.");
    }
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
    return items.map((item) => (item === null || item === "" ? undefined : pieceOf(rest, item)));
  };
}

/** Gives a record's pieces, of which there is always at least one. It throws nothing that a record is to blame for. */
export function compileSplits(specs: TransformSpec[]): (document: () => Document, meta: () => Document) => Piece[] {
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

    return (input: Document, meta: () => Document, item: string | undefined, room: number): Piece[] => {
      const doc = before(input, meta);
      if (!doc || (when !== undefined && !applies(doc, meta))) return [{ item, result: doc }];
      try {
        const documents = itemsIn(doc, meta);
        if (!documents?.length) return [{ item, result: documents ? undefined : doc }];
        if (documents.length > room) throw tooManyPieces();
        return documents.map((result, place) => ({
          item: item === undefined ? `${place}` : `${item}.${place}`,
          result,
        }));
      } catch (error) {
        if (!isBlamedOn("record", error)) throw error;
        if (markFailure) return [{ item, result: markFailure(doc, meta) }];
        throw new Fault("record", "TransformFailed", `${where}: ${error.message}`, where);
      }
    };
  });

  function orFault(item: string | undefined, make: () => Piece[]): Piece[] {
    try {
      return make();
    } catch (fault) {
      if (!isBlamedOn("record", fault)) throw fault;
      return [{ item, result: fault }];
    }
  }

  return (document, meta) => {
    let pieces = orFault(undefined, () => [{ result: document() }]);
    for (const stage of stages) {
      let room = MAX_PIECES;
      pieces = pieces.flatMap((piece) => {
        const { item, result } = piece;
        if (!result || result instanceof Fault) return piece;
        const made = orFault(item, () => stage(result, () => withItem(meta(), item), item, room));
        room -= made.length;
        return made;
      });
    }
    return pieces;
  };
}
