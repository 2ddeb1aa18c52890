// Random tables, and random transactions and DDL on them. Every table has the same columns: `id`, the references `a`, `b`
// and `s`, the payload `v`, and `u`, which no query reads. References stay near their row's id, so that the rows which
// one transaction changes are often joined to each other.
import { range } from "../../../src/core/collections.ts";

const TABLE_COUNT = 6;

export class RandomSchema {
  /** `size` is the number of ids. */
  constructor(random, dialect, size) {
    Object.assign(this, { random, size, isPostgres: dialect === "postgres" });
    this.tables = range(TABLE_COUNT).map((place) => this.#table(place));
  }

  chance = (percent) => this.random.below(100) < percent;
  #near = (id) => Math.min(this.size, Math.max(1, id + this.random.below(5) - 2));
  #code = (id) => `'${this.random.pick(["k", "k", "K"])}${id}'`;

  #table(place) {
    const { pick, below } = this.random;
    const layout = this.isPostgres
      ? pick(["plain", "plain", "plain", "partitioned", "inherited"])
      : pick(["plain", "plain", "plain", "partitioned"]);
    const parent = place > 0 && layout === "plain" && this.chance(35) ? below(place) : undefined;
    return {
      name: `t${place}`,
      layout: place < 2 ? "plain" : layout,
      identity: this.isPostgres ? pick(["FULL", "FULL", "FULL", "FULL", "FULL", "DEFAULT"]) : "FULL",
      integer: pick(["int", "int", "bigint", "smallint"]),
      ignoresCase: this.chance(this.isPostgres ? 25 : 75),
      // Only the first two tables are sure to be plain, and so fit to be referred to.
      foreignKey: parent !== undefined && {
        parent: `t${parent % 2}`,
        action: pick(["CASCADE", "CASCADE", "SET NULL"]),
      },
    };
  }

  /** The table itself and its parts. */
  #stores({ name, layout }) {
    if (!this.isPostgres || layout === "plain") return [name];
    return layout === "inherited" ? [name, `${name}_heir`] : [`${name}_low`, `${name}_high`];
  }

  #create(table) {
    const { name, layout, identity, integer, ignoresCase, foreignKey } = table;
    const collation = this.isPostgres
      ? ignoresCase
        ? "loose"
        : '"C"'
      : ignoresCase
        ? "utf8mb4_general_ci"
        : "utf8mb4_bin";
    const reference = foreignKey
      ? `, FOREIGN KEY (a) REFERENCES ${foreignKey.parent} (id) ON DELETE ${foreignKey.action} ON UPDATE CASCADE`
      : "";
    const create = `CREATE TABLE ${name} (id int PRIMARY KEY, a int, b ${integer} NOT NULL, s varchar(12) COLLATE ${collation}, v int, u int${reference})`;
    const indexes = ["a", "b", "s"].map((column) => `CREATE INDEX ${name}_${column} ON ${name} (${column})`);
    if (!this.isPostgres) {
      return [layout === "plain" ? create : `${create} PARTITION BY HASH (id) PARTITIONS 2`, ...indexes];
    }
    const half = this.size >> 1;
    const layouts = {
      plain: [create],
      inherited: [create, `CREATE TABLE ${name}_heir (PRIMARY KEY (id)) INHERITS (${name})`],
      partitioned: [
        `${create} PARTITION BY RANGE (id)`,
        `CREATE TABLE ${name}_low PARTITION OF ${name} FOR VALUES FROM (MINVALUE) TO (${half})`,
        `CREATE TABLE ${name}_high PARTITION OF ${name} FOR VALUES FROM (${half}) TO (MAXVALUE)`,
      ],
    };
    return [
      ...layouts[layout],
      ...indexes,
      ...this.#stores(table).map((store) => `ALTER TABLE ${store} REPLICA IDENTITY ${identity}`),
    ];
  }

  #insert({ name, layout }, ids) {
    const rows = ids.map(
      (id) => `(${id}, ${this.#value("a", id)}, ${this.#value("b", id)}, ${this.#value("s", id)}, ${this.#value("v")})`,
    );
    // An heir's ids are odd, so that no id occurs twice.
    const into = layout === "inherited" && ids[0] % 2 ? `${name}_heir` : name;
    const tail = `INTO ${into} (id, a, b, s, v) VALUES ${rows}`;
    return this.isPostgres ? `INSERT ${tail} ON CONFLICT DO NOTHING` : `INSERT IGNORE ${tail}`;
  }

  #value(column, id) {
    if (column === "v" || column === "u") return this.random.below(10);
    if (column !== "b" && this.chance(8)) return "NULL";
    return column === "s" ? this.#code(this.#near(id)) : this.#near(id);
  }

  #fill(table) {
    const ids = range(this.size).map((place) => place + 1);
    return [0, 1].map((parity) =>
      this.#insert(
        table,
        ids.filter((id) => id % 2 === parity),
      ),
    );
  }

  /** Makes the tables and their first rows. */
  setUp() {
    const collation = "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)";
    return [
      ...(this.isPostgres ? [collation] : []),
      ...this.tables.flatMap((table) => [...this.#create(table), ...this.#fill(table)]),
    ];
  }

  /** Each statement has the table that it names. One may break a constraint. */
  transaction(tables = this.tables) {
    const { pick, below } = this.random;
    const centre = 1 + below(this.size);
    return range(1 + below(4)).map(() => {
      const [table, id] = [pick(tables), this.#near(centre)];
      const rows = `WHERE ${pick(["id", "id", "id", "a", "b"])} = ${id}`;
      const update = (column) => () => `UPDATE ${table.name} SET ${column} = ${this.#value(column, id)} ${rows}`;
      const insert = () => this.#insert(table, [id]);
      const move = () => `UPDATE ${table.name} SET id = ${this.#near(id)} WHERE id = ${id}`;
      const remove = () => `DELETE FROM ${table.name} ${rows}`;
      const kinds = [insert, insert, insert, insert, remove, ...["a", "b", "s", "v", "v", "u"].map(update)];
      return { table, text: pick(table.layout === "inherited" ? kinds : [...kinds, move])() };
    });
  }

  /** Statements that change documents with no row in the log, or that change how later rows are logged. */
  alteration() {
    const { pick, below } = this.random;
    const table = pick(this.tables);
    const { name } = table;
    const isReferredTo = this.tables.some(({ foreignKey }) => foreignKey.parent === name);
    const both = [
      [
        `ALTER TABLE ${name} DROP COLUMN u`,
        `ALTER TABLE ${name} ADD COLUMN u int DEFAULT 1${this.isPostgres ? "" : " FIRST"}`,
      ],
      ...(isReferredTo
        ? []
        : [
            [`TRUNCATE TABLE ${name}`, this.#insert(table, [2])],
            [`TRUNCATE TABLE ${name}`, ...this.#fill(table)],
          ]),
      [`CREATE OR REPLACE VIEW tuned AS SELECT id, a, b, v + ${below(100)} AS v FROM t0`],
    ];
    const half = this.size >> 1;
    const postgres = [
      this.#stores(table).map((store) => `ALTER TABLE ${store} REPLICA IDENTITY ${pick(["FULL", "FULL", "DEFAULT"])}`),
      [`ALTER TABLE t${TABLE_COUNT - 1} ALTER COLUMN v TYPE int USING (v + 1) % 10`],
      ...(table.layout === "partitioned"
        ? [
            [
              `ALTER TABLE ${name} DETACH PARTITION ${name}_low`,
              `DROP TABLE ${name}_low`,
              `CREATE TABLE ${name}_low PARTITION OF ${name} FOR VALUES FROM (MINVALUE) TO (${half})`,
              `ALTER TABLE ${name}_low REPLICA IDENTITY FULL`,
            ],
          ]
        : []),
    ];
    const mysql = [
      [`ALTER TABLE ${name} DROP COLUMN v, ADD COLUMN v int DEFAULT ${below(10)}`],
      [`ALTER TABLE ${name} MODIFY b ${pick(["int", "bigint"])} NOT NULL AFTER ${pick(["id", "v"])}`],
      ...(table.layout === "partitioned" ? [[`ALTER TABLE ${name} TRUNCATE PARTITION p0`]] : []),
    ];
    return pick([...both, ...(this.isPostgres ? postgres : mysql)]);
  }

  /** Whether views may read it. PostgreSQL cannot alter the type of a column under one. */
  allowsViews = ({ name }) => name !== `t${TABLE_COUNT - 1}`;
}
