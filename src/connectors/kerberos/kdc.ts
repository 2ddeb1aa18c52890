// Talks to KDCs over our own sockets, so that a host name is resolved in the Connection's namespace, and nothing blocks.
import { connect, type Socket } from "node:net";
import { failOver } from "../../core/failover.ts";
import { networkFault } from "../../core/http.ts";
import { hostAndPort, type Timeouts } from "../../core/servers.ts";
import { within } from "../../core/time.ts";
import { framed, readFrame, SocketReader } from "./frames.ts";

const MAX_REPLY_BYTES = 2 ** 20;
const LONGEST_WAIT_MS = 5000;

async function exchange(socket: Socket, request: Buffer): Promise<Buffer> {
  socket.write(framed(request));
  const reply = await readFrame(new SocketReader(socket), MAX_REPLY_BYTES);
  if (!reply?.length) throw new Error("it does not answer as a KDC does");
  return reply;
}

/** The KDCs of one realm. A login takes several requests, which stay with the one that answers. */
export class Kdcs {
  readonly #subject: string;
  readonly #addresses: string[];
  readonly #timeouts: Timeouts;
  #current = 0;

  constructor(subject: string, addresses: string[], timeouts: Timeouts) {
    this.#subject = subject;
    this.#addresses = addresses;
    this.#timeouts = { ...timeouts, timeout: Math.min(timeouts.timeout, LONGEST_WAIT_MS) };
  }

  ask(request: Buffer): Promise<Buffer> {
    const attempt = async (address: string, index: number): Promise<Buffer> => {
      const socket = connect(hostAndPort(new URL(`kerberos://${address}`), 88));
      try {
        const reply = await within(this.#timeouts, exchange(socket, request));
        this.#current = index;
        return reply;
      } catch (error) {
        throw networkFault(this.#subject, `the KDC ${address}`, error);
      } finally {
        socket.destroy();
      }
    };
    return failOver(this.#addresses, attempt, { first: this.#current, signal: this.#timeouts.signal });
  }
}
