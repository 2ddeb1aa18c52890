import { hash } from "node:crypto";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import https from "node:https";
import type { TlsOptions } from "node:tls";
import { digest } from "../../core/digest.ts";
import { isBlamedOn } from "../../core/fault.ts";
import { gunzipWithin, isGzipped, readWithin } from "../../core/http-body.ts";
import { http } from "../../core/http.ts";
import type { Document } from "../../core/json.ts";
import { MAX_RECORDS_AT_ONCE } from "../../core/limits.ts";
import { usableMemory } from "../../core/memory-limit.ts";
import { within } from "../../core/time.ts";
import { formatBytes } from "../../core/units.ts";
import type { DeadLetter } from "../../engine/ports.ts";
import { cutFrames, LF, lineFraming } from "../../formats/framing.ts";
import { isJsonObject } from "../../formats/json-syntax.ts";
import { jsonMessages, jsonValueOf } from "../../formats/messages.ts";
import { arrivalId, numberedMessages } from "../streams/inbox.ts";
import { isSameSecret, type ListenerContext } from "./listener.ts";

/** How long a sender is kept waiting for the write, beyond `batch.maxWait`. */
const HOLD_MS = 30_000;
/** Requests that are still arriving may together take this many times the limit of one, if memory allows. */
const ARRIVING_REQUESTS = 4;

class Refused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const busy = (): Refused => new Refused(429, "The sync is behind. Send this again later.");

function presentedToken({ headers: { authorization = "" } }: IncomingMessage): string {
  const [, scheme = "", value = ""] = /^(\w+) +(.*)$/.exec(authorization) ?? [];
  // Some senders can be given only a user and a password.
  if (!/^basic$/i.test(scheme)) return value;
  const login = Buffer.from(value, "base64").toString();
  return login.replace(/^[^:]*:/, "");
}

function refuseTooMany({ length }: unknown[]): void {
  if (length > MAX_RECORDS_AT_ONCE) {
    throw new Refused(413, `The body holds more than ${MAX_RECORDS_AT_ONCE} lines or records.`);
  }
}

function linesOf(body: Buffer): Buffer[] {
  const whole = { splitSize: Infinity, maxBytes: Infinity, maxRecords: MAX_RECORDS_AT_ONCE + 1 };
  const { starts, ends, next } = cutFrames(body, 0, lineFraming(LF), whole, true);
  refuseTooMany(starts);
  const lines = starts.map((start, line) => body.subarray(start, ends[line]));
  // Framing stops at a line past the record limit.
  return next < body.length ? [body] : lines;
}

/** One object, an array, or JSON lines, whatever the content type says. What is none of them is one bad record. */
function messagesIn(body: Buffer): Buffer[] {
  const lines = linesOf(body);
  if (lines.every((line) => isJsonObject(line))) return lines;
  try {
    const value = jsonValueOf(body);
    if (!Array.isArray(value)) return [body];
    refuseTooMany(value);
    return value.map((item) => Buffer.from(JSON.stringify(item)));
  } catch (error) {
    if (!isBlamedOn("record", error)) throw error;
    // The lines of a broken document that is indented over many are no records.
    return lines.some((line) => line[0] === 0x7b && isJsonObject(line)) && !/^\s*\[/.test(body.toString("utf8", 0, 64))
      ? lines
      : [body];
  }
}

export function createHttpServer(listener: ListenerContext, tls?: TlsOptions): Server {
  const { inbox, maxBytes, context } = listener;
  const mayArrive = Math.max(maxBytes, Math.min(ARRIVING_REQUESTS * maxBytes, usableMemory() / 4));
  let arriving = 0;

  async function admit(request: IncomingMessage): Promise<void> {
    const token = await listener.token();
    if (token !== undefined && !isSameSecret(presentedToken(request), token)) {
      throw new Refused(401, "Send the token as `Authorization: Bearer TOKEN`.");
    }
    if (request.method !== "POST" && request.method !== "PUT") throw new Refused(405, "Send JSON with POST.");
    if (!isGzipped(request) && (request.headers["content-encoding"] ?? "identity") !== "identity") {
      throw new Refused(415, "The only Content-Encoding is gzip.");
    }
    if (inbox.isFull) throw busy();
  }

  async function unpack(sent: Buffer): Promise<Buffer | undefined> {
    using held = new DisposableStack();
    held.use(await listener.permits.acquire());
    if (inbox.isFull) throw busy();
    return await gunzipWithin(sent, maxBytes).catch(() =>
      Promise.reject(new Refused(400, "The body is not valid gzip.")),
    );
  }

  async function bodyOf(request: IncomingMessage): Promise<Buffer> {
    const own = { bytes: 0, fits: true };
    const hasRoomFor = (bytes: number): boolean => {
      own.bytes += bytes;
      return (own.fits = (arriving += bytes) <= mayArrive);
    };
    try {
      const sent = await readWithin(request, maxBytes, hasRoomFor);
      if (!own.fits) throw busy();
      const body = sent && isGzipped(request) ? await unpack(sent) : sent;
      if (!body) throw new Refused(413, `The body is larger than ${formatBytes(maxBytes)}, as sent or decompressed.`);
      return body;
    } finally {
      arriving -= own.bytes;
    }
  }

  async function ingest(request: IncomingMessage, response: ServerResponse): Promise<[number, object]> {
    await admit(request);
    const body = await bodyOf(request);
    if (inbox.isFull) throw busy();
    if (context.stopping.aborted) throw new Refused(503, "This pod is stopping. Send this again.");

    const key = request.headers["idempotency-key"];
    const prefix = key ? digest([context.identity, key, hash("sha256", body)]) : arrivalId();
    const [url = "/", arrivedAt] = [request.url, new Date()];
    const meta = (): Document => ({ path: url.split("?")[0] ?? "/", timestamp: arrivedAt.toISOString() });
    const messages = messagesIn(body);
    const written = inbox.addAll(
      messages,
      (some, first) => jsonMessages(numberedMessages(some, prefix, first, meta)),
      () => response.writableEnded || response.destroyed,
    );
    const outcome = new Promise<DeadLetter[]>((resolve, reject) => {
      written.then(resolve, reject);
      response.on("close", () => response.writableEnded || reject(new Error("The sender hung up.")));
    });
    const deadLetters = await within({ timeout: context.batch.maxWait + HOLD_MS }, outcome).catch(() => {
      throw new Refused(503, "The records could not be written in time. Send them again; the sync's status says why.");
    });
    const error = deadLetters[0] && context.causeOf(deadLetters[0]);
    const reply = { received: messages.length, deadLettered: deadLetters.length, error };
    // Of a record that was split, the other pieces may have been written.
    const lost = deadLetters.filter(({ items }) => !items?.length).length;
    return [lost > 0 && lost === messages.length ? 400 : 200, reply];
  }

  function answer(request: IncomingMessage, response: ServerResponse): void {
    void ingest(request, response)
      .catch((error: unknown): [number, object] =>
        error instanceof Refused ? [error.status, { error: error.message }] : [503, { error: "Send this again." }],
      )
      .then(([status, reply]) => {
        // A sender that is still sending would otherwise see a reset, and not the reply.
        request.resume();
        const body = `${JSON.stringify(reply)}\n`;
        const headers = {
          "content-type": "application/json",
          "content-length": Buffer.byteLength(body),
          ...([429, 503].includes(status) && { "retry-after": "1" }),
          // Closing a kept-alive connection unannounced could cross with the sender's next request.
          ...(listener.draining.aborted && { connection: "close" }),
        };
        response.writeHead(status, headers).end(body);
      });
  }

  const options = { ...tls, requestTimeout: 120_000, keepAliveTimeout: 75_000 };
  return tls ? https.createServer(options, answer) : http.createServer(options, answer);
}
