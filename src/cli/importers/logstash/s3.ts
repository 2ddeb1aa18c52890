// The bucket of Logstash's `s3` input and output.
import { posix } from "node:path";
import { addS3Connection, isUnresolved } from "../connections.ts";
import type { Options } from "./options.ts";

export function s3Connection(options: Options): string {
  const settings = new Map(options.textPairs("additional_settings"));
  const pathStyle = settings.get("force_path_style") === "true";
  const [bucket = "fill-in"] = options.address("bucket", "bucket");
  const region = options.text("region");
  if (isUnresolved(region)) options.blank("region", "is a variable.", "region");
  const endpoint = options.text("endpoint");
  const access = {
    bucket,
    region: isUnresolved(region) ? "fill-in" : region,
    endpoint,
    pathStyle,
    hasKey: options.has("access_key_id", "aws_credentials_file"),
    hasSessionToken: options.has("session_token"),
    roleArn: options.text("role_arn"),
  };
  options.ignore(
    /^(access_key_id|secret_access_key|session_token|aws_credentials_file|role_session_name|web_identity_token_file)$/,
  );
  options.ignore(/^(temporary_directory|use_aws_bundled_ca)$/);
  return addS3Connection(options, access);
}

/** Logstash's prefix may end in the middle of a name. */
export function globOfPrefix(prefix: string): string {
  const literal = posix.join("/", prefix.replace(/[*?[{]/g, "[$&]"));
  return literal.endsWith("/") ? literal.replace(/(?<=.)\/$/, "") : `${literal}*`;
}
