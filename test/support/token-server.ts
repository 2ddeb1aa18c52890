// Stands in for AWS's STS and for Entra, on loopback.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";

const element = (name, content) => `<${name}>${content}</${name}>`;

function stsReply({ accessKeyId, secretAccessKey }, seconds) {
  const fields = {
    AccessKeyId: accessKeyId,
    SecretAccessKey: secretAccessKey,
    Expiration: new Date(Date.now() + 1000 * seconds).toISOString(),
  };
  const credentials = element(
    "Credentials",
    Object.entries(fields)
      .map((field) => element(...field))
      .join(""),
  );
  return element("AssumeRoleWithWebIdentityResponse", element("AssumeRoleWithWebIdentityResult", credentials));
}

/** `grant(token)` gives an access key or a bearer token, or undefined to refuse. What it gives lasts for `seconds`. */
export async function startTokenServer(grant, { port = 0, seconds = 3600 } = {}) {
  const requests = [];
  const server = createServer(async (incoming, outgoing) => {
    const form = Object.fromEntries(new URLSearchParams(await text(incoming)));
    const token = form.WebIdentityToken ?? form.client_assertion;
    const granted = await grant(token);
    requests.push({ path: incoming.url, ...form });
    // A refusal quotes the token, as a careless server's might.
    const refusal = element(
      "ErrorResponse",
      element("Error", element("Code", "InvalidIdentityToken") + element("Message", token)),
    );
    const entra = granted
      ? { access_token: granted, expires_in: seconds }
      : { error: "invalid_client", error_codes: [700213], error_description: token };
    outgoing
      .writeHead(granted ? 200 : 400)
      .end(form.Action ? (granted ? stsReply(granted, seconds) : refusal) : JSON.stringify(entra));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, stop };
}

/** Sets variables of this process, and so of the commands that it starts, until the test ends. */
export function setEnvironment(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}
