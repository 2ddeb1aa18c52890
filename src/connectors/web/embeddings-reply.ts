// Reads the replies of the OpenAI embeddings API. An error's own words may quote the input, so none is passed on.
import type { IncomingHttpHeaders } from "node:http";
import { floatsFromBase64 } from "../../core/vectors.ts";

const MAX_RETRY_AFTER_MS = 3_600_000;

/** As OpenAI, llama.cpp, vLLM, Ollama and Text Embeddings Inference say it. */
const TOO_LONG =
  /too (large|long|many tokens)|context (length|size|window)|maximum (input )?length|less than \d+ tokens/i;

export const saysTooLong = (body: Buffer): boolean => TOO_LONG.test(body.toString("utf8", 0, 4096));

/** OpenAI's 429 for a request that alone has more tokens than a minute's limit, which no wait would cure. */
export const exceedsRateLimit = (body: Buffer): boolean => /request too large/i.test(body.toString("utf8", 0, 4096));

/** How many milliseconds the server asks to be left alone, if it says. */
export function retryAfter(headers: IncomingHttpHeaders, now = Date.now()): number | undefined {
  const { "retry-after-ms": milliseconds, "retry-after": text = "" } = headers;
  const asked = [Number(milliseconds), 1000 * Number(text || NaN), Date.parse(text) - now].find(Number.isFinite);
  return asked === undefined ? undefined : Math.min(Math.max(0, asked), MAX_RETRY_AFTER_MS);
}

/** JSON has no NaN, so servers write null in its place, or break the rule. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const mended = text.replace(/(?<=[[,]\s{0,40})-?(NaN|Infinity)\b/g, "null");
    return mended === text ? undefined : parsed(mended);
  }
}

function floatsOf(embedding: unknown): Float32Array | undefined {
  if (typeof embedding === "string") return floatsFromBase64(embedding);
  if (!Array.isArray(embedding) || !embedding.every((item) => item === null || typeof item === "number")) {
    return undefined;
  }
  return Float32Array.from(embedding as (number | null)[], (item) => item ?? NaN);
}

/** The vectors in the order of their texts, or what is wrong with the reply. */
export function vectorsIn(body: Buffer, count: number): Float32Array[] | string {
  const { data } = Object(parsed(body.toString())) as { data?: unknown };
  if (!Array.isArray(data)) return "something other than a list of embeddings";
  if (data.length !== count) return "more or fewer vectors than it was sent texts";
  const items = data.map((item) => Object(item) as { index?: unknown; embedding?: unknown });
  const isNumbered = items.some(({ index }) => index !== undefined);
  const vectors = new Map<unknown, Float32Array | undefined>();
  // A server that writes JSON from Protobuf leaves out an index of 0.
  for (const [place, { index = 0, embedding }] of items.entries()) {
    vectors.set(isNumbered ? index : place, floatsOf(embedding));
  }
  const ordered = items.flatMap((_, place) => vectors.get(place) ?? []);
  if (items.some((_, place) => !vectors.has(place))) return "vectors whose indices do not match the texts";
  if (ordered.length < count || ordered[0]?.length === 0) return "an embedding that is no list of numbers";
  return ordered.every(({ length }) => length === ordered[0]?.length) ? ordered : "vectors of several sizes";
}
