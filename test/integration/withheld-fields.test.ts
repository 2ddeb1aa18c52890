// What `remove` or `keep` drops unread is in no dead letter, and a replay still works.
import { expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { avroFile, parquetFile } from "../support/container-files.ts";
import { apiSource } from "../support/feed-source.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { byNumber, jsonLines } from "../support/manifests.ts";
import { addWebhook, refuseLarge, runWith } from "../support/requests.ts";
import { sqlSource } from "../support/sql-source.ts";
import { openSync } from "../support/sync.ts";

const CARD = "4111111111111111";
const REMOVE = [{ remove: ["text"] }];
const record = (n) => ({ n, text: CARD });

/** The index refuses an `n` above 127, until `relax` is called. */
async function open(source, spec) {
  const sync = await openSync(source);
  sync.spec = { transforms: REMOVE, maxFailedPercent: 100, ...spec };
  return Object.assign(sync, { relax: await refuseLarge(sync) });
}

async function deadLettersWithoutCard(sync, count) {
  const deadLetters = await sync.deadLetters();
  expect(deadLetters).toHaveLength(count);
  // Eight digits, since a message quotes only part of a line.
  expect(JSON.stringify(deadLetters)).not.toContain(CARD.slice(0, 8));
  expect(deadLetters.filter(({ rawBase64 }) => rawBase64)).toEqual([]);
  return deadLetters;
}

async function replayed(sync) {
  await sync.relax();
  return (await runWith(sync, "replay")).result.message;
}

test("files of JSON, Parquet and Avro, and a line that does not parse", async () => {
  const sync = await open(fileSource);
  await sync.put("a.json", `${jsonLines([record(200)])}{"text":"${CARD}" oops}\n${CARD}\n`);
  await sync.put("b.parquet", parquetFile([record(201)]));
  await sync.put("c.avro", avroFile([record(202)]));
  await sync.run();

  const deadLetters = await deadLettersWithoutCard(sync, 5);
  expect(deadLetters.map(({ raw }) => raw)).toContain('{"n":200}');

  expect(await replayed(sync)).toContain("3 written, 0 superseded, 0 filtered, 0 failed again, 2 left");
  expect(byNumber(await sync.documents())).toMatchObject([{ n: 200 }, { n: 201 }, { n: 202 }]);
  expect((await deadLettersWithoutCard(sync, 2))[0].note).toContain("a remove, keep, hash or mask step");
});

test("delimited text under keep, and a row that does not parse", async () => {
  const sync = await open(fileSource, {
    transforms: [{ keep: ["n"] }],
    source: { format: { delimited: { header: true } } },
  });
  await sync.put("a.csv", `n,text\n200,${CARD}\n201,${CARD},${CARD}\n`);
  await sync.run();

  await deadLettersWithoutCard(sync, 2);

  expect(await replayed(sync)).toContain("1 written");
  expect(await sync.documents()).toEqual([{ n: "200" }]);
});

test("Kafka: a key or header that repeats the field, and the dead letter of an output", async () => {
  const sync = await open(kafkaSource);
  const web = await addWebhook(sync, { includeLoads: true });
  web.answer = () => ({ status: 422 });
  await sync.send(
    [1, 200].map((n) => ({ key: CARD, headers: { card: CARD, trace: "t" }, value: JSON.stringify(record(n)) })),
  );
  await sync.run();

  const deadLetters = await deadLettersWithoutCard(sync, 2);
  expect(deadLetters.map(({ position }) => position.headers)).toEqual([{ trace: "t" }, { trace: "t" }]);

  web.answer = () => ({ status: 200 });
  expect(await replayed(sync)).toContain("2 written");
  expect(byNumber(web.received())).toEqual([{ n: 1 }, { n: 200 }]);
});

test("Debezium: the row as it was before, too", async () => {
  const sync = await open(kafkaSource, { kafka: { envelope: "Debezium" } });
  const events = [
    { op: "u", before: record(1), after: record(200) },
    { op: "u", before: record(2), after: { n: 201 } },
  ];
  await sync.send(events.map((event, id) => ({ key: JSON.stringify({ id }), value: JSON.stringify(event) })));
  await sync.run();

  await deadLettersWithoutCard(sync, 2);

  await replayed(sync);
  expect(await sync.search.byId(sync.name)).toEqual({ 0: { n: 200 }, 1: { n: 201 } });
});

test("a feed's item, even where its id is dropped", async () => {
  const sync = await open(apiSource, { transforms: [{ keep: ["n"] }] });
  sync.produce(asJson([{ id: "a", ...record(200) }]));
  const { manifests } = sync;
  sync.manifests = () => {
    const all = manifests();
    all.at(-1).spec.source.feed.json.id = "id";
    return all;
  };
  await sync.run();

  await deadLettersWithoutCard(sync, 1);

  await replayed(sync);
  expect(await sync.documents()).toEqual([{ n: 200 }]);
});

test("SQL: a sweep still knows the row that was rejected, and notices when it is mended", async () => {
  const table = "CREATE TABLE records (id int PRIMARY KEY, n int, text text)";
  const sync = await open(sqlSource("postgres", table, { query: "SELECT * FROM records", key: ["id"] }));
  await sync.insert("records", [{ id: 1, ...record(200) }]);
  await sync.run();
  await sync.run();
  const deadLetters = await deadLettersWithoutCard(sync, 1);

  await sync.run();
  expect(await sync.deadLetters()).toEqual(deadLetters);

  await sync.sql("UPDATE records SET n = 1");
  await sync.run();
  expect([await sync.documents(), await sync.deadLetters()]).toEqual([[{ id: 1, n: 1 }], []]);
});
