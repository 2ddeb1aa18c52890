// How the AWS SDK's clients are set up, so that they do only what the Connection says.
import type { Transport } from "../objects/transport.ts";

interface SdkRequest {
  method: string;
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query?: Record<string, string | string[] | null>;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

/** What the SDK's errors have, if the server replied. */
export interface SdkError {
  name?: string;
  Code?: string;
  Region?: string;
  $metadata?: { httpStatusCode?: number };
  $response?: { statusCode: number; headers: Record<string, string | undefined> };
}

function urlOf({ protocol, hostname, port, path, query = {} }: SdkRequest): URL {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? ""].flat().map((value) => `${name}=${encodeURIComponent(value)}`),
  );
  return new URL(`${protocol}//${hostname}${port ? `:${port}` : ""}${path}?${pairs.join("&")}`.replace(/\?$/, ""));
}

/** Left unset, each of these is read from the environment or `~/.aws`, and `defaultsMode` could ask a metadata address. */
// eslint-disable-next-line @typescript-eslint/explicit-module-boundary-types -- It must suit the types of two clients.
export function sdkSettings(transport: Transport) {
  return {
    defaultsMode: "standard" as const,
    retryMode: "standard",
    maxAttempts: 1,
    ignoreConfiguredEndpointUrls: true,
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    authSchemePreference: [],
    userAgentAppId: "tributary",
    requestHandler: {
      async handle(request: SdkRequest) {
        const { method, headers, body } = request;
        const bytes = typeof body === "object" ? Buffer.from(body.buffer, body.byteOffset, body.byteLength) : body;
        const reply = await transport.send(urlOf(request), { method, headers, body: bytes });
        const { statusCode = 0 } = reply;
        const isContent = "range" in headers && statusCode < 300;
        return {
          response: { statusCode, headers: reply.headers, body: isContent ? reply : await transport.bytesOf(reply) },
        };
      },
    },
  };
}
