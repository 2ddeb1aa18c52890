import { expect, test } from "vitest";
import { stringify } from "yaml";
import { kubectl } from "../stack/kubernetes.ts";
import { root } from "../stack/processes.ts";
import { cli } from "../support/cli.ts";
import { resource, secretKey } from "../support/manifests.ts";

const sync = (spec) =>
  resource("HdfsToEsSync", "s", { source: { connection: "lake", path: "/a" }, target: { indexRef: "i" }, ...spec });
const connection = (elasticsearch) =>
  resource("Connection", "c", { elasticsearch: { url: "http://search:9200", ...elasticsearch } });

test.for([
  ["spec.target: .*exactly one of indexRef, index, indexExpression", sync({ target: { indexRef: "i", index: "j" } })],
  ["spec.target: .*exactly one of indexRef, connection", sync({ target: { index: "j" } })],
  [
    "spec.target: .*indexExpression and allowedIndices together",
    sync({ target: { connection: "c", indexExpression: "doc.a" } }),
  ],
  ["spec.target.index", sync({ target: { connection: "c", index: "Logs*" } })],
  ["spec.transforms\\[0\\]: .*exactly one of filter", sync({ transforms: [{ filter: "true", remove: ["a"] }] })],
  [
    "spec.source.format.delimited: .*name the columns",
    sync({ source: { connection: "c", path: "/a", format: { delimited: {} } } }),
  ],
  ["spec.source.path", sync({ source: { connection: "c", path: "hdfs://namenode/a" } })],
  ["spec.parallelism", sync({ parallelism: 0 })],
  ["spec.worker.image", sync({ worker: { image: "mine" } })],
  ["spec: .*exactly one of elasticsearch, hdfs", resource("Connection", "c", {})],
  [
    "spec.jdbc: .*take the login out of url",
    resource("Connection", "c", { jdbc: { url: "jdbc:mysql://db/x?user=u&Password=p" } }),
  ],
  ["spec.jdbc: .*take the login out of url", resource("Connection", "c", { jdbc: { url: "jdbc:oracle:thin:u/p@db" } })],
  ["spec.elasticsearch.url", connection({ url: "http://user:password@search:9200" })],
  ["spec.elasticsearch: .*username and password together", connection({ username: "u" })],
  ["spec.elasticsearch.tls: .*cert and key together", connection({ tls: { cert: secretKey("s", "k") } })],
])("the API server and `validate` both refuse: %s", async ([message, manifest]) => {
  await expect(kubectl(["apply", "--dry-run=server", "-f", "-"], stringify(manifest))).rejects.toThrow(
    new RegExp(message),
  );
  expect(await cli(["validate"], [manifest])).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(message) });
});

test("the API server and `validate` both take every example", async () => {
  const files = ["examples/connections.yaml", "examples/news", "examples/blog"].flatMap((path) => [
    "-f",
    `${root}/${path}`,
  ]);

  expect(await kubectl(["apply", "--dry-run=server", ...files])).toContain("hdfstoessync.tributary.dev/santos created");
  expect(await cli(["validate", ...files])).toMatchObject({ exitCode: 0 });
});
