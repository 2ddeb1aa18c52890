// Messages that follow their length in four bytes, as Kerberos and SASL both send them over TCP.
import type { Readable } from "node:stream";

export function framed(message: Buffer): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(message.length);
  return Buffer.concat([length, message]);
}

/** Reads no further than it is asked to, since the peer sends nothing more until it has an answer. */
export class SocketReader {
  readonly #chunks: AsyncIterator<Buffer, undefined>;
  #rest: Buffer = Buffer.alloc(0);

  constructor(socket: Readable) {
    this.#chunks = socket[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
  }

  /** Undefined if the stream ends first. */
  async take(count: number): Promise<Buffer | undefined> {
    const parts = [this.#rest];
    for (let { length } = this.#rest; length < count;) {
      const { value: chunk } = await this.#chunks.next();
      if (!chunk) return undefined;
      parts.push(chunk);
      length += chunk.length;
    }
    const bytes = parts.length === 1 ? this.#rest : Buffer.concat(parts);
    this.#rest = bytes.subarray(count);
    return bytes.subarray(0, count);
  }
}

/** Undefined if the stream ends first, or the frame claims to be over the limit. */
export async function readFrame(reader: SocketReader, limit: number): Promise<Buffer | undefined> {
  const length = (await reader.take(4))?.readUInt32BE() ?? Infinity;
  return length <= limit ? reader.take(length) : undefined;
}
