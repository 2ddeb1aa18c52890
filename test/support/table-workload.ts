// Seeded random changes to a table of many column types, with a count of the events that Debezium sends for them.
import { seededRandom } from "./random.ts";

const quoted = (...texts) => texts.map((text) => `'${text}'`);
const TEXTS = quoted("", "Évora 🙂", 'a "b"', "two\nlines", "it''s", "null");
const DOUBLES = ["0", "2", "-1.5", "0.1", "1e300", "5e-324"];
const JSONS = quoted('{"a": 1}', '{"a": 9007199254740993, "b": {"c": [true]}}', "{}");
const LONGS = ["0", "9007199254740993", "9223372036854775807", "-9223372036854775807"];
const DECIMALS = ["0", "-0.000001", "1.5", "12345678901234567890123.456789"];
const DAYS = quoted("2024-02-29", "1969-12-31", "1000-01-01", "9999-12-31");
const TIMESTAMPS = quoted("2024-03-31 01:30:00.123456", "1969-12-31 23:59:59.999", "1000-01-01 00:00:00");

/** Each column's type, and the SQL of the values that it takes. Those named `large_` are stored apart from their row. */
const COLUMNS = {
  postgres: {
    small: ["smallint", ["0", "-32768", "32767"]],
    big: ["bigint", LONGS],
    fixed: ["numeric(30, 6)", DECIMALS],
    free: ["numeric", [...DECIMALS, "1e30"]],
    cash: ["money", ["0", "-12.34", "92233720368547758.07"]],
    single: ["real", ["0", "1.1", "3e38", "'NaN'"]],
    twice: ["double precision", [...DOUBLES, "'-Infinity'"]],
    flag: ["boolean", ["true", "false"]],
    words: ["text", TEXTS],
    padded: ["char(3)", quoted("a", "abc")],
    preset: ["text DEFAULT 'preset'", ["DEFAULT", "'own'"]],
    mood: ["mood", quoted("calm", "cross")],
    token: ["uuid", ["gen_random_uuid()"]],
    host: ["inet", quoted("192.0.2.1", "2001:db8::1")],
    bytes: ["bytea", quoted("", "\\x00ff10")],
    day: ["date", DAYS],
    wall: ["timestamp", TIMESTAMPS],
    instant: ["timestamptz", quoted("2024-03-31 01:30:00.1234+02", "1969-12-31 23:59:59Z")],
    clock: ["time", quoted("00:00", "12:34:56.000001")],
    span: ["interval", quoted("0", "3 days 04:05:06.5")],
    details: ["jsonb", JSONS],
    counts: ["bigint[]", quoted("{}", "{1,NULL,9007199254740993}")],
    tags: ["text[]", quoted("{}", '{a,"b c",NULL}')],
    days: ["date[]", quoted("{2024-02-29}")],
    prices: ["numeric(5, 2)[]", quoted("{1.5,-0.01}")],
    large_text: ["text", ["repeat('é', 3000)", "repeat('x', 100000)"]],
    large_bytes: ["bytea", ["repeat('a', 3000)::bytea", "repeat('b', 9000)::bytea"]],
    large_list: ["int[]", ["array_fill(1, '{900}')", "array_fill(2, '{901}')"]],
  },
  mysql: {
    small: ["tinyint", ["0", "-128", "127"]],
    medium: ["mediumint unsigned", ["0", "16777215"]],
    whole: ["int unsigned", ["0", "4294967295"]],
    big: ["bigint", LONGS],
    huge: ["bigint unsigned", ["0", "18446744073709551615"]],
    fixed_point: ["decimal(30, 6)", DECIMALS],
    single: ["float", ["0", "1.1", "3e38"]],
    twice: ["double", DOUBLES],
    flag: ["bit(1)", ["1", "0"]],
    words: ["varchar(20)", TEXTS],
    latin: ["varchar(20) CHARACTER SET latin1", quoted("Évora")],
    padded: ["char(3)", quoted("a", "abc")],
    preset: ["varchar(9) DEFAULT 'preset'", ["DEFAULT", "'own'"]],
    mood: ["enum('calm', 'cross')", quoted("calm", "cross")],
    tags: ["set('a', 'b')", quoted("", "a,b")],
    bytes: ["varbinary(9)", ["''", "x'00ff10'"]],
    padded_bytes: ["binary(3)", ["x'01'", "x'010203'"]],
    day: ["date", DAYS],
    wall: ["datetime(6)", TIMESTAMPS],
    second: ["datetime", quoted("2024-03-31 01:30:00")],
    instant: ["timestamp(4) NULL", quoted("2024-03-31 01:30:00.1234", "1970-01-01 00:00:01")],
    clock: ["time(6)", quoted("00:00:00", "12:34:56.000001", "-838:59:58.5")],
    born: ["year", ["1901", "2155"]],
    details: ["json", JSONS],
    large_text: ["mediumtext", ["repeat('é', 3000)", "repeat('x', 100000)"]],
    large_bytes: ["blob", ["repeat('a', 3000)", "repeat('b', 9000)"]],
  },
};

/** With `isLoggedWhole` false, PostgreSQL leaves an update's unchanged large values out of its log. */
export async function createWorkload({ sql }, dialect, table, { seed, isLoggedWhole }) {
  const [random, columns, keys] = [seededRandom(seed, dialect, table), { ...COLUMNS[dialect] }, new Set()];
  const large = Object.keys(columns).filter((name) => name.startsWith("large_"));
  const declared = Object.entries(columns).map(([name, [type]]) => `${name} ${type}`);
  await sql(`CREATE TABLE ${table} (shop bigint, code varchar(9), edits int, ${declared}, PRIMARY KEY (shop, code))`);
  if (dialect === "postgres") {
    await sql(`ALTER TABLE ${table} ${large.map((name) => `ALTER ${name} SET STORAGE EXTERNAL`)}`);
    if (isLoggedWhole) await sql(`ALTER TABLE ${table} REPLICA IDENTITY FULL`);
  }

  const valueOf = (name) => (random.below(5) === 0 ? "NULL" : random.pick(columns[name][1]));
  const assigned = (names) => ["edits = edits + 1", ...names.map((name) => `${name} = ${valueOf(name)}`)];
  // There are few keys, so that one which was deleted comes back.
  const anyKey = () =>
    `${random.pick(["1", "9007199254740993"])}, '${random.pick(["a:", "é", "k"])}${random.below(8)}'`;
  const where = (key) => `WHERE (shop, code) = (${key})`;

  /** Each gives how many events it causes. A delete is followed by a tombstone. */
  async function insert(key) {
    const names = Object.keys(columns);
    await sql(`INSERT INTO ${table} (shop, code, edits, ${names}) VALUES (${key}, 0, ${names.map(valueOf)})`);
    keys.add(key);
    return 1;
  }
  async function update(key) {
    await sql(
      `UPDATE ${table} SET ${assigned(Object.keys(columns).filter(() => random.below(6) === 0))} ${where(key)}`,
    );
    return 1;
  }
  async function remove(key) {
    await sql(`DELETE FROM ${table} ${where(key)}`);
    keys.delete(key);
    return 2;
  }
  async function changeKey(key) {
    const next = anyKey();
    if (keys.has(next)) return 0;
    const [shop, code] = next.split(", ");
    await sql(
      `UPDATE ${table} SET shop = ${shop}, code = ${code}, ${assigned(isLoggedWhole ? [] : large)} ${where(key)}`,
    );
    keys.delete(key);
    keys.add(next);
    return 3;
  }

  const workload = {
    events: 0,
    rows: () => keys.size,
    async change(count) {
      for (let done = 0; done < count; done++) {
        const key = anyKey();
        workload.events += await (keys.has(key) ? random.pick([update, update, update, remove, changeKey]) : insert)(
          key,
        );
      }
    },
    async addColumn() {
      await sql(`ALTER TABLE ${table} ADD added int`);
      await sql(`UPDATE ${table} SET added = edits`);
      columns.added = ["int", ["1", "2"]];
      workload.events += keys.size;
    },
  };
  return workload;
}
