import { type Conversion, type Operation, OPERATIONS, type SpecOf, type TransformSpec } from "../api/transforms.ts";
import { excerpt, Fault, invalidRecord, invalidSpec, isBlamedOn } from "../core/fault.ts";
import { type Document, isDocument, merge, parseRecordJson, setOwn, type Value } from "../core/json.ts";
import { convert } from "./convert.ts";
import { compileDate } from "./date.ts";
import { compileCondition, compileExpression, type Expression } from "./expression.ts";
import { FieldSet } from "./field-set.ts";
import { Field, type Found, mapFound } from "./field.ts";
import { compileGrok } from "./grok.ts";

/** May change the document in place. Undefined means that the record is filtered out. */
export type Transform = Expression<Document | undefined>;

type Compilers = { [Name in Operation]?: (spec: SpecOf<Name>, path: string) => Transform };

/** A placeholder for a renamed value, so that positions in a list do not shift until every rename is done. */
const MOVED: Document = Object.freeze({});

/** Names the step and the field in a fault that blames the record. */
function withLocation(error: unknown, path: string, name: string): unknown {
  if (!isBlamedOn("record", error)) return error;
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

/** A missing or null field is left alone. */
function rewrite(from: string, to: string, path: string, change: (value: Value) => Value): Transform {
  const [source, target] = [new Field(from), new Field(to)];
  const changeUnlessNull = (value: Value): Value | undefined => (value === null ? undefined : change(value));
  return onField(path, from, (doc) => {
    target.set(doc, mapFound(source.find(doc), changeUnlessNull));
    return doc;
  });
}

function itemByItem(change: (value: Value) => Value): (value: Value) => Value {
  const each = (value: Value): Value =>
    Array.isArray(value) ? value.map(each) : value === null ? null : change(value);
  return each;
}

const converter = (type: Conversion): ((value: Value) => Value) => itemByItem((value) => convert(value, type));
const fieldSet = (names: string[]): FieldSet => new FieldSet(names.map((name) => new Field(name)));

function parsedJson(value: Value): Value {
  if (typeof value !== "string") throw invalidRecord("It is not text.");
  return parseRecordJson(value);
}

function inOrder(steps: Transform[]): Transform {
  return (doc, meta) => {
    let result: Document | undefined = doc;
    for (const step of steps) result &&= step(result, meta);
    return result;
  };
}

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
    const plain = fieldSet(Object.keys(names).filter((name) => !name.includes(".")));
    const dotted = moves.map(({ from }) => from).filter(({ name }) => name.includes("."));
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
  parseJson({ field, target = field }, path) {
    if (target !== ".") return rewrite(field, target, path, parsedJson);
    const source = new Field(field);
    const parsedField = new FieldSet([source]);
    return onField(path, field, (doc) => {
      const value = source.get(doc) ?? null;
      if (value === null) return doc;
      const parsed = parsedJson(value);
      if (!isDocument(parsed)) throw invalidRecord("Only a JSON object can be merged into the document.");
      return merge(parsedField.without(doc), parsed);
    });
  },
  date: (spec, path) => rewrite(spec.field, spec.target ?? spec.field, path, itemByItem(compileDate(spec, path))),
  grok(spec, path) {
    const [source, extract] = [new Field(spec.field), compileGrok(spec, path)];
    return onField(path, spec.field, (doc) => {
      extract(source.find(doc) ?? null, doc);
      return doc;
    });
  },
};

export function operationOf(spec: TransformSpec): string {
  return OPERATIONS.find((name) => spec[name] !== undefined) ?? "";
}

function compileOperation<Name extends Operation>(name: Name, spec: TransformSpec[Name], path: string): Transform[] {
  const compile: Compilers[Name] = COMPILERS[name];
  return spec === undefined || !compile ? [] : [compile(spec, `${path}.${name}`)];
}

function compileStep(spec: TransformSpec, index: number): Transform {
  const path = `spec.transforms[${index}]`;
  const [step] = OPERATIONS.flatMap((name) => compileOperation(name, spec[name], path));
  if (!step) throw invalidSpec(path, "names no operation.");
  if (spec.when === undefined) return step;
  const applies = compileCondition(spec.when, `${path}.when`);
  return (doc, meta) => (applies(doc, meta) ? step(doc, meta) : doc);
}

/** `first` is the position of `specs[0]` in `spec.transforms`, for a slice of that list. */
export function compileTransforms(specs: TransformSpec[], first = 0): Transform {
  return inOrder(specs.map((spec, index) => compileStep(spec, first + index)));
}
