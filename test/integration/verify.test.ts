import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSourceWith } from "../support/kafka-source.ts";
import { jsonLines, numbered } from "../support/manifests.ts";
import { jsonReply } from "../support/proxy.ts";
import { openSync } from "../support/sync.ts";

async function findings(sync, ...options) {
  const before = sync.proxy.requests.length;
  const { exitCode, stdout, stderr } = await sync.command("verify", ...options);
  const lines = stdout.split("\n").filter(Boolean).sort();
  expect(exitCode, stderr).toBe(lines.length > 0 ? 1 : 0);
  expect(stderr).toMatch(/\d+ missing, \d+ extra, \d+ differing/);
  expect(sync.proxy.requests.slice(before).filter(({ method, url }) => method === "PUT" || /_bulk/.test(url))).toEqual(
    [],
  );
  return lines;
}

const put = (sync, id, document) => sync.search.call("PUT", `/${sync.name}/_doc/${id}`, document);
const remove = (sync, id) => sync.search.call("DELETE", `/${sync.name}/_doc/${id}`);

test("takes no field that the index leaves out of _source for a difference", async () => {
  const sync = await openSync(fileSource);
  await sync.search.call("PUT", `/${sync.name}`, { mappings: { _source: { excludes: ["text"] } } });
  sync.spec.target = { idExpression: "doc.n" };
  await sync.produce(asJson(numbered(3)));
  await sync.run();
  await remove(sync, 1);

  expect(await findings(sync)).toEqual(["missing 1"]);
});

test("finds equal documents in one pass whatever their ids, and does not take a routed one for one of them", async () => {
  const sync = await openSync(fileSource);
  const records = ["plain", 'a"b\\c', "é😀", "moved"].map((id) => ({ id }));
  sync.spec.target = { idExpression: "doc.id" };
  await sync.produce(asJson(records));
  await sync.run();
  // Only a request for the target's documents, and none for state, asks for vectors.
  const fetchesById = () => sync.proxy.requests.filter(({ url }) => /_mget.*exclude_vectors/.test(url));

  expect(await findings(sync)).toEqual([]);
  expect(fetchesById()).toEqual([]);

  await remove(sync, "moved");
  await put(sync, "moved?routing=elsewhere", { id: "moved" });
  expect(await findings(sync)).toContainEqual(expect.stringMatching(/^extra moved/));
  expect(fetchesById()).not.toEqual([]);
});

test.each([
  ["takes only small pages", (sync) => sync.search.setSettings(sync.name, { max_result_window: 2000 })],
  [
    "gives no point in time",
    ({ proxy }) =>
      proxy.on(
        ({ url }) => url.includes("/_pit"),
        () => jsonReply(403, { error: { type: "security_exception" } }),
      ),
  ],
])("compares an index that %s", async (_, restrict) => {
  const sync = await openSync(fileSource);
  sync.spec.target = { idExpression: "doc.n" };
  await sync.produce(asJson(numbered(2500)));
  await sync.run();
  await remove(sync, 1);
  await put(sync, "stranger", {});
  await restrict(sync);

  expect(await findings(sync)).toEqual([expect.stringMatching(/^extra stranger/), "missing 1"]);
});

test("lists what an index lacks, adds or holds otherwise than its files, however those are split", async () => {
  const sync = await openSync(fileSource);
  sync.spec = { source: { splitSize: "64Ki" }, transforms: [{ filter: "doc.n != 7" }, { set: { seen: "true" } }] };
  await sync.put("a.json", jsonLines(numbered(5000)));
  await sync.put("b.json.gz", gzipSync(jsonLines(numbered(5000, 5000))));
  await sync.run();
  expect(await findings(sync)).toEqual([]);

  const hits = await sync.search.hits(sync.name);
  const idOf = (n) => hits.find(({ _source }) => _source.n === n)._id;
  const staleTail = idOf(9999).replace(/\d{7}$/, "0009000");
  await remove(sync, idOf(4999));
  await put(sync, idOf(6000), { n: 6000 });
  await put(sync, staleTail, {});
  await put(sync, "stranger", {});
  const own = [`differing ${idOf(6000)} (in text, seen)`, `extra ${staleTail}`, `missing ${idOf(4999)}`];
  expect(await findings(sync)).toEqual([...own, "extra stranger (in none of the files)"].sort());

  await sync.put("c.json", '{"broken\n');
  await sync.put("d.json.gz", gzipSync("{}\n").subarray(0, 12));
  expect(await findings(sync, "--ignore-foreign")).toEqual(
    expect.toSatisfy((lines) => lines.length === 5 && own.every((line) => lines.includes(line))),
  );
});

test("holds an index to each key's last message, and overlooks documents whose messages have expired", async () => {
  const sync = await openSync(kafkaSourceWith({ numPartitions: 3 }));
  sync.spec = { kafka: { idFromKey: true } };
  const message = (key, value) => ({ key, value: value && JSON.stringify(value) });
  await sync.send(numbered(60).map((record) => message(`k${record.n % 6}`, record)));
  await sync.send([message("k0", null)]);
  await sync.run();
  expect(await findings(sync)).toEqual([]);

  await put(sync, "k0", {});
  await put(sync, "k1", numbered(1, 1)[0]);
  await remove(sync, "k2");
  await put(sync, "stranger", {});
  const own = ["differing k1 (in n, text)", "extra k0", "missing k2"];
  expect(await findings(sync)).toEqual([...own, "extra stranger (in none of the messages)"].sort());

  const partitions = (await sync.admin.fetchTopicOffsets(sync.name)).filter(({ high }) => high > 0);
  await sync.admin.deleteTopicRecords({ topic: sync.name, partitions: [{ ...partitions[0], offset: "1" }] });
  expect(await findings(sync)).toEqual(own);
});

test("finds the documents of a data stream, which cannot be read by id", async () => {
  const sync = await openSync(kafkaSourceWith({}), "opensearch");
  const { name, search } = sync;
  await search.call("PUT", `/_index_template/${name}`, { index_patterns: [name], data_stream: {} });
  sync.spec = { target: { action: "Create" }, transforms: [{ set: { "@timestamp": "meta.timestamp" } }] };
  try {
    await sync.produce(asJson(numbered(5)));
    await sync.run();
    await search.call("POST", `/${name}/_rollover`);
    expect(await findings(sync)).toEqual([]);

    await sync.produce(asJson(numbered(1)));
    expect(await findings(sync)).toEqual([expect.stringMatching(/^missing .*-0-0+5$/)]);
  } finally {
    await search.call("DELETE", `/_data_stream/${name}`);
    await search.call("DELETE", `/_index_template/${name}`);
  }
});
