import type { ConnectionType } from "../connector.ts";
import { overBucket } from "../objects/connection-type.ts";
import { s3Connection, type S3Endpoint } from "./schema.ts";

const connection: ConnectionType<"s3", S3Endpoint> = {
  name: "s3",
  schema: s3Connection,
  ...overBucket<S3Endpoint>(async (...access) => new (await import("./bucket.ts")).S3Bucket(...access)),
};

export const s3 = { connection };
