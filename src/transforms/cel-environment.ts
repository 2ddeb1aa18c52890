// The CEL dialect that expressions are written in.
import type { ASTNode } from "@marcbachmann/cel-js";
import { onFirstUse } from "../core/lazy.ts";
import { cel, FUNCTIONS, PATTERN_METHODS, regexOf } from "./cel-functions.ts";

/**
 * The library's `matches` can take exponential time, its ASCII functions change other letters too, and its `join` takes
 * only text. They cannot be overridden, so calls to them are renamed in the source text.
 */
const CORRECTED = new Map([
  ["matches", "matchesBounded"],
  ["lowerAscii", "lowerAsciiOnly"],
  ["upperAscii", "upperAsciiOnly"],
  ["join", "joinAny"],
]);

// JSON does not promise that a field is always an integer or always a fraction.
const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
};

const environment = onFirstUse(() => {
  const dialect = new (cel().Environment)({ homogeneousAggregateLiterals: false, enableOptionalTypes: true })
    .registerVariable("doc", "map")
    .registerVariable("meta", "map");
  for (const [signature, handler] of Object.entries(FUNCTIONS)) dialect.registerFunction(signature, handler);
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (left: number | bigint, right: number | bigint): number => apply(Number(left), Number(right));
    dialect.registerOperator(`int ${operator} double: double`, mixed);
    dialect.registerOperator(`double ${operator} int: double`, mixed);
  }
  return dialect;
});

function nodesIn(value: unknown): ASTNode[] {
  if (Array.isArray(value)) return value.flatMap(nodesIn);
  return typeof value === "object" && value !== null && "op" in value ? [value as ASTNode] : [];
}

export function descendants(root: ASTNode): ASTNode[] {
  const nodes = [root];
  for (const node of nodes) nodes.push(...nodesIn(node.args));
  return nodes;
}

/** Only parses, in linear time. Checking types and compiling patterns can take much longer. */
export function syntaxOf(source: string): ASTNode {
  return environment().parse(source).ast;
}

function withCorrectedCalls(source: string): string {
  const edits: { at: number; name: string; replacement: string }[] = [];
  for (const node of descendants(syntaxOf(source))) {
    if (node.op !== "rcall") continue;
    const [name, receiver, [argument]] = node.args;
    // Compiled now, so that a bad pattern is the manifest's fault and not each record's.
    const pattern = PATTERN_METHODS.includes(name) && argument?.op === "value" && argument.args;
    if (typeof pattern === "string") regexOf(pattern);
    const replacement = CORRECTED.get(name);
    if (!replacement) continue;
    const gap = /^(?:[\s).]|\/\/.*)*/.exec(source.slice(receiver.end))?.[0] ?? "";
    edits.push({ at: receiver.end + gap.length, name, replacement });
  }
  return edits
    .sort((first, second) => second.at - first.at)
    .reduce(
      (text, { at, name, replacement }) => text.slice(0, at) + replacement + text.slice(at + name.length),
      source,
    );
}

export interface Program {
  run: (variables: { doc: unknown; meta: unknown }) => unknown;
  ast: ASTNode;
  type: string;
}

/** Parses and type-checks an expression, throwing the library's error. */
export function parseProgram(source: string): Program {
  const run = environment().parse(withCorrectedCalls(source));
  const { error, type = "dyn" } = run.check();
  if (error) throw error;
  return { run, ast: run.ast, type };
}
