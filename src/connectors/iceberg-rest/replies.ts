import type { z } from "zod";
import { Fault } from "../../core/fault.ts";
import { parseExact } from "../../core/json.ts";
import type { Reply, WebClient } from "../web/client.ts";

/** Nothing of a wrong reply is quoted, since it may hold a token or a store's credentials. */
export function parsedReply<T>(client: WebClient, reply: Reply, schema: z.ZodType<T>, expected: string): T {
  if (reply.status !== 200) throw client.refusal(reply);
  try {
    return schema.parse(parseExact(reply.body.toString()));
  } catch {
    throw new Fault("environment", "WrongServer", `${client.subject} does not answer as ${expected}. Check the URL.`);
  }
}
