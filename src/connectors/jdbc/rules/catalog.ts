// What the rules need to know of a database's tables, views and functions.
import type { Column } from "../database.ts";
import type { TableName } from "../log/row-change.ts";

export interface ValueType {
  /** Types of one family compare with each other as each does with itself. Absent if no rule may use the type. */
  family?: string;
  /** Types of one form print a value alike. "integer", "text" and "uuid" also keep that text when cast to text. */
  form: string;
}

export interface TableColumn extends Column, ValueType {
  /** Whether equal values always have the same text, which a case-insensitive collation does not promise. */
  isExact: boolean;
  /** Of an integer. */
  range?: [bigint, bigint];
  /** If set, `family` and `range` describe the elements. */
  isArray?: boolean;
  isNullable: boolean;
  isGenerated: boolean;
  /** Set if the user may not select it. */
  isDenied?: boolean;
}

/** Why something cannot be followed as well as it might, and the statements that would help. */
export interface Obstacle {
  message: string;
  advice?: string[];
}

/** A foreign key whose actions change rows and leave no trace in the log. */
export interface Cascade {
  columns: string[];
  parent: TableName;
  referenced: string[];
  onDelete?: "delete" | "update";
  onUpdate: boolean;
}

export interface Relation extends TableName {
  /** For a statement. */
  quoted: string;
  /** Whether its name alone finds it. */
  isVisible: boolean;
  columns: TableColumn[];
  /** A view's SELECT. */
  definition?: string;
  uniqueKeys: string[][];
  /** The first column of each index. */
  indexed: string[];
  isPartitioned?: boolean;
  /** Set if some or all of its changes never reach the log. */
  unlogged?: Obstacle & { isWhole: boolean };
  /** The columns whose old values the log carries, and how to get the rest. Absent if it carries all. */
  identity?: { columns: string[]; advice: string[] };
  /** The conditions of its row-level security, if that is on. */
  policies?: { text: string; bindsUser: boolean };
  cascades: Cascade[];
  /** Set if a change to any column may hide a row, as in a system-versioned table. */
  hasHiddenColumns?: boolean;
  /** Everything that the catalog said, for the fingerprint. */
  facts: unknown;
}

export interface Routine {
  name: string;
  /** Its source, if that may name tables and other functions. */
  body?: string;
  /** Set if its result can change when no table that `body` names does. */
  obstacle?: Obstacle;
  /** For the fingerprint, if there is more to know. */
  facts?: unknown;
}

export interface CatalogEntries {
  relations: Relation[];
  routines: Routine[];
}

/** All that the rules need of one kind of database. */
export interface CatalogReader {
  isMysql: boolean;
  /** Whether the names of tables and their aliases ignore letter case. */
  foldsTableNames: boolean;
  /** Gives whatever is called by one of the words, in a schema that is searched or is among them. */
  read(words: ReadonlySet<string>): Promise<CatalogEntries>;
  /** Spells a statement so that PostgreSQL's parser finds the same structure in it. It throws if it cannot. */
  respell(text: string, isStored: boolean): string;
}

export const labelOf = ({ schema, name }: TableName): string => `${schema}.${name}`;

export const columnOf = (relation: Relation, name: string): TableColumn | undefined =>
  relation.columns.find((column) => column.name === name);

export const isUniqueBy = ({ uniqueKeys }: Relation, columns: Pick<Column, "name">[]): boolean =>
  uniqueKeys.some((key) => key.every((name) => columns.some((column) => column.name === name)));

export function integerRange(bits: number, isUnsigned = false): [bigint, bigint] {
  const count = 2n ** BigInt(bits);
  return isUnsigned ? [0n, count - 1n] : [-count / 2n, count / 2n - 1n];
}

/** Rules only pass a column's text around. */
export const textColumn = (name: string): Column => ({ name, kind: "other", decode: (text) => text });

/** Whatever could be a name, even within a string or a comment. It makes no assumption about the text's syntax. */
export function wordsIn(text: string): string[] {
  const bare = text.match(/[\w$\P{ASCII}]+|[-+*/<>=~!@#%^&|?]+/gu) ?? [];
  const quoted = [...text.matchAll(/(["`])(?=((?:(?!\1).|\1\1){1,128})\1)/gsu)].map(([, quote = "", name = ""]) =>
    name.replaceAll(quote + quote, quote),
  );
  return [...bare, ...bare.map((word) => word.replace(/[A-Z]/g, (letter) => letter.toLowerCase())), ...quoted];
}

export class Catalog {
  readonly reader: CatalogReader;
  readonly #entries: CatalogEntries;

  private constructor(reader: CatalogReader, entries: CatalogEntries) {
    this.reader = reader;
    this.#entries = entries;
  }

  /** Reads what the texts may name, then what those views, functions and foreign keys may name, and so on. */
  static async load(reader: CatalogReader, texts: string[], names: string[]): Promise<Catalog> {
    for (let words = new Set([...texts.flatMap(wordsIn), ...names]); ;) {
      const entries = await reader.read(words);
      const further = [
        ...entries.routines.flatMap(({ body = "" }) => wordsIn(body)),
        ...entries.relations.flatMap(({ definition = "", policies, cascades }) => [
          ...wordsIn(`${definition} ${policies?.text ?? ""}`),
          ...cascades.flatMap(({ parent }) => [parent.schema, parent.name]),
        ]),
      ];
      if (further.every((word) => words.has(word))) return new Catalog(reader, entries);
      words = words.union(new Set(further));
    }
  }

  sameTable(first: string | undefined, second: string): boolean {
    return first === second || (this.reader.foldsTableNames && first?.toLowerCase() === second.toLowerCase());
  }

  sameColumn(first: string | undefined, second: string): boolean {
    return first === second || (this.reader.isMysql && first?.toLowerCase() === second.toLowerCase());
  }

  relation(name: string, schema?: string): Relation | undefined {
    return this.relationsCalled(name).find((each) => (schema ? this.sameTable(each.schema, schema) : each.isVisible));
  }

  relationsCalled(name: string): Relation[] {
    return this.#entries.relations.filter((each) => this.sameTable(each.name, name));
  }

  routinesCalled(name: string): Routine[] {
    return this.#entries.routines.filter((each) => this.sameColumn(each.name, name));
  }
}
