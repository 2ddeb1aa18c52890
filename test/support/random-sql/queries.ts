// Random queries over a RandomSchema. Each gives the key `k`, perhaps `k2`, and payload in `x` and `y`, and its result
// depends on nothing but the rows.
//
// A query is built from relations that all have the columns id, a, b and v. A relation's `links` are the columns by
// which a join can be followed into all its tables, and its `origins` those by which one can be followed out of it. A
// tame query joins only by these, and so must be followed by key. A wild one joins by anything, and has unsound shapes.

const COLUMNS = ["id", "a", "b"];

class RandomQuery {
  /** Views and functions to create first. */
  setUp = [];
  #ctes = [];
  #count = 0;
  #viewDepth = 0;

  constructor(schema, dialect, name, isWild) {
    Object.assign(this, {
      schema,
      dialect,
      name,
      isWild,
      pick: schema.random.pick,
      below: schema.random.below,
      chance: schema.chance,
    });
    this.isPostgres = dialect === "postgres";
  }

  #alias = () => `r${this.#count++}`;
  #link = ({ links }) => this.pick(this.isWild && this.chance(30) ? COLUMNS : links);
  #origin = ({ origins }) => this.pick(this.isWild && this.chance(20) ? COLUMNS : origins);
  #oneOf = (tame, wild = []) =>
    this.pick(this.isWild && wild.length > 0 && this.chance(35) ? wild : tame.filter(Boolean))();
  #filter = (alias) =>
    this.pick([`${alias}.v < 8`, `${alias}.v <> 3`, `(${alias}.v > 1 OR ${alias}.a IS NULL)`, "1 = 1"]);

  #tableName() {
    return this.pick(this.schema.tables.filter((table) => this.#viewDepth === 0 || this.schema.allowsViews(table)))
      .name;
  }

  #table = () => ({ sql: this.#tableName(), links: COLUMNS, origins: COLUMNS, isTable: true });

  #relation(depth) {
    if (depth <= 0 || this.chance(35)) {
      return this.chance(8) ? { sql: "tuned", links: COLUMNS, origins: COLUMNS } : this.#table();
    }
    const form = this.pick(this.#viewDepth > 0 ? ["inline", "view"] : ["inline", "inline", "cte", "view"]);
    if (form === "view") this.#viewDepth++;
    const { sql, ...columns } = this.#select(depth - 1);
    if (form === "inline") return { sql: `(${sql})`, ...columns };
    const name = `${this.name}_${this.#alias()}`;
    if (form === "cte") this.#ctes.push(`${name} AS (${sql})`);
    else {
      this.#viewDepth--;
      this.setUp.push(`CREATE VIEW ${name} AS ${sql}`);
    }
    return { sql: name, ...columns };
  }

  #select(depth) {
    const [inner, r] = [this.#relation(depth), this.#alias()];
    const [from, link] = [`FROM ${inner.sql} ${r}`, this.#link(inner)];
    const all = `${r}.id, ${r}.a, ${r}.b`;
    const order = `ORDER BY ${r}.v, ${all}`;
    const only = (sql) => ({ sql, links: [link], origins: inner.origins });
    const grouped = (suffix) => {
      const list = COLUMNS.map((column) => (column === link ? `${r}.${column}` : `max(${r}.${column}) AS ${column}`));
      const sql = `SELECT ${list}, sum(${r}.v) AS v ${from} GROUP BY ${suffix}`;
      return { sql, links: [link], origins: inner.origins.filter((column) => column === link) };
    };
    const canGroup = inner.origins.includes(link);
    return this.#oneOf(
      [
        () => ({
          ...inner,
          isTable: false,
          sql: `SELECT ${this.pick(["", "DISTINCT "])}${all}, ${r}.v ${from} WHERE ${this.#filter(r)}`,
        }),
        canGroup &&
          (() =>
            grouped(
              `${this.pick([`${r}.${link}`, COLUMNS.indexOf(link) + 1])} ${this.pick(["", "HAVING count(*) < 3"])}`,
            )),
        () => only(`SELECT ${all}, sum(${r}.v) OVER (PARTITION BY ${r}.${link}) AS v ${from}`),
        () => only(`SELECT ${all}, rank() OVER w AS v ${from} WINDOW w AS (PARTITION BY ${r}.${link} ORDER BY ${r}.v)`),
        this.isPostgres &&
          (() =>
            only(`SELECT DISTINCT ON (${r}.${link}) ${all}, ${r}.v ${from} ORDER BY ${r}.${link}, ${r}.v, ${all}`)),
        () => this.#setOperation(inner, r, depth),
        () => this.#joined(inner, r, depth),
        () => this.#joined(inner, r, depth),
      ],
      [
        () => ({
          ...inner,
          isTable: false,
          sql: `SELECT ${all}, sum(${r}.v) OVER (PARTITION BY ${r}.id) AS v ${from}`,
        }),
        () => only(`SELECT ${all}, rank() OVER (ORDER BY ${r}.v) AS v ${from}`),
        () => only(`SELECT ${all}, ${r}.v ${from} ${order} LIMIT ${1 + (this.schema.size >> 1)}`),
        () => only(`SELECT max(${r}.id) AS id, min(${r}.a) AS a, max(${r}.b) AS b, sum(${r}.v) AS v ${from}`),
        () => only(`SELECT ${r}.id + 1 AS id, coalesce(${r}.a, 1) AS a, ${r}.b, ${r}.v ${from}`),
        () => grouped(this.isPostgres ? `ROLLUP (${r}.${link})` : `${r}.${link} WITH ROLLUP`),
        () => {
          const [table, up] = [this.#tableName(), this.#alias()];
          const step = `SELECT ${up}.id, p.a, ${up}.b, p.v, ${up}.n + 1 FROM ${up} JOIN ${table} p ON p.id = ${up}.a WHERE ${up}.n < 2`;
          const walk = `WITH RECURSIVE ${up} AS (SELECT id, a, b, v, 0 AS n FROM ${table} UNION ALL ${step})`;
          return { sql: `${walk} SELECT id, a, b, v FROM ${up}`, links: COLUMNS, origins: COLUMNS };
        },
      ],
    );
  }

  #setOperation(first, r, depth) {
    const [second, s] = [this.#relation(depth), this.#alias()];
    const order = this.pick([COLUMNS, COLUMNS, ["id", "b", "a"], ["b", "a", "b"]]);
    const [links, origins] = ["links", "origins"].map((kind) =>
      first[kind].filter((column) => second[kind].includes(order[COLUMNS.indexOf(column)])),
    );
    const side = ({ sql }, alias, columns = COLUMNS) =>
      `SELECT ${columns.map((column, place) => `${alias}.${column} AS ${COLUMNS[place]}`)}, ${alias}.v FROM ${sql} ${alias}`;
    if (links.length === 0 || origins.length === 0) return { ...first, isTable: false, sql: side(first, r) };
    const operation = this.pick(["UNION ALL", "UNION ALL", "UNION", "EXCEPT", "INTERSECT"]);
    return { sql: `${side(first, r)} ${operation} ${side(second, s, order)}`, links, origins };
  }

  /** Ties the relation `s` to the relation `r`. */
  #condition(parent, r, child, s) {
    const equality = () =>
      this.pick([(x, y) => `${x} = ${y}`, (x, y) => `${y} = ${x}`])(
        `${s}.${this.#link(child)}`,
        `${r}.${this.#origin(parent)}`,
      );
    const hasCodes = parent.isTable && child.isTable;
    const table = ({ sql }) => this.schema.tables.find(({ name }) => name === sql);
    const isAlike = hasCodes && table(parent).ignoresCase === table(child).ignoresCase;
    return this.#oneOf(
      [
        equality,
        equality,
        () => `${equality()} AND ${this.#filter(this.pick([r, s]))}`,
        () => `${equality()} AND ${equality()}`,
        isAlike && (() => `${s}.s = ${r}.s`),
      ],
      [
        () => `(${equality()} OR ${equality()})`,
        () => `${s}.id = ${r}.a + 1`,
        () => `${equality()} AND ${r}.a = ${r}.b`,
        () => `${s}.a ${this.isPostgres ? "IS NOT DISTINCT FROM" : "<=>"} ${r}.a`,
        () => `${equality()} AND ${s}.v > 2 ${this.isPostgres ? "OR" : this.pick(["XOR", "||"])} ${s}.id = ${r}.b`,
        () =>
          hasCodes
            ? `${s}.s = ${r}.s${this.isPostgres ? " COLLATE loose" : this.pick(["", " COLLATE utf8mb4_general_ci"])}`
            : equality(),
      ],
    );
  }

  /** Adds to what is selected from `r`: a join, a value, or a condition. */
  #addition(parent, r, depth) {
    const [child, s] = [this.#relation(depth), this.#alias()];
    const [from, on] = [`${child.sql} ${s}`, this.#condition(parent, r, child, s)];
    const join = (kind) => () => ({ join: `${kind} ${from} ON ${on}`, value: `${s}.v`, joined: [child, s] });
    const isIn = (not, filter) =>
      `${r}.${this.#origin(parent)} ${not} IN (SELECT ${s}.${this.#link(child)} FROM ${from} WHERE ${filter})`;
    const latest = `FROM ${from} WHERE ${on} ORDER BY ${s}.v, ${s}.id, ${s}.a, ${s}.b LIMIT 1`;
    const lateral = this.#alias();
    const concatenated = this.isPostgres
      ? `length(string_agg(${s}.v::text, ','))`
      : `length(GROUP_CONCAT(${s}.v ORDER BY ${s}.v SEPARATOR ','))`;
    return this.#oneOf(
      [
        join("JOIN"),
        join("LEFT JOIN"),
        join("LEFT JOIN"),
        () => ({ join: `CROSS JOIN ${from}`, where: on, value: `${s}.v`, joined: [child, s] }),
        () => ({ value: `(SELECT ${this.pick([`sum(${s}.v)`, "count(*)", concatenated])} FROM ${from} WHERE ${on})` }),
        () => ({ value: `(SELECT ${s}.v ${latest})` }),
        () => ({
          value: `CASE WHEN EXISTS (SELECT ${this.#viewDepth > 0 ? 1 : "*"} FROM ${from} WHERE ${on}) THEN 1 ELSE 0 END`,
        }),
        () => ({ where: `${this.pick(["", "NOT "])}EXISTS (SELECT 1 FROM ${from} WHERE ${on} AND ${s}.v < 6)` }),
        () => ({ where: isIn("", this.#filter(s)) }),
        this.dialect !== "mariadb" &&
          (() => ({
            join: `LEFT JOIN LATERAL (SELECT ${s}.id, ${s}.a, ${s}.b, ${s}.v ${latest}) ${lateral} ON true`,
            value: `${lateral}.v`,
            joined: [{ ...child, isTable: false }, lateral],
          })),
      ],
      [
        join("RIGHT JOIN"),
        () =>
          this.isPostgres
            ? { join: `FULL JOIN ${from} ON ${s}.${this.#link(child)} = ${r}.a`, value: `${s}.v`, joined: [child, s] }
            : join("RIGHT JOIN")(),
        () => ({ where: isIn("NOT", `${s}.v = 1`) }),
        () => ({ value: `CASE ${isIn("", `${s}.v < 3`)} WHEN true THEN 1 WHEN false THEN 2 ELSE 3 END` }),
        () => ({ value: `(SELECT sum(${s}.v) FROM ${from})` }),
        () => ({ value: `${this.#function()}(${r}.a)` }),
        () => ({ join: `LEFT JOIN ${from} ON ${on} AND ${r}.a = ${r}.id`, value: `${s}.v`, joined: [child, s] }),
      ],
    );
  }

  #function() {
    const [name, select] = [`${this.name}_${this.#alias()}`, `SELECT sum(v) FROM ${this.#tableName()} WHERE b = given`];
    const postgres = this.pick([`LANGUAGE sql AS '${select}'`, `LANGUAGE plpgsql AS 'BEGIN RETURN (${select}); END'`]);
    const rest = this.isPostgres
      ? `numeric) RETURNS bigint STABLE ${postgres}`
      : `int) RETURNS bigint READS SQL DATA RETURN (${select})`;
    this.setUp.push(`CREATE FUNCTION ${name}(given ${rest}`);
    return name;
  }

  /** A FROM that begins with `first`, and grows from any relation in it. */
  #block(first, r, depth, additions) {
    const [members, joins, conditions, values] = [[[first, r]], [], ["1 = 1"], [`${r}.v`]];
    for (let count = 0; count < additions; count++) {
      const { join, where, value, joined } = this.#addition(...this.pick(members), depth);
      if (join) joins.push(join);
      if (where) conditions.push(`(${where})`);
      if (value) values.push(`coalesce(${value}, 17) * ${3 + 8 * count}`);
      if (joined) members.push(joined);
    }
    return {
      from: `FROM ${first.sql} ${r} ${joins.join(" ")} WHERE ${conditions.join(" AND ")}`,
      value: values.join(" + "),
      members,
    };
  }

  #joined(first, r, depth) {
    const [second, s] = [this.#relation(depth), this.#alias()];
    const shared = first.origins.filter((column) => second.links.includes(column));
    if (shared.length > 0 && this.chance(30)) {
      const column = this.pick(shared);
      const kind = this.pick(["", "LEFT", ...(this.isWild ? ["RIGHT", this.isPostgres ? "FULL" : "RIGHT"] : [])]);
      const list = COLUMNS.map((each) => (each === column ? each : `${r}.${each}`));
      return {
        ...first,
        isTable: false,
        sql: `SELECT ${list}, ${r}.v + coalesce(${s}.v, 17) AS v FROM ${first.sql} ${r} ${kind} JOIN ${second.sql} ${s} USING (${column})`,
      };
    }
    const { from, value, members } = this.#block(first, r, depth, 1 + this.below(2));
    const [last, alias] = members.at(-1);
    if (!last.origins.includes("b") || alias === r) {
      return { ...first, isTable: false, sql: `SELECT ${r}.id, ${r}.a, ${r}.b, ${value} AS v ${from}` };
    }
    // One column comes from another table of the join.
    const links = first.links.filter((column) => column !== "b");
    const sql = `SELECT ${r}.id, ${r}.a, ${links.length > 0 ? alias : r}.b, ${value} AS v ${from}`;
    return { sql, links: links.length > 0 ? links : first.links, origins: first.origins };
  }

  build() {
    const [root, r] = [this.#relation(this.chance(60) ? 0 : 2), this.#alias()];
    const { from, value, members } = this.#block(root, r, 2, 1 + this.below(3));
    const own = `${r}.${this.#link(root)}`;
    const [key, second] = this.#oneOf(
      [
        () => [own],
        () => [own],
        () => [own],
        () => [this.isPostgres ? `${own}::text` : `CAST(${own} AS CHAR)`],
        () => [this.isPostgres ? `'p-' || ${own}` : `CONCAT('p-', ${own})`],
        () => ["'one'", own],
        root.isTable && (() => [`${r}.id`, `${r}.b`]),
      ],
      [() => [own, `${members.at(-1)[1]}.id`], () => [`${members.at(-1)[1]}.id`], () => [`${own} + 1`]],
    );
    const present = [key, second]
      .filter(Boolean)
      .map((column) => ` AND (${column}) IS NOT NULL`)
      .join("");
    const ctes = this.#ctes.length > 0 ? `WITH ${this.#ctes.join(", ")} ` : "";
    const query = `${ctes}SELECT ${key} AS k, ${second ? `${second} AS k2, ` : ""}${value} AS x, coalesce(${r}.a, 0) AS y ${from}${present}`;
    return { name: this.name, query, key: second ? ["k", "k2"] : ["k"], setUp: this.setUp, isWild: this.isWild };
  }
}

export const randomQuery = (...given) => new RandomQuery(...given).build();

/** A view that DDL replaces. */
export const TUNED_VIEW = "CREATE VIEW tuned AS SELECT id, a, b, v + 0 AS v FROM t0";

/** Shapes for which the graph of equalities gives a rule that is wrong, each with that rule stated by hand. */
export const NAIVE = [
  { query: "SELECT id AS k, rank() OVER (ORDER BY v) AS x, 0 AS y FROM t0", changes: [{ table: "t0", key: ["id"] }] },
  {
    query: "SELECT p.id AS k, c.v AS x, 0 AS y FROM t0 p JOIN t1 c ON c.a = p.id OR c.b = p.id",
    changes: [{ table: "t1", key: ["a"] }],
  },
].map((source, place) => ({ ...source, name: `naive${place}`, key: ["k"], setUp: [], isWild: true }));

/** By id, as text that is equal when two documents are. */
export function documentsOf(rows, key) {
  const groups = Map.groupBy(rows, (row) => key.map((column) => row[column]).join(":"));
  const textOf = (row) => `${row.x === null ? null : Number(row.x)},${Number(row.y)}`;
  return new Map([...groups].map(([id, own]) => [id, own.map(textOf).sort().join(" ")]));
}

export const differingIds = (first, second) =>
  [...new Set([...first.keys(), ...second.keys()])].filter((id) => first.get(id) !== second.get(id));
