import { once } from "node:events";
import { connect } from "node:net";

/** Resolves if something listens at `host:port`, and otherwise rejects. */
export function accepts(address) {
  const [host, port] = address.split(":");
  const socket = connect(Number(port), host);
  return once(socket, "connect").finally(() => socket.destroy());
}
