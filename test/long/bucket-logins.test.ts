// Logins that need a SeaweedFS or an Azurite which is set up for them.
import { generateKeyPairSync, randomBytes, sign } from "node:crypto";
import dns from "node:dns";
import { expect, test, vi } from "vitest";
import { listFiles } from "../../src/files/listing.ts";
import { makeCertificates } from "../stack/certificates.ts";
import { startAzurite, startSeaweed } from "../stack/object-stores.ts";
import { write } from "../stack/processes.ts";
import { trust } from "../stack/search.ts";
import { azureAdmin, azureConnection, openStoreOf, s3Admin, s3Connection } from "../support/buckets.ts";
import { secretKey } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";
import { setEnvironment, startTokenServer } from "../support/token-server.ts";
import { startWebServer } from "../support/web-server.ts";

const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const pathsIn = async (store) => (await listFiles(store, "/in")).map(({ path }) => path);

function jwt(claims) {
  const now = Math.floor(Date.now() / 1000);
  const parts = [
    { alg: "RS256", typ: "JWT", kid: "one" },
    { iat: now - 60, nbf: now - 60, exp: now + 3600, ...claims },
  ];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}

test("SeaweedFS's own STS gives a role for a token, and its session token and virtual hosts work", async () => {
  const keys = [{ ...publicKey.export({ format: "jwk" }), kid: "one", alg: "RS256", use: "sig" }];
  const { url: issuer } = await startWebServer(() => ({ body: JSON.stringify({ keys }) }));
  const roleArn = "arn:aws:iam::role/reader";
  const policy = (Statement) => ({ Version: "2012-10-17", Statement: [{ Effect: "Allow", ...Statement }] });
  const config = {
    sts: {
      tokenDuration: "1h",
      maxSessionLength: "12h",
      issuer: "sts",
      signingKey: randomBytes(32).toString("base64"),
    },
    providers: [
      {
        name: "cluster",
        type: "oidc",
        enabled: true,
        config: { issuer, clientId: "sts.amazonaws.com", jwksUri: `${issuer}/keys` },
      },
    ],
    policy: { defaultEffect: "Deny" },
    policies: [{ name: "read", document: policy({ Action: ["s3:Get*", "s3:List*"], Resource: ["*"] }) }],
    roles: [
      {
        roleName: "reader",
        roleArn,
        attachedPolicies: ["read"],
        trustPolicy: policy({ Principal: { Federated: "*" }, Action: ["sts:AssumeRoleWithWebIdentity"] }),
      },
    ],
  };
  const flags = [
    `-s3.iam.config=${write(`${scratchFolder()}/iam.json`, JSON.stringify(config))}`,
    "-s3.domainName=s3.localhost",
  ];
  await using server = await startSeaweed({ flags });
  await (await s3Admin(server)).put("/in/a", "1");
  setEnvironment({ AWS_ENDPOINT_URL_STS: server.url });
  const tokenFor = (aud) => jwt({ iss: issuer, aud, sub: "system:serviceaccount:shop:tributary-worker" });
  const asRole = s3Connection(server, {
    accessKeyId: undefined,
    secretAccessKey: undefined,
    workloadIdentity: { roleArn },
  });

  const reader = await openStoreOf(asRole, async () => tokenFor("sts.amazonaws.com"));
  expect(await pathsIn(reader)).toEqual(["/in/a"]);
  await expect(reader.stage("/out", "owner").write("one", "part", "")).rejects.toMatchObject({
    reason: "AccessDenied",
  });
  await expect(pathsIn(await openStoreOf(asRole, async () => tokenFor("other")))).rejects.toMatchObject({
    reason: "AuthenticationFailed",
  });

  const form = {
    Action: "AssumeRoleWithWebIdentity",
    Version: "2011-06-15",
    RoleArn: roleArn,
    RoleSessionName: "test",
  };
  const body = new URLSearchParams({ ...form, WebIdentityToken: tokenFor("sts.amazonaws.com") });
  const reply = await (await fetch(server.url, { method: "POST", body })).text();
  const [accessKeyId, secretAccessKey, token] = ["AccessKeyId", "SecretAccessKey", "SessionToken"].map(
    (name) => new RegExp(`<${name}>([^<]+)`).exec(reply)[1],
  );
  const temporary = (settings) => openStoreOf(s3Connection({ ...server, accessKeyId, secretAccessKey }, settings));
  await expect(pathsIn(await temporary())).rejects.toMatchObject({ reason: "AuthenticationFailed" });
  const session = await temporary({ sessionToken: secretKey("lake", "token") });
  session.secrets.token = token;
  expect(await pathsIn(session)).toEqual(["/in/a"]);

  // Not every resolver knows that names below localhost are loopback.
  const { lookup } = dns;
  using resolver = vi.spyOn(dns, "lookup").mockImplementation((_, ...rest) => lookup("127.0.0.1", ...rest));
  const endpoint = server.url.replace("127.0.0.1", "s3.localhost");
  expect(await pathsIn(await openStoreOf(s3Connection(server, { endpoint, addressing: "VirtualHosted" })))).toEqual([
    "/in/a",
  ]);
  expect(resolver.mock.calls.map(([name]) => name)).toContain("lake.s3.localhost");
});

test("Azurite takes the bearer token that a federated token is traded for, and a refused one is replaced", async () => {
  const { ca, server: tls } = makeCertificates();
  trust(ca);
  await using server = await startAzurite({ tls });
  const bucket = await azureAdmin(server);
  await bucket.put("/in/a", "1");
  let aud = "https://other.example";
  const tokens = await startTokenServer(
    (token) => token === "federated" && jwt({ iss: "https://sts.windows.net/tenant/", aud }),
  );
  setEnvironment({ AZURE_AUTHORITY_HOST: tokens.url, TRIBUTARY_AZURE_BLOB_HOSTS: "127.0.0.1" });
  const workloadIdentity = { tenantId: "tenant", clientId: "client" };
  let token = "untrusted-token";
  const store = await openStoreOf(
    azureConnection(server, { accountKey: undefined, workloadIdentity }),
    async () => token,
  );

  await expect(pathsIn(store)).rejects.toThrow(/refuses the workload's token \(AADSTS700213\)(?!.*untrusted-token)/);
  token = "federated";
  await expect(pathsIn(store)).rejects.toThrow("the store refuses the credentials");
  aud = "https://storage.azure.com";
  expect(await pathsIn(store)).toEqual(["/in/a"]);
  expect(tokens.requests.at(-1)).toMatchObject({
    path: "/tenant/oauth2/v2.0/token",
    client_id: "client",
    scope: "https://storage.azure.com/.default",
  });

  const folder = store.stage("/out", "owner");
  await folder.write("one", "part", "text");
  await folder.publish(
    { format: 1, owner: "owner", snapshot: "one", files: [{ name: "part", bytes: 4 }] },
    async () => undefined,
  );
  expect(String(await bucket.get("/out/part"))).toBe("text");
});
