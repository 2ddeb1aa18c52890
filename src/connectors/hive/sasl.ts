// Thrift's SASL transport, with the GSSAPI mechanism of RFC 4752.
import type { Socket } from "node:net";
import { framed, readFrame, SocketReader } from "../kerberos/frames.ts";
import type { Remote } from "../kerberos/helper.ts";
import type { SecurityContext } from "../kerberos/native/security-context.ts";
import type { Protection } from "./schema.ts";
import { MAX_REPLY_BYTES, type Transport } from "./transport.ts";

const STATUS = { start: 1, ok: 2, bad: 3, error: 4, complete: 5 };
/** The bit that stands for each in the negotiation. A stronger one has a higher bit. */
const LAYERS = { authentication: 1, integrity: 2, privacy: 4 };
const MAX_TOKEN_BYTES = 2 ** 20;
const MAX_BUFFER_BYTES = 0xffffff;
/** More than wrapping adds to a message. */
const WRAPPING_BYTES = 128;

/** The server's own words for why it ends the negotiation. */
export class SaslRefusal extends Error {}

export class SaslTransport implements Transport {
  protection: Protection = "authentication";
  readonly #socket: Socket;
  readonly #reader: SocketReader;
  readonly #context: Remote<SecurityContext>;
  #frameBytes = Infinity;

  /** It disposes of both. */
  constructor(socket: Socket, context: Remote<SecurityContext>) {
    this.#socket = socket;
    this.#reader = new SocketReader(socket);
    this.#context = context;
  }

  /** Each side proves who it is. They then agree on the strongest protection that the server offers. */
  async negotiate(): Promise<void> {
    const context = this.#context;
    this.#socket.write(Buffer.concat([Buffer.of(STATUS.start), framed(Buffer.from("GSSAPI"))]));
    let challenge: Buffer = Buffer.alloc(0);
    for (let isOver = false; !isOver;) {
      const { token, isEstablished } = await context.call("step", challenge);
      [challenge, isOver] = [await this.#exchange(STATUS.ok, token), isEstablished];
    }

    const offer = await context.call("unwrap", challenge, false);
    const offered = (Object.keys(LAYERS) as Protection[]).findLast((name) => (offer[0] ?? 0) & LAYERS[name]);
    if (offer.length !== 4 || !offered) throw new Error("it offers no protection that SASL defines");
    const choice = Buffer.of(LAYERS[offered], 0, 0, 0);
    if (offered !== "authentication") {
      choice.writeUIntBE(MAX_BUFFER_BYTES, 1, 3);
      this.#frameBytes = Math.max(WRAPPING_BYTES, offer.readUIntBE(1, 3) - WRAPPING_BYTES);
    }
    await this.#exchange(STATUS.complete, await context.call("wrap", choice, false));
    this.protection = offered;
  }

  async write(message: Buffer): Promise<void> {
    const { protection } = this;
    for (let start = 0; start < message.length; start += this.#frameBytes) {
      const part = message.subarray(start, start + this.#frameBytes);
      const frame =
        protection === "authentication" ? part : await this.#context.call("wrap", part, protection === "privacy");
      this.#socket.write(framed(frame));
    }
  }

  /** Thrift sends each reply as one frame, whatever size was agreed. */
  async read(): Promise<Buffer | undefined> {
    const [{ protection }, frame] = [this, await readFrame(this.#reader, MAX_REPLY_BYTES)];
    return frame && protection !== "authentication"
      ? this.#context.call("unwrap", frame, protection === "privacy")
      : frame;
  }

  /** The server answers with the same status, unless it refuses. */
  async #exchange(status: number, token: Buffer): Promise<Buffer> {
    this.#socket.write(Buffer.concat([Buffer.of(status), framed(token)]));
    const [answer] = (await this.#reader.take(1)) ?? [];
    const payload = await readFrame(this.#reader, MAX_TOKEN_BYTES);
    if (payload && answer === status) return payload;
    if (payload && (answer === STATUS.bad || answer === STATUS.error)) throw new SaslRefusal(payload.toString());
    throw new Error("it does not answer in SASL");
  }

  [Symbol.dispose](): void {
    this.#socket.destroy();
    this.#context[Symbol.dispose]();
  }
}

export const isWeaker = (first: Protection, second: Protection): boolean => LAYERS[first] < LAYERS[second];
