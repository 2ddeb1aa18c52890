// `tributary init` from files and from a topic, whose formats and mappings come from a sample.
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { write } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { hdfsAdmin } from "../support/hdfs.ts";
import { openInit } from "../support/init.ts";
import { openTopic } from "../support/kafka-source.ts";

const ORDERS = `Orders of March;;
_id;zip;count;price;paid;day;at;born;weight;unit.name
a;01234;1;9.50;TRUE;2024-03-01;2024-03-01 10:00:00.250+01;01/02/2024;1.250;kg
b;99999;;3;false;;2024-03-02 10:00;03/04/2024;2.500;g
`;
const typesOf = (properties) => Object.fromEntries(Object.entries(properties).map(([name, { type }]) => [name, type]));

test("a folder of different tables gives a sync for each, with types that a search can use", async () => {
  const { folder, init, documents, search, prefix } = openInit();
  write(`${folder}/data/orders.csv`, ORDERS);
  write(`${folder}/data/points.csv.gz`, gzipSync("1,2.5,x\n2,3.5,y\n"));
  write(`${folder}/data/README.md`, "# Data\n");
  const { run, stderr, mappingsOf } = await init(`${folder}/data`);
  await run();

  expect(typesOf(mappingsOf("orders"))).toEqual({
    id_: "text",
    zip: "text",
    count: "long",
    price: "double",
    paid: "boolean",
    day: "date",
    at: "date",
    born: "text",
    weight: "text",
    unit_name: "text",
  });
  expect(Object.values(await documents("orders"))).toMatchObject([
    { id_: "a", zip: "01234", count: 1, price: 9.5, paid: true, unit_name: "kg" },
    { id_: "b", count: null, price: 3 },
  ]);
  const instants = ["2024-03-01T09:00:00.250Z", "2024-03-02T10:00:00Z"].map((time) => ({
    range: { at: { gte: time, lte: time } },
  }));
  expect(await search.hits(`${prefix}orders`, { bool: { should: instants } })).toHaveLength(2);
  expect(Object.values(await documents("points"))).toEqual([
    { column1: 1, column2: 2.5, column3: "x" },
    { column1: 2, column2: 3.5, column3: "y" },
  ]);
  for (const note of [/left out: \.md/, /"born" holds dates/, /"weight" holds numbers/, /points: the first row/]) {
    expect(stderr).toMatch(note);
  }
});

test("the parts of one table in HDFS give one sync, whose mappings take every record", async () => {
  const { name, init, documents } = openInit();
  const hdfs = hdfsAdmin(readStack().hdfs);
  onTestFinished(() => hdfs.remove(`/${name}`));
  await hdfs.put(
    `/${name}/events/day=1/part-0`,
    '{"id": 1, "user": {"since": "2024-01-01T00:00:00Z"}, "size": 1, "extra": {"a": 1}}\n',
  );
  await hdfs.put(`/${name}/events/day=2/part-0`, '{"id": 2, "user": {}, "size": 1.5, "extra": "none"}\n');

  const { run, mappingsOf } = await init(
    `${readStack().hdfs.url.replace("http://", "webhdfs://hdfs@")}/${name}/events/`,
  );
  await run();

  expect(mappingsOf("events")).toMatchObject({
    id: { type: "long" },
    size: { type: "double" },
    user: { properties: { since: { type: "date" } } },
    extra: { enabled: false },
  });
  expect(Object.keys(await documents("events"))).toHaveLength(2);
});

test("recognises plain text, and asks for an encoding rather than guess", async () => {
  const { folder, init, attempt } = openInit();
  const latin = write(`${folder}/cities.csv`, Buffer.from("name,size\nS\xe3o Paulo,1\nLima,2\nQuito,3\n", "latin1"));

  expect((await init(write(`${folder}/app.out`, "started, at last\nstopped\n"))).syncOf("app").source.format).toEqual({
    text: {},
  });
  expect(await attempt(latin)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/not valid utf-8.*--encoding/),
  });
  expect(typesOf((await init(latin, "--encoding", "windows-1252")).mappingsOf("cities"))).toEqual({
    name: "text",
    size: "long",
  });
});

const change = (op, row) =>
  JSON.stringify({ op, before: op === "d" ? row : null, after: op === "d" ? null : row, source: { table: "t" } });

test.for([
  ["events", [{ value: '{"n": 1}' }, { value: '{"n": 2.5}' }], {}, [{ n: 1 }, { n: 2.5 }]],
  ["lines", [{ value: "a line" }], { valueFormat: "text" }, [{ message: "a line" }]],
  [
    "states",
    [
      { key: "a", value: '{"n": 1}' },
      { key: "b", value: '{"n": 2}' },
      { key: "a", value: null },
    ],
    { idFromKey: true },
    [{ n: 2 }],
  ],
  [
    "Debezium's changes",
    [
      ["c", 1],
      ["c", 2],
      ["d", 1],
    ].map(([op, id]) => ({ key: JSON.stringify({ id }), value: change(op, { id }) })),
    { envelope: "Debezium" },
    [{ id: 2 }],
  ],
])("a topic of %s", async ([, messages, reading, expected]) => {
  const { name, init, documents, prefix } = openInit();
  await (await openTopic(name)).send(messages);

  const { run, syncOf, mappingsOf } = await init(`kafka://${readStack().kafka.plain}/${name}`);
  await run();

  expect(syncOf(name).source.kafka).toEqual({ connection: `${prefix}kafka`, topics: [name], ...reading });
  expect(Object.keys(mappingsOf(name))).toEqual(Object.keys(expected[0]));
  expect(Object.values(await documents(name))).toEqual(expected);
});
