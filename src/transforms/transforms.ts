import { type Conversion, type Operation, OPERATIONS, type SpecOf, type TransformSpec } from "../api/transforms.ts";
import { excerpt, Fault, invalidRecord, invalidSpec, isBlamedOn, unlessRejected } from "../core/fault.ts";
import { type Document, isDocument, merge, parseRecordJson, setOwn, type Value } from "../core/json.ts";
import { convert, itemByItem } from "./convert.ts";
import { compileCsv } from "./csv.ts";
import { compileDate, type DateContext } from "./date.ts";
import { compileDedot } from "./dedot.ts";
import { compileDictionary } from "./dictionary.ts";
import { compileDissect } from "./dissect.ts";
import { compileEmbed } from "./embed.ts";
import { compileCondition, compileExpression, type Expression } from "./expression.ts";
import { type Extract, extracting, fieldWithin, textOf } from "./extraction.ts";
import { FieldSet } from "./field-set.ts";
import { Field, type Found, mapFound } from "./field.ts";
import { compileGeoip } from "./geoip.ts";
import { compileGrok } from "./grok.ts";
import { compileHash, compileIsDone, compileMask, hiddenWithin, type Hide } from "./hiding.ts";
import { compileKv } from "./kv.ts";
import { compileLookup } from "./lookup.ts";
import { withTags } from "./tags.ts";
import { compileUserAgent } from "./user-agent.ts";

/** May change the document in place. Undefined means that the record is filtered out. */
export type Transform = Expression<Document | undefined>;

type Compilers = { [Name in Operation]: (spec: SpecOf<Name>, path: string, step: TransformSpec) => Transform };

/** A placeholder for a renamed value, so that positions in a list do not shift until every rename is done. */
const MOVED: Document = Object.freeze({});

/** Names the step and the field in a fault that blames the record. */
function withLocation(error: unknown, path: string, name: string): unknown {
  if (!isBlamedOn("record", error) || error.reason === "LookupMissed") return error;
  const where = `${path}, field "${name}"`;
  return new Fault("record", "TransformFailed", `${where}: ${error.message}`, where);
}

function onField(path: string, name: string, step: Transform): Transform {
  return (doc, meta) => {
    try {
      return step(doc, meta);
    } catch (error) {
      throw withLocation(error, path, name);
    }
  };
}

function write(field: Field, doc: Document, value: Found | undefined, path: string): void {
  try {
    field.set(doc, value);
  } catch (error) {
    throw withLocation(error, path, field.name);
  }
}

/** Gives undefined to leave the target as it is. */
type Change = (value: Value, ...record: Parameters<Transform>) => Value | undefined;

/** A missing or null field is left alone. */
function rewrite(from: string, to: string, path: string, change: Change): Transform {
  const [source, target] = [new Field(from), new Field(to)];
  return onField(path, from, (doc, meta) => {
    target.set(
      doc,
      mapFound(source.find(doc), (value) => (value === null ? undefined : change(value, doc, meta))),
    );
    return doc;
  });
}

function extractFrom(name: string, path: string, extract: Extract, appends?: (field: Field) => boolean): Transform {
  const [source, setFields] = [new Field(name), extracting(extract, appends)];
  return onField(path, name, (doc) => {
    setFields(source.find(doc) ?? null, doc);
    return doc;
  });
}

/** For a step whose target may be the field that it reads, whose text then makes way for an object. */
function extractInto({ field, target }: { field: string; target?: string }, path: string, extract: Extract): Transform {
  if (target !== field) return extractFrom(field, path, extract);
  const [own, setFields] = [new Field(field), extracting(extract)];
  return rewrite(field, field, path, (text) => {
    const scratch: Document = {};
    setFields(text, scratch);
    return own.get(scratch);
  });
}

/** Like `remove`, it takes a dotted name both as one key and as a path, so that neither is left in the clear. */
function hiding(names: string[], path: string, hide: Hide): Transform {
  const fields = fieldSet(names);
  return onField(path, names.join(", "), (doc, meta) =>
    fields.changed(doc, (value) => hiddenWithin(value, hide, meta())),
  );
}

const converter = (type: Conversion): ((value: Value) => Value) => itemByItem((value) => convert(value, type));
const fieldSet = (names: string[]): FieldSet => new FieldSet(names.map((name) => new Field(name)));

const parsedJson = (value: Value): Value => parseRecordJson(textOf(value));

function inOrder(steps: Transform[]): Transform {
  return (doc, meta) => {
    let result: Document | undefined = doc;
    for (const step of steps) result &&= step(result, meta);
    return result;
  };
}

function replacingDocument({ ".": source = "", ...others }: SpecOf<"set">, path: string): Transform {
  if (Object.keys(others).length > 0) {
    throw invalidSpec(path, 'sets the whole document with ".", so it can set no field.');
  }
  const evaluate = compileExpression(source, path);
  return onField(path, ".", (doc, meta) => {
    const result = evaluate(doc, meta);
    if (!isDocument(result)) throw invalidRecord("The expression did not give a map.");
    return { ...result };
  });
}

/** A message has a time, and a file has the time at which it was last written. */
const timeOfRecord: Expression = (_, meta) => {
  const { timestamp, modified } = meta();
  return timestamp ?? modified ?? null;
};

export const goesOnAfterFailure = (spec: TransformSpec): boolean =>
  (spec.tagOnFailure ?? spec.failureField) !== undefined;

// The API server sorts a map's keys, so `set` and `rename` read all their values before they write any.
const COMPILERS: Compilers = {
  filter(source, path) {
    const keeps = compileCondition(source, path);
    return (doc, meta) => {
      try {
        return keeps(doc, meta) ? doc : undefined;
      } catch (error) {
        throw isBlamedOn("record", error) ? new Fault("record", "FilterFailed", error.message, path) : error;
      }
    };
  },
  set(sources, path) {
    if (sources["."] !== undefined) return replacingDocument(sources, path);
    const sets = Object.entries(sources).map(([name, source]) => ({
      field: new Field(name),
      evaluate: compileExpression(source, `${path}.${name}`),
    }));
    return (doc, meta) => {
      const values = sets.map(({ evaluate }) => evaluate(doc, meta));
      sets.forEach(({ field }, index) => write(field, doc, values[index] ?? null, path));
      return doc;
    };
  },
  rename(names, path) {
    const moves = Object.entries(names).map(([from, to]) => ({ from: new Field(from), to: new Field(to) }));
    const sources = moves.map(({ from }) => from);
    const plain = new FieldSet(sources.filter(({ splits }) => splits.length === 0));
    const dotted = sources.filter(({ splits }) => splits.length > 0);
    const vacated = new FieldSet(dotted);
    return (doc) => {
      const values = moves.map(({ from }) => from.find(doc));
      const renamed = plain.without(doc);
      for (const from of dotted) {
        const marks = mapFound(from.find(renamed), () => MOVED);
        from.set(renamed, marks);
      }
      moves.forEach(({ to }, index) => write(to, renamed, values[index], path));
      return dotted.length > 0 ? vacated.without(renamed, (value) => value === MOVED) : renamed;
    };
  },
  lowercaseNames: (_, path) => (doc) => {
    const lowered: Document = {};
    for (const name in doc) {
      const lower = name.toLowerCase();
      if (Object.hasOwn(lowered, lower)) {
        const message = `${path}: two fields would be called "${excerpt(lower, 80)}".`;
        throw new Fault("record", "TransformFailed", message, path);
      }
      setOwn(lowered, lower, doc[name] ?? null);
    }
    return lowered;
  },
  remove(names) {
    const fields = fieldSet(names);
    return (doc) => fields.without(doc);
  },
  keep(names) {
    const fields = fieldSet(names);
    return (doc) => fields.only(doc);
  },
  convert: (types, path) =>
    inOrder(Object.entries(types).map(([name, type]) => rewrite(name, name, path, converter(type)))),
  parseJson({ field, target = field, keepField, shallow }, path) {
    if (target !== ".") return rewrite(field, target, path, parsedJson);
    const source = new Field(field);
    const parsedField = new FieldSet([source]);
    return onField(path, field, (doc) => {
      const value = source.get(doc) ?? null;
      if (value === null) return doc;
      const parsed = parsedJson(value);
      if (!isDocument(parsed)) throw invalidRecord("Only a JSON object can be merged into the document.");
      const rest = keepField ? doc : parsedField.without(doc);
      return shallow ? { ...rest, ...parsed } : merge(rest, parsed);
    });
  },
  date(spec, path) {
    const { field, target = field, timeZoneField, yearFrom } = spec;
    const parse = compileDate(spec, path);
    const zone = timeZoneField === undefined ? undefined : new Field(timeZoneField);
    const latest = yearFrom === undefined ? timeOfRecord : compileExpression(yearFrom, `${path}.yearFrom`);
    return rewrite(field, target, path, (value, doc, meta) => {
      const context: DateContext = { zone: zone && (() => zone.get(doc)), latest: () => latest(doc, meta) };
      return Array.isArray(value) ? itemByItem((item) => parse(item, context))(value) : parse(value, context);
    });
  },
  grok(spec, path) {
    const overwritten = new Set(spec.overwrite?.map((name) => fieldWithin(undefined, name).name));
    const appends = spec.append ? ({ name }: Field) => !overwritten.has(name) : undefined;
    return extractFrom(spec.field, path, compileGrok(spec, path), appends);
  },
  dissect: (spec, path) => extractInto(spec, path, compileDissect(spec, path)),
  kv: (spec, path) => extractInto(spec, path, compileKv(spec, path)),
  csv: (spec, path) => extractInto(spec, path, compileCsv(spec)),
  geoip: (spec, path, step) => extractInto(spec, path, compileGeoip(spec, path, goesOnAfterFailure(step))),
  userAgent: (spec, path) => extractInto(spec, path, compileUserAgent(spec)),
  dictionary(spec, path) {
    const { field, target = field } = spec;
    const lookUp = compileDictionary(spec, path);
    const fallback = spec.default === undefined ? undefined : compileExpression(spec.default, `${path}.default`);
    return rewrite(field, target, path, (value, doc, meta) => {
      const translated = (key: Value): Value | undefined => {
        const found = lookUp(key);
        return found === undefined ? fallback?.(doc, meta) : found;
      };
      if (!Array.isArray(value)) return translated(value);
      // An item with no entry keeps its place, so that the two lists stay in step.
      return itemByItem((key) => translated(key) ?? (target === field ? key : null))(value);
    });
  },
  lookup: (spec, path) => onField(path, spec.target, compileLookup(spec, path)),
  dedot(spec, path) {
    const dedotted = compileDedot(spec);
    if (spec.fields) return inOrder(spec.fields.map((name) => rewrite(name, name, path, dedotted)));
    return onField(path, ".", (doc) => dedotted(doc) as Document);
  },
  embed: compileEmbed,
  hash: (spec, path) => hiding(spec.fields, path, compileHash(spec, path)),
  mask: (spec, path) => hiding(spec.fields, path, compileMask(spec, path)),
  split(_, path) {
    throw invalidSpec(path, "cannot be used here, where each record makes one document.");
  },
};

export function operationOf(spec: TransformSpec): string {
  return OPERATIONS.find((name) => spec[name] !== undefined) ?? "";
}

function compileOperation<Name extends Operation>(
  name: Name,
  spec: TransformSpec[Name],
  step: TransformSpec,
  path: string,
): Transform[] {
  return spec === undefined ? [] : [COMPILERS[name](spec, `${path}.${name}`, step)];
}

/** What a step with `tagOnFailure` or `failureField` does to a record that it failed on. It changes the document. */
export function compileFailureMark({ tagOnFailure = [], failureField }: TransformSpec, path: string): Transform {
  const flag = failureField === undefined ? undefined : new Field(failureField);
  return (doc) => {
    if (flag) write(flag, doc, true, `${path}.failureField`);
    return withTags(doc, tagOnFailure);
  };
}

function goingOn(step: Transform, spec: TransformSpec, path: string): Transform {
  if (spec.hash ?? spec.mask ?? spec.remove ?? spec.keep) {
    throw invalidSpec(path, "cannot go on after a failure, which would let through what it is meant to keep out.");
  }
  const mark = compileFailureMark(spec, path);
  return (doc, meta) => {
    // A step changes only the top level in place, so a shallow copy keeps a failed step from leaving half of its work.
    const outcome = unlessRejected(() => ({ doc: step({ ...doc }, meta) }));
    return outcome ? outcome.doc : mark(doc, meta);
  };
}

function onlyIf(applies: Expression<boolean>, step: Transform): Transform {
  return (doc, meta) => (applies(doc, meta) ? step(doc, meta) : doc);
}

function compileStep(spec: TransformSpec, index: number): Transform {
  const path = `spec.transforms[${index}]`;
  let [step] = OPERATIONS.flatMap((name) => compileOperation(name, spec[name], spec, path));
  if (!step) throw invalidSpec(path, "names no operation.");
  if (spec.when !== undefined) step = onlyIf(compileCondition(spec.when, `${path}.when`), step);
  if (goesOnAfterFailure(spec)) step = goingOn(step, spec, path);
  const isDone = compileIsDone(spec);
  return isDone ? onlyIf((_, meta) => !isDone(meta()), step) : step;
}

/** `first` is the position of `specs[0]` in `spec.transforms`, for a slice of that list. */
export function compileTransforms(specs: TransformSpec[], first = 0): Transform {
  return inOrder(specs.map((spec, index) => compileStep(spec, first + index)));
}
