import type { ReadSecret } from "../../api/connection.ts";
import { Fault } from "../../core/fault.ts";
import type { ConnectionType } from "../connector.ts";
import { hashKeyConnection, type HashKeyEndpoint } from "./schema.ts";

export async function readHashKey({ name, key }: HashKeyEndpoint, readSecret: ReadSecret): Promise<string> {
  const text = await readSecret(key.secretKeyRef);
  if (text !== "") return text;
  throw new Fault("environment", "SecretNotFound", `Connection "${name}" has an empty key. Put one in its Secret.`);
}

const connection: ConnectionType<"hashKey", HashKeyEndpoint> = {
  name: "hashKey",
  schema: hashKeyConnection,
  async probe(endpoint, readSecret) {
    await readHashKey(endpoint, readSecret);
    return "The key can be read.";
  },
};

export const hashKey = { connection };
