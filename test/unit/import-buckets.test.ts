import { expect, test } from "vitest";
import { importEsHadoop } from "../../src/cli/importers/es-hadoop.ts";
import { importLogstash } from "../../src/cli/importers/logstash/pipeline.ts";
import { imported } from "../support/imported.ts";

const SEARCH = 'elasticsearch { hosts => "search" index => "logs" document_id => "%{[@metadata][s3][key]}" }';
const key = (name) => ({ secretKeyRef: { name: "job-lake", key: name } });

test("Logstash's s3 input becomes a scheduled load, and no key is copied", async () => {
  const input = `s3 { bucket => "logs" prefix => "elb/2024" region => "eu-west-1" interval => 300 codec => json
    access_key_id => "planted" secret_access_key => "\${SECRET}" }`;
  const job = imported(importLogstash, `input { ${input} } output { ${SEARCH} }`);

  expect([job.left, job.blanks]).toEqual([[], []]);
  expect(job.connections["job-lake"]).toEqual({
    s3: {
      bucket: "logs",
      region: "eu-west-1",
      accessKeyId: key("access-key-id"),
      secretAccessKey: key("secret-access-key"),
    },
  });
  expect(job.spec).toMatchObject({
    source: { path: "/elb/2024*", format: { jsonLines: {} } },
    schedule: { cron: "*/5 * * * *" },
  });
  expect((await job.write({ a: 1 }, { path: "/elb/2024/a.gz" })).id).toBe("elb/2024/a.gz");
});

test("an s3 input that deletes or excludes objects needs attention", () => {
  const input = 's3 { bucket => "logs" delete => true exclude_pattern => "old" role_arn => "arn:aws:iam::1:role/a" }';
  const job = imported(importLogstash, `input { ${input} } output { ${SEARCH} }`);
  expect(job.left.map((text) => text.split(" ")[0])).toEqual(["delete", "exclude_pattern"]);
  expect([job.spec.source.path, job.connections["job-lake"].s3.workloadIdentity]).toEqual([
    "/",
    { roleArn: "arn:aws:iam::1:role/a" },
  ]);
});

test("Logstash's s3 output becomes rolling files", () => {
  const output = `s3 { bucket => "archive" prefix => "events/%{+YYYY}/" codec => json_lines encoding => "gzip" time_file => 5
    endpoint => "http://minio:9000" additional_settings => { force_path_style => true } }`;
  const job = imported(importLogstash, `input { kafka { topics => "a" codec => json } } output { ${output} }`);
  expect(job.left).toEqual([]);
  expect(job.spec.outputs[0].hdfs).toEqual({
    connection: "job-lake",
    path: "/events",
    compression: "gzip",
    rollSize: "5120Ki",
    rollInterval: "300s",
  });
  expect(job.connections["job-lake"].s3).toMatchObject({ endpoint: "http://minio:9000" });
  expect(job.connections["job-lake"].s3.addressing).toBeUndefined();
});

test("an ES-Hadoop job's s3a and abfss paths give the Connection and the path", () => {
  const load = imported(
    importEsHadoop,
    "es.resource=logs\nes.input.json=true\nmapred.input.dir=s3a://lake/logs/{a,b}\nfs.s3a.endpoint=ceph.example\nfs.s3a.access.key=planted",
  );
  expect([load.left, load.blanks, load.spec.source.path]).toEqual([[], [], "/logs/{a,b}"]);
  expect(load.connections["job-lake"].s3).toMatchObject({
    bucket: "lake",
    endpoint: "https://ceph.example",
    addressing: "VirtualHosted",
  });
  expect(JSON.stringify(load.connections)).not.toContain("planted");

  const out = imported(
    importEsHadoop,
    "es.resource.read=logs\nmapred.output.dir=abfss://lake@shop.dfs.core.windows.net/out",
  );
  expect([out.blanks, out.spec.target.path]).toEqual([[], "/out"]);
  expect(out.connections["job-lake"]).toEqual({
    azureBlob: { account: "shop", container: "lake", accountKey: key("key") },
  });
});
