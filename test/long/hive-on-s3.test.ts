// Spark and the metastore reach the bucket through Hadoop's own S3A.
import { expect, onTestFinished, test } from "vitest";
import { sharedSeaweed } from "../stack/object-stores.ts";
import { local, write } from "../stack/processes.ts";
import { java, serveMetastore, sparkSql, withClassPath } from "../stack/spark.ts";
import { bucketSource, s3Connection } from "../support/buckets.ts";
import { openExport } from "../support/export.ts";
import { byNumber, numbered, resource } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";
import { openSync } from "../support/sync.ts";

/** Gives what to add to a class path. The provider is named, since the default ones include a metadata address. */
function s3aFor({ url, region, accessKeyId, secretAccessKey }) {
  const settings = {
    "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    "access.key": accessKeyId,
    "secret.key": secretAccessKey,
    endpoint: url,
    "endpoint.region": region,
    "path.style.access": true,
    "directory.marker.retention": "keep",
  };
  const properties = Object.entries(settings).map(
    ([name, value]) => `<property><name>fs.s3a.${name}</name><value>${value}</value></property>`,
  );
  const folder = scratchFolder();
  write(`${folder}/core-site.xml`, `<configuration>${properties.join("")}</configuration>`);
  return [folder, `${local("s3a")}/*`];
}

test("a table that Spark wrote to S3 is loaded, and Spark reads the table that an export registers there", async () => {
  const server = await sharedSeaweed();
  const classPath = s3aFor(server);
  await using metastore = await serveMetastore((folder, settings, port) =>
    withClassPath(java("Metastore", folder, settings, [port]), classPath),
  );
  const hive = resource("Connection", "metastore", { hive: { uris: [metastore.uri], user: "etl" } });
  const [sync, job] = [await openSync(bucketSource("s3")), await openExport()];

  job.connections.splice(-1, 1, ...s3Connection(server), hive);
  const target = {
    path: `${sync.folder}/out`,
    format: { parquet: {} },
    hive: { connection: "metastore", table: "exported" },
  };
  await job.create({ n: { type: "integer" }, text: { type: "keyword" } });
  for (const from of [0, 3]) {
    await job.add(numbered(3, from), from);
    await job.run({ target });
  }

  const results = await sparkSql(
    [
      `CREATE EXTERNAL TABLE copied (text STRING) PARTITIONED BY (n INT) STORED AS parquet LOCATION 's3a://${server.bucket}${sync.folder}/copied'`,
      "SET hive.exec.dynamic.partition.mode=nonstrict",
      "INSERT INTO copied SELECT text, n FROM exported",
      "SELECT n, text FROM exported",
    ],
    metastore,
    classPath,
  );
  expect(byNumber(JSON.parse(results.at(-1)))).toEqual(numbered(6));

  sync.others.push(hive);
  sync.spec.source = {
    path: undefined,
    hive: { connection: "metastore", table: "copied", partitionFilter: "doc.n > 0" },
  };
  await sync.run();
  expect(byNumber(await sync.documents())).toEqual(numbered(5, 1));

  await sync.bucket.client.createBucket({ Bucket: sync.name });
  onTestFinished(() => sync.bucket.client.deleteBucket({ Bucket: sync.name }));
  sync.store.settings.bucket = sync.name;
  expect((await sync.runToFailure()).ready).toMatchObject({
    reason: "TableOnOtherCluster",
    message: expect.stringContaining("s3a://lake"),
  });
});
