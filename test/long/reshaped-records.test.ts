// Split and multi-line records, together with the other features that they meet.
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { asJson } from "../contract/records.ts";
import { fixture } from "../support/container-files.ts";
import { folderSource } from "../support/folder-source.ts";
import { httpSource, postTo } from "../support/listener-source.ts";
import { byNumber, counters, jsonLines, resource } from "../support/manifests.ts";
import { addWebhook, refuseExtra, runWith } from "../support/requests.ts";
import { openSync } from "../support/sync.ts";

const SPLIT = { split: { field: "items", target: "." } };
const extra = { why: "new" };
const order = (...items) => ({ items: items.map((item) => (typeof item === "number" ? { n: item } : item)) });
const numbersIn = async (sync) => byNumber(await sync.documents()).map(({ n }) => n);
const AGREES = { exitCode: 0, stdout: "" };

async function open(source, spec) {
  return Object.assign(await openSync(source), { spec: { transforms: [SPLIT], maxFailedPercent: 100, ...spec } });
}

const HIDING = [SPLIT, { convert: { card: "integer" } }, { mask: { fields: ["card"] } }, { remove: ["pin"] }];
const PAYMENTS = [
  order({ n: 1, card: "41110001", pin: "pin-1" }, { n: 2, card: "41110002", pin: "pin-2", extra }),
  order({ n: 3, card: "41110003", pin: "pin-3" }, { n: 4, card: "x41110004", pin: "pin-4" }),
  { items: JSON.stringify([{ card: "41110005", pin: "pin-5" }]) },
];
const CLEAR = /4111000|pin-\d/;

test("no piece's masked or removed value is in a dead letter, a stall's sample, status or a log", async () => {
  const sync = await open(folderSource, { transforms: HIDING, onError: "Stall" });
  await refuseExtra(sync);
  await sync.produce(asJson(PAYMENTS));

  const stalled = [await sync.runToFailure(), await sync.deadLetters({ stall: true })];
  sync.spec.onError = "DeadLetter";
  const loaded = [await sync.run(), await sync.deadLetters()];
  const replayed = [await runWith(sync, "replay"), await sync.deadLetters()];

  expect([stalled[1].length, loaded[1].length]).toEqual([1, 3]);
  expect(JSON.stringify([stalled, loaded, replayed, await sync.documents()])).not.toMatch(CLEAR);
  expect(JSON.stringify(replayed[1])).toContain("send the record again from its source");
});

test("nor is one in the reply to a sender", async () => {
  // With no `drive`, the worker runs until the test stops it.
  const sync = await open(async (name) => ({ ...(await httpSource(name)), drive: undefined }), { transforms: HIDING });
  await refuseExtra(sync);
  const running = await sync.follow();
  const post = postTo(`http://127.0.0.1:${sync.port}`);

  const reply = await (await post(jsonLines(PAYMENTS.slice(1)))).text();

  expect(reply).toContain("spec.transforms[1].convert");
  expect(JSON.stringify([reply, await running.stop(), await sync.deadLetters()])).not.toMatch(CLEAR);
});

test("an output is sent again only the pieces that it rejected, masked once", async () => {
  const sync = await open(folderSource, {
    transforms: [SPLIT, { mask: { fields: ["card"], keepLast: 1, replacement: "#" } }],
  });
  const hook = await addWebhook(sync, { includeLoads: true });
  hook.answer = ({ body }) => ({ status: /"n":[24]/.test(body) ? 400 : 200 });
  await sync.produce(asJson([order(...[1, 2, 3, 4].map((n) => ({ n, card: `4111000${n}` })))]));
  await sync.run();
  expect(await sync.deadLetters()).toMatchObject([{ output: "hook", items: ["1", "3"] }]);
  expect(JSON.stringify(await sync.deadLetters())).not.toMatch(CLEAR);
  hook.answer = () => ({});

  expect((await runWith(sync, "replay")).deadLetters.count).toBe(0);

  expect(byNumber(hook.received())).toEqual([1, 2, 3, 4].map((n) => ({ n, card: `#${n}` })));
});

test("pieces are merged in their order under Upsert, and a rejected one by its replay", async () => {
  const sync = await open(folderSource, { target: { action: "Upsert", idExpression: "doc.n" } });
  const allow = await refuseExtra(sync);
  await sync.produce(asJson([order({ n: 1, a: 1 }, { n: 1, a: 2, b: 1 }, { n: 1, extra }, 2)]));
  await sync.run();
  await allow();

  await runWith(sync, "replay");

  expect(byNumber(await sync.documents())).toEqual([{ n: 1, a: 2, b: 1, extra }, { n: 2 }]);
});

test("a replay brings back no piece that a later piece deleted", async () => {
  const sync = await open(folderSource, { target: { idExpression: "doc.n", deleteWhen: "has(doc.gone)" } });
  const allow = await refuseExtra(sync);
  const gone = (n) => ({ n, gone: true });
  await sync.produce(asJson([order({ n: 1, extra }, gone(1), gone(2), { n: 2, extra }, 3, gone(3), 4)]));
  await sync.run();
  await allow();

  expect((await runWith(sync, "replay")).deadLetters.count).toBe(0);

  expect(await numbersIn(sync)).toEqual([2, 4]);
  expect(await sync.command("verify")).toMatchObject(AGREES);
});

test("the pieces of a record that failed before its split are replayed in their order", async () => {
  const transforms = [{ convert: { id: "integer" } }, SPLIT];
  const sync = await open(httpSource, { transforms, target: { idExpression: "doc.n", deleteWhen: "has(doc.gone)" } });
  await sync.produce(
    asJson([{ id: "a", ...order({ n: 1, gone: true }, 1, 2, { n: 2, gone: true }, 3, { n: 3, b: 1 }) }, order(4)]),
  );
  await sync.run();
  sync.spec.transforms = [SPLIT];

  await runWith(sync, "replay");

  expect(byNumber(await sync.documents())).toEqual([{ id: "a", n: 1 }, { id: "a", n: 3, b: 1 }, { n: 4 }]);
});

test("several pods share a file of split records, and verify names each bad piece", async () => {
  const transforms = [SPLIT, { convert: { n: "integer" } }];
  const sync = await open(folderSource, { transforms, parallelism: 3, source: { splitSize: "64Ki" } });
  const orders = range(300).map((n) => ({ ...order(2 * n, 2 * n + 1), note: "x".repeat(600) }));
  sync.put("a.json", jsonLines([...orders, order({ n: "a" }, 600, { n: "b" })]));

  expect((await sync.run()).counters).toEqual(counters({ read: 603, written: 601, deadLettered: 2 }));

  expect(await numbersIn(sync)).toEqual(range(601));
  expect((await sync.command("verify")).stdout).toMatch(/^missing.* item "0".*"a".*\nmissing.* item "2".*"b".*\n$/);
});

test("mode: Replace leaves only the pieces of today's files", async () => {
  const sync = await open(folderSource);
  sync.others.push(resource("EsIndex", sync.name, { connection: "search" }));
  sync.spec.target = { indexRef: sync.name, connection: undefined, index: undefined, mode: "Replace" };
  sync.put("a.json", jsonLines([order(1, 2, 3)]));
  await sync.run();

  sync.put("a.json", jsonLines([order(4, 5)]));
  await sync.run();

  expect(await numbersIn(sync)).toEqual([4, 5]);
  expect(await sync.command("verify")).toMatchObject(AGREES);
});

test("the items of Parquet's lists keep their column's type, and a row's rejected pieces are replayed", async () => {
  const transforms = [
    { filter: "doc.n == 2" },
    { keep: ["lists", "day"] },
    { split: { field: "lists" } },
    { split: { field: "lists", target: "n" } },
    { set: { "extra.why": '"new"' }, when: "doc.n == 1" },
  ];
  const sync = await open(folderSource, { transforms });
  const allow = await refuseExtra(sync);
  sync.put("a.parquet", fixture("types.parquet"));
  await sync.run();
  expect(await sync.deadLetters()).toMatchObject([{ items: ["1.0"] }]);
  await allow();

  await runWith(sync, "replay");

  expect(await numbersIn(sync)).toEqual([1, 2]);
  const { properties } = (await sync.search.call("GET", `/${sync.name}/_mapping`))[sync.name].mappings;
  expect(properties).toMatchObject({ n: { type: "long" }, day: { type: "date" } });
});

const TRACES = ["1 été\n\tat a\n\tat b", "2 ok", "3 fim\n\tat c"];
const JOINED = { multiline: { pattern: "^\\s" } };
const messagesIn = async (sync) => (await sync.documents()).map(({ message }) => message).sort();

test.for([
  ["gzip", "a.log.gz", (text) => gzipSync(text)],
  ["CRLF", "a.log", (text) => text.replaceAll("\n", "\r\n")],
  ["CR", "a.log", (text) => text.replaceAll("\n", "\r")],
  ["windows-1252", "a.log", (text) => Buffer.from(text, "latin1"), { encoding: "windows-1252" }],
  [
    "UTF-16",
    "a.log",
    (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
    { encoding: "utf-16le" },
  ],
])("lines are joined in a file of %s, and again in a replay", async ([, name, encode, options]) => {
  const transforms = [{ set: { "extra.why": '"new"' }, when: 'doc.message.startsWith("1")' }];
  const sync = await open(folderSource, { transforms, source: { format: { text: { ...JOINED, ...options } } } });
  const allow = await refuseExtra(sync);
  sync.put(name, encode(`${TRACES.join("\n")}\n`));
  expect((await sync.run()).counters).toEqual(counters({ read: 3, written: 2, deadLettered: 1 }));
  await allow();

  await runWith(sync, "replay");

  expect(await messagesIn(sync)).toEqual(TRACES);
  expect(await sync.command("verify")).toMatchObject(AGREES);
});

test("lines that are appended to a split record replace its pieces, and its dead letter", async () => {
  const transforms = [{ split: { field: "message" } }, { convert: { message: "integer" } }];
  const sync = await open(folderSource, { transforms, source: { format: { text: JOINED } } });
  sync.put("a.log", "1\n2\n 3\n -");
  expect((await sync.run()).deadLetters.count).toBe(1);

  sync.append("a.log", "4\n 5\n6\n");

  expect((await sync.run()).deadLetters.count).toBe(0);
  expect(await messagesIn(sync)).toEqual([-4, 1, 2, 3, 5, 6]);
  expect(await sync.command("verify")).toMatchObject(AGREES);
});

test("a file is reported if the pattern that joins its lines gives up on one", async () => {
  const multiline = { pattern: "(?=(a+)+b)" };
  const sync = await open(folderSource, { transforms: [], source: { format: { text: { multiline } } } });
  sync.put("a.log", `first\n${"a".repeat(60)}\n`);

  expect(JSON.stringify(await sync.runToFailure())).toContain("pattern is too slow on a line");
});
