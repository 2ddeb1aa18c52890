import { once } from "node:events";
import { text } from "node:stream/consumers";
import { SMTPServer } from "smtp-server";
import { onTestFinished } from "vitest";
import { makeCertificates } from "../stack/certificates.ts";
import { resource, secret, secretKey } from "./manifests.ts";

/** An SMTP server that wants STARTTLS and a login, with the Connection "mail" to it. `names` are its certificate's. */
export async function startMailServer(names = undefined) {
  const { ca, server: identity } = makeCertificates(names);
  const mails = [];
  const server = new SMTPServer({
    ...identity,
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth: ({ username, password }, _, done) =>
      password === "mail-password" ? done(null, { user: username }) : done(new Error("No")),
    async onData(stream, { envelope }, done) {
      const [headers, ...body] = (await text(stream)).split("\r\n\r\n");
      mails.push({
        to: envelope.rcptTo.map(({ address }) => address),
        headers,
        body: body.join("\n\n").replaceAll("=\r\n", ""),
      });
      done();
    },
  }).on("error", () => undefined);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => new Promise((resolve) => server.close(resolve));
  onTestFinished(stop);

  const smtp = {
    host: "127.0.0.1",
    port: server.server.address().port,
    from: "tributary@example.com",
    username: "etl",
    password: secretKey("mail", "password"),
    tls: { ca: secretKey("mail", "ca") },
  };
  return {
    mails,
    stop,
    manifests: [secret("mail", { password: "mail-password", ca }), resource("Connection", "mail", { smtp })],
  };
}
