// Opens a transport to one metastore, with the TLS and Kerberos that its Connection asks for.
import { connect, type Socket } from "node:net";
import { connect as connectSecurely } from "node:tls";
import type { ReadSecret } from "../../api/connection.ts";
import { readTls } from "../../api/credentials.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import { networkFault } from "../../core/http.ts";
import { hostAndPort, type Timeouts } from "../../core/servers.ts";
import { within } from "../../core/time.ts";
import { KerberosError } from "../kerberos/error.ts";
import { KerberosLogin } from "../kerberos/login.ts";
import { isWeaker, SaslRefusal, SaslTransport } from "./sasl.ts";
import { checkHive, type HiveEndpoint } from "./schema.ts";
import { plainTransport, type Transport } from "./transport.ts";

export async function connectTo(
  uri: string,
  endpoint: HiveEndpoint,
  readSecret: ReadSecret,
  timeouts: Timeouts,
): Promise<Transport> {
  checkHive(endpoint);
  const { name, kerberos, protection = "authentication" } = endpoint;
  const [subject, address] = [`Connection "${name}"`, hostAndPort(new URL(uri), 9083)];
  const tls = endpoint.tls && (await readTls(endpoint.tls, readSecret));
  const openSocket = (): Socket =>
    (tls ? connectSecurely({ ...address, ...tls }) : connect(address)).on("error", () => undefined);
  if (!kerberos) return plainTransport(openSocket());

  const login = new KerberosLogin(subject, kerberos, readSecret, timeouts);
  using untilOpen = new DisposableStack();
  const context = untilOpen.use(await login.contextFor(address.host, "sasl"));
  const transport = untilOpen.use(new SaslTransport(openSocket(), context));
  try {
    await within(timeouts, transport.negotiate());
  } catch (error) {
    timeouts.signal?.throwIfAborted();
    if (error instanceof Fault) throw error;
    if (error instanceof SaslRefusal || error instanceof KerberosError) {
      throw login.refusedBy(address.host, "sasl", error.message);
    }
    // A metastore without SASL takes our first bytes for the start of a long message, and waits.
    const hinted = new Error(`${messageOf(error)}; it may not have Kerberos turned on`);
    throw networkFault(subject, "the metastore", error instanceof Error && "code" in error ? error : hinted);
  }
  if (isWeaker(transport.protection, protection)) {
    const problem = `the metastore offers ${transport.protection} at most, and spec.hive.protection asks for ${protection}.`;
    throw new Fault("environment", "AuthenticationFailed", `${subject}: ${problem} Check its hadoop.rpc.protection.`);
  }
  untilOpen.move();
  return transport;
}
