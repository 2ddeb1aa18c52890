import { z } from "zod";
import { atMostOne, exactlyOne, resourceName, together, withRules } from "./fields.ts";
import { commonStatus, type Kind, type ResourceOf } from "./resource.ts";

const secretValue = z.strictObject({
  secretKeyRef: z
    .strictObject({
      name: resourceName.describe("The Secret's name."),
      key: z
        .string()
        .max(253)
        .regex(/^\.?[-\w][-\w.]*$/)
        .describe("The key within it."),
    })
    .describe("A key of a Secret in this Connection's namespace."),
});

const httpUrl = z
  .string()
  .max(2048)
  .regex(/^https?:\/\/[^\s/?#@]+(\/[^\s?#@]*)?$/, "must be an http:// or https:// URL with no user, password or query");

const tls = withRules(
  z.strictObject({
    ca: secretValue.optional().describe("PEM certificates to trust, in place of the system's."),
    cert: secretValue.optional().describe("The client certificate, in PEM."),
    key: secretValue.optional().describe("The client certificate's private key, in PEM."),
  }),
  together("cert", "key"),
).describe("Certificates for TLS.");

const elasticsearch = withRules(
  z.strictObject({
    url: httpUrl.optional().describe("The cluster's URL."),
    urls: z.array(httpUrl).min(1).max(32).optional().describe("Several URLs of one cluster, tried in turn."),
    username: z.string().min(1).max(256).optional().describe("The user for basic authentication."),
    password: secretValue.optional().describe("That user's password."),
    apiKey: secretValue.optional().describe("An API key, encoded or as `id:key`."),
    tls: tls.optional(),
  }),
  exactlyOne("url", "urls"),
  together("username", "password"),
  atMostOne("password", "apiKey"),
).describe("An Elasticsearch or OpenSearch cluster.");

const hdfs = z
  .strictObject({
    namenodes: z.array(httpUrl).min(1).max(8).describe("The WebHDFS URL of each NameNode; the active one is found."),
    user: z.string().min(1).max(256).optional().describe("The Hadoop user to read as."),
    tls: tls.optional(),
  })
  .describe("An HDFS cluster, reached through WebHDFS.");

/** The operator copies a Connection's settings into pods, where no password may stand. */
const PASSWORD_IN_URL = "(password|pwd)[0-9]*=|//[^/?]*@|:[^/?]*/[^/?]*@";

const jdbc = withRules(
  z.strictObject({
    url: z.string().min(1).max(2048).describe("A jdbc:postgresql://, jdbc:mysql:// or jdbc:mariadb:// URL."),
    username: z.string().min(1).max(256).optional().describe("The user, unless the URL names one."),
    password: secretValue.optional().describe("That user's password."),
    tls: tls.optional(),
  }),
  {
    rule: `!self.url.lowerAscii().matches('${PASSWORD_IN_URL}')`,
    holds: ({ url }) => !new RegExp(PASSWORD_IN_URL).test(url.toLowerCase()),
    message: "take the login out of url, and set username and password",
  },
).describe("A PostgreSQL, MySQL or MariaDB database.");

const endpoints = z.strictObject({
  elasticsearch: elasticsearch.optional(),
  hdfs: hdfs.optional(),
  jdbc: jdbc.optional(),
});
const spec = withRules(endpoints, exactlyOne(...endpoints.keyof().options));

const status = commonStatus.extend({
  type: z.string().optional().describe("Which kind of endpoint this is."),
});

export const connectionKind: Kind<z.output<typeof spec>, z.output<typeof status>> = {
  kind: "Connection",
  plural: "connections",
  shortNames: ["conn"],
  description: "One endpoint, with its credentials and TLS settings.",
  spec,
  status,
  columns: [{ name: "Type", type: "string", jsonPath: ".status.type" }],
};

export type Connection = ResourceOf<typeof connectionKind>;
export type ConnectionType = keyof Connection["spec"];
export type SecretValue = z.output<typeof secretValue>;
export type SecretKeyRef = SecretValue["secretKeyRef"];
export type TlsSpec = z.output<typeof tls>;

/** One Connection's settings, with the name that messages call it by. */
export type Endpoint<Type extends ConnectionType> = NonNullable<Connection["spec"][Type]> & { name: string };

export type ReadSecret = (reference: SecretKeyRef) => Promise<string>;

/** Every Secret key named anywhere within a value. */
export function secretsIn(value: unknown): SecretKeyRef[] {
  if (typeof value !== "object" || value === null) return [];
  const reference = secretValue.safeParse(value);
  return reference.success ? [reference.data.secretKeyRef] : Object.values(value).flatMap(secretsIn);
}

/** `echo` and editors end a value with a newline that is no part of the password. */
export function secretText(bytes: Buffer): string {
  return bytes.toString().replace(/\r?\n$/, "");
}
