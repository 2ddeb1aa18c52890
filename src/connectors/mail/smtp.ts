import { once } from "node:events";
import { Socket } from "node:net";
import { createTransport } from "nodemailer";
import type { ReadSecret } from "../../api/connection.ts";
import { readTls } from "../../api/credentials.ts";
import { credentialsRefused, excerpt, Fault } from "../../core/fault.ts";
import { networkFault } from "../../core/http.ts";
import type { Timeouts } from "../../core/servers.ts";
import { within } from "../../core/time.ts";
import { bisecting, type OutputWriter } from "../../engine/output-writer.ts";
import type { OutputContext } from "../connector.ts";
import type { MailSpec, SmtpEndpoint } from "./schema.ts";

const RECORDS_PER_MAIL = 100;
const MESSAGE_TOO_LARGE = 552;

function mailFault({ name, host, port }: SmtpEndpoint, error: unknown): Fault {
  const { code, responseCode, message } = error as Error & { code?: string; responseCode?: number };
  const subject = `Connection "${name}"`;
  if (code === "EAUTH") return credentialsRefused(subject);
  if (code === "ETLS" || /certificate|SSL routines/.test(message)) {
    return networkFault(subject, `${host}:${port}`, Object.assign(new Error(message), { code: "TLS" }));
  }
  if (responseCode === undefined) return networkFault(subject, `${host}:${port}`, error);
  const problem = `${subject} refused a mail (${excerpt(message)}).`;
  if (responseCode === MESSAGE_TOO_LARGE) return new Fault("record", "RecordTooLarge", problem);
  return new Fault("environment", "ServerRefused", problem);
}

/** Connects for each use, which reads the Secret afresh. */
async function withServer(
  endpoint: SmtpEndpoint,
  readSecret: ReadSecret,
  { timeout }: Timeouts,
  use: (transport: ReturnType<typeof createTransport>) => Promise<unknown>,
): Promise<void> {
  const { host, port, username, password, security = port === 465 ? "TLS" : "StartTLS" } = endpoint;
  // The library would resolve the name itself, and keep one answer for every namespace that the operator serves.
  const connection = new Socket().on("error", () => undefined);
  const transport = createTransport({
    getSocket: (_, callback) =>
      void within({ timeout }, once(connection.connect(port, host), "connect")).then(
        () => callback(null, { connection }),
        callback,
      ),
    host,
    port,
    secure: security === "TLS",
    requireTLS: security === "StartTLS",
    ignoreTLS: security === "None",
    tls: await readTls(endpoint.tls, readSecret),
    auth: password && { user: username, pass: await readSecret(password.secretKeyRef) },
    connectionTimeout: timeout,
    greetingTimeout: timeout,
    socketTimeout: timeout,
    disableFileAccess: true,
    disableUrlAccess: true,
  });
  try {
    await use(transport);
  } catch (error) {
    throw mailFault(endpoint, error);
  } finally {
    transport.close();
    connection.destroy();
  }
}

export function probeSmtp(endpoint: SmtpEndpoint, readSecret: ReadSecret, timeouts: Timeouts): Promise<void> {
  return withServer(endpoint, readSecret, timeouts, (transport) => transport.verify());
}

/** Records go only into the plain-text body. */
export function mailWriter({ to, subject }: MailSpec, endpoint: SmtpEndpoint, context: OutputContext): OutputWriter {
  const send = bisecting((changes) => {
    const text = changes.map(({ source = "" }) => source.toString()).join("\n\n");
    return withServer(endpoint, context.readSecret, context.timeouts, (transport) =>
      transport.sendMail({ from: endpoint.from, to, subject, text }),
    );
  });
  return { chunkSize: RECORDS_PER_MAIL, send, [Symbol.asyncDispose]: () => Promise.resolve() };
}
