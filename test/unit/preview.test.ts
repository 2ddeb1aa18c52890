// A sample stands in for the source of any kind of sync, with no server and no Connection.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { root, write } from "../stack/processes.ts";
import { cli } from "../support/cli.ts";
import { resource } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";

const target = { connection: "search", index: "x" };
const stream = (source, spec) => resource("StreamIngest", "s", { source, target, ...spec });
const kafka = (settings, spec) => stream({ kafka: { connection: "k", topics: ["t"], ...settings } }, spec);
const preview = (sync, sample, ...args) =>
  cli(["preview", "--input", write(`${scratchFolder()}/sample`, sample), ...args], [sync]);

test.for([
  [
    "Kafka's text",
    kafka({ valueFormat: "text" }, { transforms: [{ set: { t: "meta.topic" } }] }),
    "\uFEFFé\r\n",
    ['{"_index":"x","_source":{"message":"é","t":"t"}}'],
  ],
  [
    "Kafka's keys and tombstones, from kcat",
    kafka({ idFromKey: true }),
    ['"{\\"a\\":1.10}"', null]
      .map((payload) => `{"topic":"t","partition":0,"offset":1,"key":"k","payload":${payload}}\n`)
      .join(""),
    ['{"_index":"x","_id":"k","_source":{"a":1.10}}', '{"_index":"x","_id":"k","deleted":true}'],
  ],
  ["a queue", stream({ amqp: { connection: "q", queue: "q" } }), '{"a":1}', ['{"_index":"x","_source":{"a":1}}']],
  [
    "a request's body",
    stream({ http: { allowAnonymous: true } }),
    '[\n{"a":1},\n{"a":2}]',
    [1, 2].map((a) => `{"_index":"x","_source":{"a":${a}}}`),
  ],
  [
    "rows",
    resource("JdbcSync", "s", { source: { connection: "db", query: "SELECT 1", key: ["a", "b"] }, target }),
    '{"a":1,"b":"x:y"}',
    [String.raw`{"_index":"x","_id":"1:x\\:y","_source":{"a":1,"b":"x:y"}}`],
  ],
  [
    "an export's hits",
    resource("EsToHdfsSync", "s", {
      source: target,
      target: {
        connection: "lake",
        path: "/a",
        format: { parquet: {} },
        columns: [
          { name: "uid", from: "_id" },
          { name: "n", type: "int" },
        ],
      },
    }),
    '{"_id":"u","_source":{"n":"5","other":1}}',
    ['{"_index":"x","_id":"u","_source":{"uid":"u","n":5}}'],
  ],
])("a sample of %s", async ([, sync, sample, lines]) => {
  expect(await preview(sync, sample, "--metadata")).toEqual({
    exitCode: 0,
    stdout: `${lines.join("\n")}\n`,
    stderr: "",
  });
});

test("a feed's sample is its reply", async () => {
  const sample = readFileSync(`${root}/examples/news/feed/sample.xml`, "utf8");
  const { stdout } = await preview(stream({ feed: { connection: "web" } }), sample, "--limit", "1");

  expect(JSON.parse(stdout)).toMatchObject({ title: expect.any(String), link: expect.stringContaining("http") });
});

test("--steps shows each piece of a record after each transform, up to the one that ends it", async () => {
  const transforms = [
    { remove: ["absent"] },
    { split: { field: "n" } },
    { filter: 'doc.n != "2"' },
    { convert: { n: "integer" } },
  ];
  const { exitCode, stdout, stderr } = await preview(kafka({}, { transforms }), '{"n":["1","2","x"]}', "--steps");

  expect(stdout.split("\n")).toEqual([
    '# read: {"n":["1","2","x"]}',
    "# 0 remove: unchanged",
    ...["1", "2", "x"].map((n) => `# 1 split: {"n":"${n}"}`),
    ...["unchanged", "filtered out", "unchanged"].map((result) => `# 2 filter: ${result}`),
    '# 3 convert: {"n":1}',
    "# 3 convert: fails",
    '{"n":1}',
    "",
  ]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("spec.transforms[3].convert")]);
});

test("a listener needs a sample", async () => {
  expect(await cli(["preview"], [stream({ fluentd: { allowAnonymous: true } })])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("Pass a sample with --input"),
  });
});
