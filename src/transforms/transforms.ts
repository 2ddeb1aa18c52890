import type { TransformSpec } from "../api/transforms.ts";
import { Fault, invalidRecord, invalidSpec, isBlamedOn } from "../core/fault.ts";
import { type Document, isDocument, merge, parseRecordJson, type Value } from "../core/json.ts";
import { convert } from "./convert.ts";
import { compileDate } from "./date.ts";
import { compileCondition, compileExpression, type Expression } from "./expression.ts";
import { Field } from "./field.ts";
import { compileGrok } from "./grok.ts";

/** May change the document in place. Undefined means that the record is filtered out. */
export type Transform = Expression<Document | undefined>;

type Operation = Exclude<keyof TransformSpec, "when">;
type Compilers = { [Name in Operation]: (spec: NonNullable<TransformSpec[Name]>, path: string) => Transform };

/** A step over one field's value. A missing or null field is left alone. */
function onValue(name: string, path: string, step: (value: Value, doc: Document) => Document): Transform {
  const field = new Field(name);
  return (doc) => {
    const value = field.get(doc) ?? null;
    try {
      return value === null ? doc : step(value, doc);
    } catch (error) {
      throw isBlamedOn("record", error)
        ? new Fault("record", "TransformFailed", `${path}, field "${name}": ${error.message}`)
        : error;
    }
  };
}

function rewrite(from: string, to: string, path: string, change: (value: Value) => Value): Transform {
  const target = new Field(to);
  return onValue(from, path, (value, doc) => {
    target.set(doc, change(value));
    return doc;
  });
}

function textOf(value: Value): string {
  if (typeof value !== "string") throw invalidRecord("It is not text.");
  return value;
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
        throw isBlamedOn("record", error) ? new Fault("record", "FilterFailed", error.message) : error;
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
      sets.forEach(({ field }, index) => field.set(doc, values[index] ?? null));
      return doc;
    };
  },
  rename(names) {
    const moves = Object.entries(names).map(([from, to]) => ({ from: new Field(from), to: new Field(to) }));
    const remove = Field.remover(moves.map(({ from }) => from));
    return (doc) => {
      const values = moves.map(({ from }) => from.get(doc));
      const renamed = remove(doc);
      moves.forEach(({ to }, index) => {
        if (values[index] !== undefined) to.set(renamed, values[index]);
      });
      return renamed;
    };
  },
  remove: (names) => Field.remover(names.map((name) => new Field(name))),
  keep(names) {
    const fields = names.map((name) => new Field(name));
    return (doc) => {
      const kept = {};
      for (const field of fields) field.copy(doc, kept);
      return kept;
    };
  },
  convert: (types, path) =>
    inOrder(Object.entries(types).map(([name, type]) => rewrite(name, name, path, (value) => convert(value, type)))),
  parseJson({ field, target = field }, path) {
    if (target !== ".") return rewrite(field, target, path, (value) => parseRecordJson(textOf(value)));
    const remove = Field.remover([new Field(field)]);
    return onValue(field, path, (value, doc) => {
      const parsed = parseRecordJson(textOf(value));
      if (!isDocument(parsed)) throw invalidRecord("Only a JSON object can be merged into the document.");
      return merge(remove(doc), parsed);
    });
  },
  date: (spec, path) => rewrite(spec.field, spec.target ?? spec.field, path, compileDate(spec, path)),
  grok(spec, path) {
    const extract = compileGrok(spec, path);
    return onValue(spec.field, path, (value, doc) => {
      extract(textOf(value), doc);
      return doc;
    });
  },
};

function compileOperation<Name extends Operation>(name: Name, spec: TransformSpec[Name], path: string): Transform[] {
  return spec === undefined ? [] : [COMPILERS[name](spec, `${path}.${name}`)];
}

function compileStep(spec: TransformSpec, index: number): Transform {
  const path = `spec.transforms[${index}]`;
  const [step] = (Object.keys(COMPILERS) as Operation[]).flatMap((name) => compileOperation(name, spec[name], path));
  if (!step) throw invalidSpec(path, "names no operation.");
  if (spec.when === undefined) return step;
  const applies = compileCondition(spec.when, `${path}.when`);
  return (doc, meta) => (applies(doc, meta) ? step(doc, meta) : doc);
}

export function compileTransforms(specs: TransformSpec[]): Transform {
  return inOrder(specs.map(compileStep));
}
