import { hash } from "node:crypto";
import { expect, test, vi } from "vitest";
import { NO_TARGET } from "../../src/api/target.ts";
import { apiItem } from "../../src/connectors/feed/items.ts";
import { SeenItems } from "../../src/connectors/feed/seen.ts";
import { connectColumns, typed } from "../../src/connectors/kafka/connect-schema.ts";
import { isUnavailable, mayHoldUnavailable } from "../../src/connectors/kafka/unavailable.ts";
import { parseExact } from "../../src/core/json.ts";
import { traceColumn } from "../../src/kinds/stream-ingest/change-events/column-trace.ts";
import { RecentRows } from "../../src/kinds/stream-ingest/change-events/recent-rows.ts";
import { checkStream } from "../../src/kinds/stream-ingest/plan.ts";
import { streamIngestKind } from "../../src/kinds/stream-ingest/schema.ts";

const MARK = "__debezium_unavailable_value";

test.for([
  ["MicroTime", "45296500000", "12:34:56.5"],
  ["MicroTime", "86400000000", "24:00:00"],
  ["MicroTime", "-3020399000000", "-838:59:59"],
  ["Time", "3723250", "01:02:03.25"],
  ["Time", "10000", "00:00:10"],
  ["ZonedTime", '"10:00:00.5Z"', "10:00:00.5+00"],
  ["MicroDuration", "-259201000001", "P-3DT-1.000001S"],
  ["MicroDuration", "0", "PT0S"],
  ["Interval", '"P1Y0M10DT0H0M0.5S"', "P1Y10DT0.5S"],
  ["MicroTimestamp", "9223372036854775807", "infinity"],
  ["Timestamp", "-9223372036832400000", "-infinity"],
  ["Date", "2146033979", "infinity"],
  ["Date", "-2147472691", "-infinity"],
])("spells Debezium's %s %s as %s", ([name, json, spelled]) => {
  expect(typed(parseExact(json), { name: `io.debezium.time.${name}` })).toBe(spelled);
});

test("gives equal Kafka Connect schemas one list of columns", () => {
  const schema = () => ({
    fields: [
      { field: "weights", type: "array", items: { type: "float" } },
      { field: "day", type: "int32", name: "io.debezium.time.Date" },
    ],
  });
  expect(connectColumns(schema())).toEqual([
    { name: "weights", type: "number" },
    { name: "day", type: "date" },
  ]);
  expect(connectColumns(schema())).toBe(connectColumns(schema()));
});

test("knows each form of Debezium's mark, and no text that only quotes it", () => {
  const forms = [MARK, btoa(MARK), [MARK], [btoa(MARK)], [...Buffer.from(MARK)], { [MARK]: MARK }];
  for (const form of [...forms, JSON.stringify({ [MARK]: MARK }), ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]]) {
    expect([isUnavailable(form), mayHoldUnavailable(Buffer.from(JSON.stringify(form)))]).toEqual([true, true]);
  }
  expect([`About ${MARK}`, [MARK, "b"], [], null].some(isUnavailable)).toBe(false);
});

test.for([
  [[{ rename: { body: "a.b" } }, { keep: ["a"] }], ["a.b"], false],
  [[{ parseJson: { field: "body", target: "parsed" } }, { remove: ["body"] }], ["parsed"], false],
  [[{ remove: ["body"] }], [], false],
  [[{ set: { n: "size(doc.body)" } }, { remove: ["body"] }], [], true],
  [[{ set: { body: "doc.body + '!'" } }], [], true],
  [[{ grok: { field: "body", patterns: ["%{WORD:body}"] } }], [], true],
  [[{ rename: { body: "text" }, when: "doc.n > 1" }], [], true],
])("follows a column through %j", ([transforms, fields, isUsed]) => {
  const trace = traceColumn("body", transforms, NO_TARGET);
  expect([trace.places.map(({ field }) => field), trace.isUsed]).toEqual([fields, isUsed]);
});

test("refuses keyed records whose index or shard could change", () => {
  const check = (kafka, target) => () =>
    checkStream({
      spec: streamIngestKind.spec.parse({
        source: { kafka: { connection: "events", topics: ["a"], ...kafka } },
        target: { connection: "search", ...target },
      }),
    });
  const byExpression = (indexExpression) => ({ indexExpression, allowedIndices: ["a-*"] });

  expect(check({ envelope: "Debezium" }, byExpression("'a-' + doc.state"))).toThrow("indexExpression: reads what");
  expect(check({ idFromKey: true }, byExpression("'a-' + meta.timestamp"))).toThrow("action: Create");
  expect(check({ idFromKey: true }, { index: "a", routingExpression: "doc.shop" })).toThrow("routingExpression");
  expect(check({ envelope: "Debezium" }, byExpression("'a-' + meta.topic + meta.key.shop"))).not.toThrow();
  expect(check({ idFromKey: true }, { ...byExpression("'a-' + doc.state"), action: "Create" })).not.toThrow();
  expect(check({}, byExpression("'a-' + doc.state"))).not.toThrow();
});

test("takes over a feed's marks that have no ids, and delivers only the forms after the known one", () => {
  const [open, closed] = ["open", "closed"].map((state) => apiItem({ id: 1, state }, { id: "id" }));
  const marks = [open, closed].map(({ fingerprint }) => hash("sha256", fingerprint, "base64url").slice(0, 10));
  const old = new SeenItems({ seen: marks.join("") });
  expect(old.freshAmong([closed])).toEqual([]);
  old.keep([closed], 10);

  const seen = new SeenItems(old.stored);

  expect(seen.freshAmong([open])).toEqual([open]);
  expect(seen.freshAmong([open, closed])).toEqual([]);
  expect(seen.freshAmong([open, closed, open])).toEqual([open]);
});

test.for(["committed", "forgotten"])("earlier messages are not freed once later ones are only %s", (first) => {
  const [recent, releaseEarlier] = [new RecentRows(5), vi.fn()];
  const records = { count: 1, raw: () => Buffer.alloc(10), unavailableOf: () => [], releaseEarlier };
  recent.add(records, new Set());
  const events = [recent.releaseOf(records), () => recent.trim()];
  if (first === "forgotten") events.reverse();

  events[0]();
  expect(releaseEarlier).not.toHaveBeenCalled();
  events[1]();
  expect(releaseEarlier).toHaveBeenCalledOnce();
});
