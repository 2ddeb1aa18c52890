// Assembles rows from columns, by their definition and repetition levels.
import type { SchemaTree } from "hyparquet";
import { at } from "../../core/collections.ts";
import { type Document, setOwn, type Value } from "../../core/json.ts";
import { CLOSE_ARRAY, COMMA, OPEN_ARRAY } from "../json-writer.ts";
import { type ReadValue, type RowState, withWriter, writerOf, type WriteValue } from "../row-values.ts";
import { structReader } from "../structs.ts";
import { variantOf } from "../variant.ts";
import type { Column, Leaf } from "./column.ts";
import { isRepeated, nestingOf } from "./schema.ts";

type Levels = Omit<Leaf, "element">;

class Assembler {
  readonly columns: Column[] = [];
  readonly #row: RowState;
  readonly #openColumn: (leaf: Leaf) => Column;

  constructor(row: RowState, openColumn: (leaf: Leaf) => Column) {
    this.#row = row;
    this.#openColumn = openColumn;
  }

  struct({ children }: SchemaTree, levels: Levels, rows?: number): ReadValue {
    const fields = children.map((child) => ({ name: child.element.name, read: this.#field(child, levels) }));
    return structReader(this.#row, fields, rows);
  }

  #field(node: SchemaTree, outer: Levels): ReadValue {
    if (isRepeated(node)) return this.#repeated(outer, (levels) => this.#present(node, levels));
    if (node.element.repetition_type === "REQUIRED") return this.#present(node, outer);
    const definition = outer.definition + 1;
    const { read, first, skip } = this.#spanning(() => this.#present(node, { ...outer, definition }));
    const write = writerOf(read);
    return withWriter(
      () => (first.definition >= definition ? read() : (skip(), null)),
      (json) => (first.definition >= definition ? write(json) : (skip(), json.value(null))),
    );
  }

  #present(node: SchemaTree, levels: Levels): ReadValue {
    const nesting = nestingOf(node);
    if (nesting.kind === "leaf") {
      const column = this.#openColumn({ element: node.element, ...levels });
      this.columns.push(column);
      const take = (): Value => column.take();
      const write: WriteValue = (json) => column.write(json);
      return withWriter(
        () => this.#row.value(take),
        (json) => this.#row.write(json, write),
      );
    }
    if (nesting.kind === "list") {
      const { element, isWrapped } = nesting;
      return this.#repeated(levels, (inner) =>
        isWrapped ? this.#field(element, inner) : this.#present(element, inner),
      );
    }
    if (nesting.kind === "map") return this.#map(nesting.key, nesting.value, levels);
    if (nesting.kind === "struct") return this.struct(node, levels);
    const read = this.struct(node, { ...levels, isInVariant: true });
    return () => this.#row.value(() => variantOf(read()));
  }

  #map(key: SchemaTree, value: SchemaTree | undefined, levels: Levels): ReadValue {
    const readEntries = this.#repeated(levels, (inner) => {
      const [readKey, read] = [this.#field(key, inner), value && this.#field(value, inner)];
      return () => [this.#row.keyText(readKey()), read?.() ?? null];
    });
    return () => {
      const map: Document = {};
      for (const [name, item] of readEntries() as [string, Value][]) setOwn(map, name, item);
      return map;
    };
  }

  #repeated(outer: Levels, compile: (levels: Levels) => ReadValue): ReadValue {
    const levels = { ...outer, definition: outer.definition + 1, repetition: outer.repetition + 1 };
    const { read, first, skip } = this.#spanning(() => compile(levels));
    const write = writerOf(read);
    const readList = (): Value => {
      if (first.definition < levels.definition) return (skip(), []);
      const items = [read()];
      while (first.repetition === levels.repetition) items.push(read());
      return items;
    };
    return withWriter(readList, (json) => {
      json.byte(OPEN_ARRAY);
      if (first.definition < levels.definition) skip();
      else for (write(json); first.repetition === levels.repetition; write(json)) json.byte(COMMA);
      json.byte(CLOSE_ARRAY);
    });
  }

  /** Compiles a field and notes its columns. Where it is null or empty, each of them has one entry, which `skip` consumes. */
  #spanning(compile: () => ReadValue): { read: ReadValue; first: Column; skip: () => void } {
    const from = this.columns.length;
    const read = compile();
    const columns = this.columns.slice(from);
    const skip = (): void => {
      this.#row.addSize(1);
      for (const column of columns) column.skip();
    };
    return { read, skip, first: at(columns, 0) };
  }
}

export function rowReader(
  schema: SchemaTree,
  rows: number,
  row: RowState,
  openColumn: (leaf: Leaf) => Column,
): ReadValue {
  const assembler = new Assembler(row, openColumn);
  const read = assembler.struct(schema, { definition: 0, repetition: 0 }, rows);
  const write = writerOf(read);
  let left = rows;
  function countRow(): void {
    if (--left === 0 && assembler.columns.some(({ hasEnded }) => !hasEnded)) {
      throw new Error("a column holds more rows than its row group");
    }
  }
  const readRow = (): Value => {
    const value = read();
    countRow();
    return value;
  };
  const writeRow: WriteValue = (json) => {
    write(json);
    countRow();
  };
  return Object.assign(readRow, { write: writeRow, fields: read.fields });
}
