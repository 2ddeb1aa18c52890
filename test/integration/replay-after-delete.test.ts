// A replay does not bring back a document that a later record deleted, however long ago that was.
import { expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { amqpSource } from "../support/amqp-source.ts";
import { openTeam } from "../support/earlier-release.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSourceWith } from "../support/kafka-source.ts";
import { refuseLarge, runWith } from "../support/requests.ts";
import { openSync } from "../support/sync.ts";

const KEYED = { idExpression: "doc.id", deleteWhen: "has(doc.gone)" };
const REJECTED = ["erased", "wanted"].map((id) => ({ id, n: 200 }));
const ERASURE = { id: "erased", gone: true };

/** The index refuses an `n` above 127 until the replay, and forgets a delete at once. */
async function open(source, spec) {
  const sync = await openSync(source);
  sync.spec = { maxFailedPercent: 100, ...spec };
  const relax = await refuseLarge(sync);
  await sync.search.setSettings(sync.name, { "index.gc_deletes": "0s" });
  async function expectOnlyWantedReplayed() {
    await relax();
    expect((await runWith(sync, "replay")).result.message).toContain("1 written, 1 superseded");
    expect(Object.keys(await sync.search.byId(sync.name))).toEqual(["wanted"]);
  }
  return Object.assign(sync, { expectOnlyWantedReplayed });
}

test.for([
  ["a later file", fileSource, "Index"],
  ["a queue, under Upsert", amqpSource, "Upsert"],
])("deleteWhen, from %s", async ([, source, action]) => {
  const sync = await open(source, { target: { ...KEYED, action } });
  await sync.produce(asJson(REJECTED));
  await sync.run();
  await sync.produce(asJson([ERASURE]));
  await sync.run();

  await sync.expectOnlyWantedReplayed();
});

test.for([
  ["a tombstone", null],
  ["a filter", JSON.stringify({ n: -1 })],
])("%s, in another partition", async ([, value]) => {
  const spec = { kafka: { idFromKey: true }, transforms: [{ filter: "doc.n > 0" }] };
  const sync = await open(kafkaSourceWith({ numPartitions: 2 }), spec);
  await sync.send(REJECTED.map(({ id, n }) => ({ partition: 0, key: id, value: JSON.stringify({ n }) })));
  await sync.run();
  await sync.send([{ partition: 1, key: "erased", value }]);
  await sync.run();

  await sync.expectOnlyWantedReplayed();
});

test("a dead letter of an earlier release, which noted no deletes, is left if its document is absent", async () => {
  const team = await openTeam();
  const files = fileSource(team.name);
  const relax = await refuseLarge(team);
  await team.search.setSettings(team.name, { "index.gc_deletes": "0s" });
  await files.produce(asJson([{ id: "wanted", n: 1 }, ...REJECTED, ERASURE]));
  const spec = { target: { connection: "search", index: team.name, ...KEYED }, maxFailedPercent: 100 };
  await team.grant("old");
  await team.earlier(files.manifests(spec)).exits(0);
  await Promise.all([relax(), team.grant("upgrading")]);

  await team.current(files.manifests({ ...spec, requests: { replay: { token: "a" } } })).exits(0);

  expect(await team.search.byId(team.name)).toEqual({ wanted: REJECTED[1] });
  expect(await team.search.deadLetters(team.name, { namespace: team.name })).toMatchObject([
    { note: expect.stringContaining("deleteWhen") },
  ]);
});
