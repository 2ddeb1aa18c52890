// A bucket of SeaweedFS whose tables its Iceberg REST catalog manages.
import { s3Client } from "./object-stores.ts";

/** Gives the server as seen from that bucket, with `catalog`, the properties by which pyiceberg reaches it. */
export async function createTableBucket(server, bucket) {
  const { url, catalogUrl, region, accessKeyId, secretAccessKey } = server;
  const [{ config }, { host, hostname, protocol }] = [await s3Client(server), new URL(url)];
  const headers = { host, "content-type": "application/x-amz-json-1.1", "x-amz-target": "S3Tables.CreateTableBucket" };
  const request = { method: "POST", protocol, hostname, path: "/", headers, body: JSON.stringify({ name: bucket }) };
  const reply = await fetch(url, await (await config.signer()).sign(request, { signingService: "s3tables" }));
  if (!reply.ok) throw new Error(`No table bucket was made: ${await reply.text()}`);
  const catalog = {
    type: "rest",
    uri: catalogUrl,
    prefix: bucket,
    warehouse: `s3://${bucket}/`,
    "s3.endpoint": url,
    "s3.region": region,
    "s3.access-key-id": accessKeyId,
    "s3.secret-access-key": secretAccessKey,
    // Arrow's own limits are one and three seconds.
    "s3.connect-timeout": "60",
    "s3.request-timeout": "60",
  };
  return { ...server, bucket, catalog };
}
