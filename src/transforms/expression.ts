import type { ASTNode } from "@marcbachmann/cel-js";
import { excerpt, Fault, invalidSpec, messageOf } from "../core/fault.ts";
import { type Document, ExactNumber, getOwn, isDocument, type Value } from "../core/json.ts";
import { descendants, parseProgram, type Program, syntaxOf } from "./cel-environment.ts";
import { Fractions, fromCel, toCel } from "./cel-values.ts";

/** `meta` is a function because few expressions need it. */
export type Expression<Result = Value> = (doc: Document, meta: () => Document) => Result;

function summary(error: unknown): string {
  return excerpt((error as { summary?: string }).summary ?? messageOf(error));
}

/** The object and the literal field name of `a.b` or `a["b"]`. */
export function selection(node: ASTNode): [ASTNode, string] | undefined {
  if (node.op === "." || node.op === ".?") return node.args;
  if (node.op !== "[]" && node.op !== "[?]") return undefined;
  const [object, key] = node.args;
  return key.op === "value" && typeof key.args === "string" ? [object, key.args] : undefined;
}

export const isVariable = (node: ASTNode, name: string): boolean => node.op === "id" && node.args === name;

/** The top-level fields that an expression reads from a variable, or undefined if it may read any. */
function fieldsRead(ast: ASTNode, variable: string): string[] | undefined {
  const nodes = descendants(ast);
  const fields = nodes.map(selection).flatMap((pair) => (pair && isVariable(pair[0], variable) ? [pair[1]] : []));
  return fields.length === nodes.filter((node) => isVariable(node, variable)).length ? [...new Set(fields)] : undefined;
}

/** The top-level fields that a valid expression reads from `doc` or `meta`, or undefined if it may read any. */
export function fieldsReadBy(source: string, variable: "doc" | "meta"): string[] | undefined {
  // Callers ask this of a default such as `true`, which is no reason to load the parser.
  return source.includes(variable) ? fieldsRead(syntaxOf(source), variable) : [];
}

/** Whether a valid expression depends on the document, and not only on `meta`. */
export function readsDocument(source: string): boolean {
  return fieldsReadBy(source, "doc")?.length !== 0;
}

/** The steps of an expression that is only a path, such as `doc.a.b`. */
function plainPath(node: ASTNode): string[] | undefined {
  if (isVariable(node, "doc")) return [];
  const pair = node.op === "." || node.op === "[]" ? selection(node) : undefined;
  return pair && plainPath(pair[0])?.concat(pair[1]);
}

/** The dotted names of the fields that a valid expression reads or tests for, with those of their parents. */
export function namesRead(source: string): string[] {
  const nameOf = (node: ASTNode): string | undefined => {
    const [object, key] = selection(node) ?? [];
    if (!object) return undefined;
    if (isVariable(object, "doc")) return key;
    const parent = nameOf(object);
    return parent && `${parent}.${key}`;
  };
  return source.includes("doc") ? descendants(syntaxOf(source)).flatMap((node) => nameOf(node) ?? []) : [];
}

function follow(doc: Document, path: string[]): Value | undefined {
  let value: Value | undefined = doc;
  for (const step of path) value = isDocument(value) ? getOwn(value, step) : undefined;
  return value;
}

/** For the commonest expressions: a path, and a path compared with a text. The function gives undefined to leave it to CEL. */
function shortcutOf(ast: ASTNode): ((doc: Document) => Value | undefined) | undefined {
  const [subject, other] = ast.op === "==" || ast.op === "!=" ? ast.args : [ast];
  const steps = plainPath(subject);
  if (!steps?.length) return undefined;
  if (!other) return (doc) => follow(doc, steps);
  if (other.op !== "value" || typeof other.args !== "string") return undefined;
  return (doc) => {
    const value = follow(doc, steps);
    return typeof value === "string" ? (value === other.args) === (ast.op === "==") : undefined;
  };
}

function celView(document: Document, fields: string[] | undefined, fractions: Fractions): unknown {
  if (!fields) return toCel(document, fractions);
  const view = new Map<string, unknown>();
  for (const field of fields) {
    const value = getOwn(document, field);
    if (value !== undefined) view.set(field, toCel(value, fractions));
  }
  return view;
}

function checkedProgram(source: string, path: string, types?: string[]): Program {
  let program;
  try {
    program = parseProgram(source);
  } catch (error) {
    const hint = summary(error).startsWith("Unknown variable") ? " Write a field as doc.name, and text in quotes." : "";
    throw invalidSpec(path, `${summary(error)}.${hint}`);
  }
  if (types && ![...types, "dyn"].includes(program.type)) {
    throw invalidSpec(path, `gives ${program.type}, but must give ${types.join(" or ")}.`);
  }
  return program;
}

function expressionFault(path: string, problem: string): Fault {
  return new Fault("record", "ExpressionFailed", `${path}: ${problem}`, path);
}

export function compileExpression(source: string, path: string, types?: string[]): Expression {
  const { run, ast } = checkedProgram(source, path, types);
  const [docFields, metaFields] = [fieldsRead(ast, "doc"), fieldsRead(ast, "meta")];
  const shortcut = shortcutOf(ast);
  return (doc, meta) => {
    const direct = shortcut?.(doc);
    if (direct !== undefined) return direct;
    const fractions = new Fractions();
    try {
      const metaView = metaFields?.length === 0 ? undefined : celView(meta(), metaFields, fractions);
      return fromCel(run({ doc: celView(doc, docFields, fractions), meta: metaView }), fractions);
    } catch (error) {
      const hint = summary(error).startsWith("No such key")
        ? ` The record has: ${excerpt(Object.keys(doc).join(", "))}.`
        : "";
      throw expressionFault(path, `${summary(error)}.${hint}`);
    }
  };
}

/** Like `compileExpression`, but one that is only a path, such as `doc.a.b`, gives null where the field is missing. */
export function compileNullable(source: string, path: string): Expression {
  const evaluate = compileExpression(source, path);
  const steps = plainPath(syntaxOf(source));
  return steps?.length ? (doc) => follow(doc, steps) ?? null : evaluate;
}

export function compileCondition(source: string, path: string): Expression<boolean> {
  const evaluate = compileExpression(source, path, ["bool"]);
  return (doc, meta) => {
    const result = evaluate(doc, meta);
    if (typeof result === "boolean") return result;
    throw expressionFault(path, `gave ${excerpt(JSON.stringify(result))}, not true or false.`);
  };
}

/** For an id, a routing value or an index name: non-empty text, or a number as it is spelled. */
export function compileName(source: string, path: string): Expression<string> {
  const evaluate = compileExpression(source, path, ["string", "int"]);
  return (doc, meta) => {
    const result = evaluate(doc, meta);
    if (typeof result === "string" && result !== "" && result.isWellFormed()) return result;
    if (typeof result === "number" || result instanceof ExactNumber) return JSON.stringify(result);
    throw expressionFault(path, `gave ${excerpt(JSON.stringify(result))}, not text or a number.`);
  };
}

/**
 * Tells a record that has none of the top-level fields which the expressions read. Under Upsert, the document keeps
 * those fields, and so must keep whatever a step has made of them.
 */
export function compileLacksInputs(sources: string[]): (doc: Document) => boolean {
  const read = sources.map((source) => fieldsReadBy(source, "doc"));
  const names = read.includes(undefined) ? [] : read.flatMap((own) => own ?? []);
  return (doc) => names.length > 0 && names.every((name) => !Object.hasOwn(doc, name));
}
