import { z } from "zod";
import { type Endpoint, secretValue } from "../../api/connection.ts";

export const hashKeyConnection = z
  .strictObject({ key: secretValue.describe("The key, as text. Make it long and random.") })
  .describe("The key of a `hash` transform.");

export type HashKeyEndpoint = Endpoint<typeof hashKeyConnection>;
