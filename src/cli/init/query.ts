// Writes the query, key, folds and cursors of a document whose tables are known.
import type { FoldSpec } from "../../connectors/jdbc/schema.ts";
import { at, chunksBySize } from "../../core/collections.ts";
import type { Catalog, Table, TableColumn } from "./catalog.ts";
import { unique, withinBytes } from "./draft.ts";
import { type Joined, type Link, pathTo, sidesOf } from "./joins.ts";
import { fieldNameOf } from "./mappings.ts";

const LINE_WIDTH = 100;
/** PostgreSQL cuts a name at 63 bytes. This leaves room for a number. */
const MAX_ALIAS_BYTES = 59;
/** Whoever may search an index may read all of it. */
const CREDENTIAL = /passw(or)?d|passphrase|secret|(^|_)(pwd|salt)$|token(_?hash)?$|(api|private)_?key/i;
/** Rows cannot be paged by these types. */
const UNORDERED_IN_MYSQL = /^(enum|set|float|bit)$/;
const TIME_TYPE = /^(timestamp|datetime)/;
const UPDATE_TIME =
  /^(last_?|date_?|time_?)?(updated?|modified|changed|edited|modification)(_?(at|on|date|time|timestamp|ts|utc))?$/i;

/** The document itself, or each object of one fold. */
interface Level {
  /** The fold's name. Absent for the document. */
  name?: string;
  fields: Set<string>;
  columns: Record<string, string>;
}

export interface Cursor {
  table: Table;
  column: TableColumn;
  change: { table?: string; query?: string; key: string[]; cursor: string };
}

/** `artist_id` gives `artist`, and `ArtistId` gives `Artist`. */
function nameOfLink(link: Link, { name }: Table): string {
  const { role, key, from } = link;
  const stem = key.columns.length === 1 ? at(key.columns, 0).replace(/(?<=.)(_id|_ID|(?<=[a-z])I[dD])$/, "") : name;
  if (role === "parent") return /^id$/i.test(stem) ? name : stem;
  const hasSiblings = from.table.children.some((other) => other !== key && other.child === key.child);
  return hasSiblings && stem !== name ? `${name}_${stem}` : name;
}

const comment = (text: string): string => `-- ${text.replace(/[\s\p{Cc}]+/gu, " ")}`;

export class DocumentQuery {
  readonly key: string[] = [];
  readonly fold: Record<string, FoldSpec> = {};
  /** The database's type for each field, by its dotted name. */
  readonly types = new Map<string, string>();
  /** The columns that are left out because they look like credentials. */
  readonly withheld = new Set<string>();
  readonly #joined: Joined[];
  readonly #quote: Catalog["quote"];
  /** The key's columns, as the query selects them. */
  readonly #keyValues: string[] = [];
  readonly #keyColumns: string[];
  readonly #isPostgres: boolean;
  readonly #aliases = new Set<string>();
  readonly #selected: { about: string; items: string[] }[] = [];

  /** `joined` begins with the document's own table, whose columns `key` names. */
  constructor(joined: Joined[], key: string[], { quote }: Catalog, isPostgres: boolean) {
    this.#joined = joined;
    this.#quote = quote;
    this.#keyColumns = key;
    this.#isPostgres = isPostgres;
    const root = at(joined, 0);
    // The document's own fields are named first, so that they keep their names.
    const top: Level = { fields: this.#aliases, columns: {} };
    const places = new Map([[root, { level: top, prefix: "" }]]);
    for (const each of joined) {
      const { link, table } = each;
      const outer = (link && places.get(link.from)) ?? { level: top, prefix: "" };
      const name = link ? fieldNameOf(outer.prefix + nameOfLink(link, table)) : "";
      const place =
        link?.role === "child"
          ? { level: this.#levelIn(outer.level, name), prefix: "" }
          : { level: outer.level, prefix: name && `${name}_` };
      places.set(each, place);
      this.#select(each, place.level, place.prefix);
    }
  }

  get text(): string {
    const isJoin = this.#joined.length > 1;
    const groups = this.#selected.filter(({ items }) => items.length > 0);
    const lists = groups.map(({ about, items }) => {
      const lines = chunksBySize(items, LINE_WIDTH, (item) => item.length + 2).map((line) => line.join(", "));
      return `${isJoin ? `  ${comment(about)}\n` : ""}  ${[...lines].join(",\n  ")}`;
    });
    return `SELECT\n${lists.join(",\n")}\n${this.#from(this.#joined, "LEFT JOIN")}\n`;
  }

  /** One for each table that has a column for the time of its last update. */
  get cursors(): Cursor[] {
    return this.#joined.flatMap((joined) => {
      const { table } = joined;
      const times = table.columns.filter(({ type }) => TIME_TYPE.test(type));
      const column =
        times.find(({ isSetOnUpdate }) => isSetOnUpdate) ?? times.find(({ name }) => UPDATE_TIME.test(name));
      return column ? { table, column, change: this.#changeOf(joined, column.name) } : [];
    });
  }

  #changeOf(joined: Joined, cursor: string): Cursor["change"] {
    const { table, link } = joined;
    const [own, other] = link ? sidesOf(link) : [this.#keyColumns, this.#keyColumns];
    const key = this.#keyColumns.flatMap((name) => own[other.indexOf(name)] ?? []);
    const isCast = this.#keyValues.some((value) => value.startsWith("CAST("));
    const holdsKey = pathTo(joined).length <= 2 && key.length === this.#keyColumns.length && !isCast;
    if (holdsKey && !`${table.schema}${table.name}`.includes(".")) return { table: table.label, key, cursor };
    const names = this.#keyValues.map((_, position) => `key${position + 1}`);
    const items = [
      ...this.#keyValues.map((value, position) => `${value} AS ${at(names, position)}`),
      `${this.#column(joined, cursor)} AS changed_at`,
    ];
    return {
      query: `SELECT ${items.join(", ")}\n${this.#from(pathTo(joined), "JOIN")}\n`,
      key: names,
      cursor: "changed_at",
    };
  }

  #levelIn(outer: Level, wanted: string): Level {
    const field = unique(wanted, outer.fields);
    return { name: outer.name ? `${outer.name}.${field}` : field, fields: new Set(), columns: {} };
  }

  #select(joined: Joined, level: Level, prefix: string): void {
    const { table, link } = joined;
    const key = !link ? this.#keyColumns : link.role === "child" ? at(table.keys, 0) : [];
    // The table that it is joined to has these values already.
    const repeated = link ? sidesOf(link)[0] : [];
    const [items, aliases] = [[] as string[], new Map<string, string>()];
    for (const { name, type } of table.columns) {
      const isWithheld = CREDENTIAL.test(name) && !/^(bool|timestamp|date)/.test(type) && !key.includes(name);
      if (isWithheld) this.withheld.add(`${table.label}.${name}`);
      if (isWithheld || repeated.includes(name)) continue;
      const wanted = fieldNameOf(prefix + name);
      const field = unique(level.name ? wanted : this.#legal(wanted), level.fields);
      const alias = level.name ? unique(this.#legal(`${joined.alias}_${fieldNameOf(name)}`), this.#aliases) : field;
      const needsCast = !link && key.includes(name) && !this.#isPostgres && UNORDERED_IN_MYSQL.test(type);
      const value = needsCast
        ? `CAST(${this.#column(joined, name)}${type === "bit" ? " + 0" : ""} AS char)`
        : this.#column(joined, name);
      items.push(alias === name && !needsCast ? value : `${value} AS ${this.#quote(alias)}`);
      aliases.set(name, alias);
      level.columns[field] = alias;
      this.types.set(level.name ? `${level.name}.${field}` : field, type);
      if (!link && key.includes(name)) {
        [this.key[key.indexOf(name)], this.#keyValues[key.indexOf(name)]] = [alias, value];
      }
    }
    if (link?.role === "child" && level.name) {
      this.fold[level.name] = { columns: level.columns, distinctBy: key.flatMap((name) => aliases.get(name) ?? []) };
    }
    const about = !link
      ? `${table.label}: one document for each row`
      : link.role === "child"
        ? `${table.label}: the array ${level.name}`
        : `${table.label}: the fields ${level.name ? `${level.name}.` : ""}${prefix}*`;
    this.#selected.push({ about, items });
  }

  /** Shortens a name that is too long for an alias, or would be with a number. */
  #legal(name: string): string {
    if (Buffer.byteLength(name) <= MAX_ALIAS_BYTES + 4 && !this.#aliases.has(name.toLowerCase())) return name;
    return withinBytes(name, MAX_ALIAS_BYTES).trimEnd();
  }

  #column({ alias }: Joined, name: string): string {
    return `${this.#aliasOf(alias)}.${this.#quote(name)}`;
  }

  /** No reserved word is a single letter, with or without a number. */
  #aliasOf(alias: string): string {
    return /^[a-z]\d*$/.test(alias) ? alias : this.#quote(alias);
  }

  #from(tables: Joined[], join: string): string {
    const lines = tables.map((joined) => {
      const { table, link } = joined;
      const named = `${qualifiedName(table, this.#quote)} ${this.#aliasOf(joined.alias)}`;
      if (!link) return `FROM ${named}`;
      const [own, other] = sidesOf(link);
      const equalities = own.map(
        (name, place) => `${this.#column(joined, name)} = ${this.#column(link.from, at(other, place))}`,
      );
      return `${join} ${named} ON ${equalities.join(" AND ")}`;
    });
    return lines.join("\n");
  }
}

export const qualifiedName = ({ schema, name, isVisible }: Table, quote: Catalog["quote"]): string =>
  isVisible ? quote(name) : `${quote(schema)}.${quote(name)}`;
