import type { Socket } from "node:net";

export const MAX_REPLY_BYTES = 256 * 2 ** 20;

/** What carries Thrift's messages to a metastore and back. */
export interface Transport extends Disposable {
  write(message: Buffer): Promise<void> | void;
  /** The next bytes that arrive, or undefined once the server has closed the connection. */
  read(): Promise<Buffer | undefined>;
}

export function plainTransport(socket: Socket): Transport {
  const chunks = socket[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
  return {
    write: (message) => void socket.write(message),
    read: async () => (await chunks.next()).value,
    [Symbol.dispose]: () => void socket.destroy(),
  };
}
