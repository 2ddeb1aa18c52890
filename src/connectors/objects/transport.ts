// Carries both SDKs' requests, so that they get the TLS settings, timeouts and faults of every other Connection, follow no
// redirect, and use no proxy that the environment names.
import type { IncomingMessage } from "node:http";
import type { ReadSecret, TlsSpec } from "../../api/connection.ts";
import { readTls } from "../../api/credentials.ts";
import { Fault } from "../../core/fault.ts";
import { type Call, SECRET_KEPT_MS, Servers, type Timeouts } from "../../core/servers.ts";
import { sleep } from "../../core/time.ts";

/** Far more than a page of a listing takes. */
const MAX_REPLY_BYTES = 32 * 2 ** 20;
/** How often a request is repeated before its fault is reported. The worker then goes on trying, from its checkpoint. */
const REPEATS = new Map([
  ["Throttled", 7],
  ["ServerUnavailable", 3],
  // A store may close an idle connection just as it is taken up again.
  ["Unreachable", 1],
  // The AWS SDK takes the store's time from the refusal.
  ["ClockSkew", 1],
]);
const FIRST_PAUSE_MS = 50;
const MAX_PAUSE_MS = 10_000;

/** Keeps what `read` gives for as long as a Secret is cached, so that a rotated one is soon in use. */
export function keptBriefly<Value>(read: () => Promise<Value>): () => Promise<Value> {
  let kept: { value: Value; until: number } | undefined;
  return async () => {
    if (!kept || Date.now() > kept.until) kept = { value: await read(), until: Date.now() + SECRET_KEPT_MS };
    return kept.value;
  };
}

export class Transport implements Disposable {
  readonly subject: string;
  readonly #servers: Servers;
  #origin?: URL;
  /** When the store's last Retry-After ends. */
  #busyUntil = 0;

  constructor({ name, tls }: { name: string; tls?: TlsSpec }, readSecret: ReadSecret, timeouts: Timeouts) {
    this.#servers = new Servers(name, [], async () => ({ tls: await readTls(tls, readSecret) }), timeouts);
    this.subject = this.#servers.subject;
  }

  async send(url: URL, call: Call): Promise<IncomingMessage> {
    this.#origin = url;
    const response = await this.#servers.send(url, call);
    const seconds = Number(response.headers["retry-after"]);
    if (seconds > 0) this.#busyUntil = Date.now() + Math.min(MAX_PAUSE_MS, seconds * 1000);
    return response;
  }

  /** The whole of a reply that is no object's content. */
  async bytesOf(response: IncomingMessage): Promise<Buffer> {
    const parts = [];
    let length = 0;
    for await (const part of this.guarded(response)) {
      if ((length += part.length) > MAX_REPLY_BYTES) {
        throw new Fault("environment", "ReplyTooLarge", `${this.subject}: a reply is too long. Check its endpoint.`);
      }
      parts.push(part);
    }
    return Buffer.concat(parts);
  }

  /** Turns a connection that breaks in mid-body into a Fault. */
  async *guarded(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
    try {
      yield* body;
    } catch (error) {
      if (this.#origin) this.#servers.rethrow(this.#origin, error);
      throw error;
    }
  }

  /** Repeats a request while the store is busy. `classify` turns an SDK's error into a Fault, or into a result. */
  async call<Result, Otherwise>(
    request: () => Promise<Result>,
    classify: (error: unknown) => Otherwise,
  ): Promise<Result | Otherwise> {
    const { signal, timeout } = this.#servers.timeouts;
    const deadline = Date.now() + timeout / 2;
    for (let failures = 0; ; failures++) {
      try {
        return await request().catch((error: unknown) => {
          signal?.throwIfAborted();
          if (error instanceof Fault) throw error;
          return classify(error);
        });
      } catch (error) {
        const pause = Math.max(this.#busyUntil - Date.now(), FIRST_PAUSE_MS * 2 ** failures * (0.5 + Math.random()));
        const repeats = (error instanceof Fault && REPEATS.get(error.reason)) || 0;
        if (failures >= repeats || Date.now() + pause > deadline) throw error;
        await sleep(pause, signal);
      }
    }
  }

  [Symbol.dispose](): void {
    this.#servers[Symbol.dispose]();
  }
}
