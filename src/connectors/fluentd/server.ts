// Fluentd's forward protocol, version 1.
import { encode } from "@msgpack/msgpack";
import { createHash, randomBytes } from "node:crypto";
import { addAbortListener } from "node:events";
import net from "node:net";
import tls from "node:tls";
import { at } from "../../core/collections.ts";
import { digest } from "../../core/digest.ts";
import { messageOf } from "../../core/fault.ts";
import { log } from "../../core/log.ts";
import type { Records } from "../../core/records.ts";
import { valueSplitter } from "../../formats/message-pack.ts";
import { isSameSecret, type ListenerContext } from "../listener/listener.ts";
import { arrivalId, numberedMessages } from "../streams/inbox.ts";
import { acknowledgementOf, itemsOf, payloadOf, readableForm, readChunk, recordOf, timeOf } from "./chunk.ts";

const HOST_NAME = "tributary";
/** How much a sender may send, and how long it may take, before it has completed the handshake. */
const [HANDSHAKE_BYTES, HANDSHAKE_MS] = [4096, 10_000];

/** Past this, a chunk is read only under a permit. Meanwhile TCP holds its sender back. */
const UNMETERED_BYTES = 128 * 1024;
/** A sender that falls silent in mid-chunk must not keep its permit from the others. */
const STALLED_MS = 15_000;

/** The handshake, in which each side proves that it knows the shared key. Gives whether the sender did. */
function answerPing(socket: net.Socket, message: Buffer, nonce: Buffer, key: string): boolean {
  const [type, sender, salt, proof] = itemsOf(message).slice(0, 4).map(payloadOf);
  if (type?.toString() !== "PING" || !sender || !salt || !proof) return false;
  const proofFor = (host: Buffer | string): string =>
    createHash("sha512").update(salt).update(host).update(nonce).update(key).digest("hex");
  const isKnown = key !== "" && isSameSecret(proof.toString(), proofFor(sender));
  const pong = isKnown ? [true, "", HOST_NAME, proofFor(HOST_NAME)] : [false, "shared_key mismatch", "", ""];
  socket.write(encode(["PONG", ...pong]));
  return isKnown;
}

interface Sender {
  socket: net.Socket;
  /** Resolves once every chunk so far has been acknowledged. */
  acknowledged: Promise<unknown>;
}

async function receive(sender: Sender, message: Buffer, listener: ListenerContext): Promise<void> {
  const { socket } = sender;
  const { inbox, maxBytes, context } = listener;
  // A heartbeat is one nil.
  if (message.length === 1) return;
  const { tag, entries, chunk } = await readChunk(message, maxBytes);
  await inbox.room(context.stopping);
  context.stopping.throwIfAborted();
  const prefix = chunk ? digest([context.identity, tag, chunk.toString("hex")]) : arrivalId();
  const recordsOf = (some: Buffer[], first: number): Records => ({
    ...numberedMessages(some, prefix, first, (place) => ({ tag, timestamp: timeOf(at(entries, place)) })),
    document: (record) => recordOf(at(some, record)),
    raw: (record) => readableForm(at(some, record)),
  });
  // A sender that asked for no acknowledgement will not send again.
  const written = inbox.addAll(entries, recordsOf, () => chunk !== undefined && socket.destroyed);
  if (chunk) sender.acknowledged = written.then(() => socket.writable && socket.write(acknowledgementOf(chunk)));
}

/** Passes on each message, and after the handshake does so under a permit. */
async function readMessages(
  socket: net.Socket,
  { permits, maxBytes }: ListenerContext,
  isTrusted: () => boolean,
  handle: (message: Buffer) => Promise<void>,
): Promise<void> {
  const split = valueSplitter(() => (isTrusted() ? maxBytes : HANDSHAKE_BYTES));
  let [permit, arrived] = [undefined as Disposable | undefined, 0];
  // In the loop below, the last message would stay in memory for as long as the connection is idle.
  async function take(bytes: Buffer): Promise<void> {
    if ((arrived += bytes.length) > UNMETERED_BYTES) permit ??= await permits.acquire();
    for (const message of split(bytes)) {
      if (isTrusted()) permit ??= await permits.acquire();
      await handle(message);
      permit?.[Symbol.dispose]();
      [permit, arrived] = [undefined, 0];
    }
  }
  socket.on("timeout", () => socket.destroy(new Error("It stopped in the middle of a chunk.")));
  try {
    for await (const bytes of socket.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      socket.setTimeout(0);
      await take(bytes);
      if (permit) socket.setTimeout(STALLED_MS);
    }
  } finally {
    permit?.[Symbol.dispose]();
  }
}

async function serve(socket: net.Socket, listener: ListenerContext): Promise<void> {
  const [key, nonce] = [await listener.token(), randomBytes(16)];
  let isTrusted = key === undefined;
  const deadline = setTimeout(() => isTrusted || socket.destroy(), HANDSHAKE_MS).unref();
  const sender: Sender = { socket, acknowledged: Promise.resolve() };
  using cleanUp = new DisposableStack();
  // The protocol cannot ask a sender to leave. Only our half is closed, so a chunk that is on its way is still stored.
  cleanUp.use(addAbortListener(listener.closing, () => void sender.acknowledged.then(() => socket.end())));
  if (!isTrusted) socket.write(encode(["HELO", { nonce, auth: "", keepalive: true }]));
  async function handle(message: Buffer): Promise<void> {
    if (isTrusted) await receive(sender, message, listener);
    else if (!(isTrusted = answerPing(socket, message, nonce, key ?? ""))) throw new Error("It lacks the shared key.");
  }
  try {
    await readMessages(socket, listener, () => isTrusted, handle);
  } catch (error) {
    if (listener.context.stopping.aborted) return;
    log.warn({ sender: socket.remoteAddress, error: messageOf(error) }, "Closed a connection");
    if (isTrusted && error instanceof RangeError) {
      const remedy = "It was refused, and its sender keeps it. Lower chunk_limit_size there, or raise maxRequestSize.";
      listener.inbox.add({ delta: { note: `${error.message} ${remedy}` } });
    }
  } finally {
    clearTimeout(deadline);
  }
  socket.destroySoon();
}

export function createForwardServer(listener: ListenerContext, options?: tls.TlsOptions): net.Server {
  const accept = (socket: net.Socket): void => {
    socket.setNoDelay().setKeepAlive(true, 60_000);
    socket.on("error", () => undefined);
    serve(socket, listener).catch(() => socket.destroy());
  };
  return options ? tls.createServer(options, accept) : net.createServer(accept);
}
