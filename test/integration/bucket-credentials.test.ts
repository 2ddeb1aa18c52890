// How an object store is logged in to, and where a Connection cannot make credentials come from or go.
import { ContainerSASPermissions } from "@azure/storage-blob";
import { expect, test, vi } from "vitest";
import { connectionTypes } from "../../src/connectors/registry.ts";
import { makeCertificates } from "../stack/certificates.ts";
import { sharedAzurite, sharedSeaweed } from "../stack/object-stores.ts";
import { write } from "../stack/processes.ts";
import { azureConnection, bucketSource, OBJECT_STORES, openBucket, openStoreOf, proxied } from "../support/buckets.ts";
import { jsonLines, numbered, secretKey } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";
import { openSync } from "../support/sync.ts";
import { setEnvironment, startTokenServer } from "../support/token-server.ts";

const NO_KEY = { accessKeyId: undefined, secretAccessKey: undefined };
const AS_ROLE = { ...NO_KEY, workloadIdentity: { roleArn: "arn:aws:iam::123456789012:role/lake" } };
const AS_APPLICATION = { accountKey: undefined, workloadIdentity: { tenantId: "tenant", clientId: "client" } };

const outcomeOf = (store) =>
  store.status("/tests/none").then(
    () => "accepted",
    ({ reason }) => reason,
  );

test.for([
  ["s3", "secret"],
  ["azureBlob", "key"],
])("an open %s store takes up a rotated key", async ([type, key]) => {
  const { store } = await openBucket(type);
  const next = type === "s3" ? store.secrets[key] : (await sharedAzurite()).secondKey;
  expect(await outcomeOf(store)).toBe("accepted");
  store.secrets[key] = btoa("revoked");
  await expect.poll(() => outcomeOf(store)).toBe("AuthenticationFailed");
  store.secrets[key] = next;
  await expect.poll(() => outcomeOf(store)).toBe("accepted");
});

test("a shared access signature allows what it says, is rotated, and is in no message", async () => {
  const lake = await openBucket("azureBlob");
  const signed = (permissions, seconds = 3600) =>
    lake.bucket.client.generateSasUrl({
      permissions: ContainerSASPermissions.parse(permissions),
      expiresOn: new Date(Date.now() + 1000 * seconds),
    });
  const store = await lake.open(
    { accountKey: undefined, sasToken: secretKey("lake", "key") },
    { accountKey: await signed("rl") },
  );
  const folder = store.stage(lake.folder, "owner");
  const writing = () =>
    folder.write("one", "part", "text").then(
      () => "written",
      ({ reason, message }) => `${reason} ${message}`,
    );

  expect(await outcomeOf(store)).toBe("accepted");
  expect(await writing()).toMatch(/^AccessDenied (?!.*sig=).*may not write/);
  store.secrets.key = new URL(await signed("rwdl")).search;
  await expect.poll(writing).toBe("written");
  await folder.publish(
    { format: 1, owner: "owner", snapshot: "one", files: [{ name: "part", bytes: 4 }] },
    async () => undefined,
  );
  expect(String(await lake.bucket.get(`${lake.folder}/part`))).toBe("text");
  store.secrets.key = await signed("rl", -3600);
  await expect.poll(() => outcomeOf(store)).toBe("AuthenticationFailed");
});

test.for(["s3", "azureBlob"])("%s trusts a private authority only if tls.ca names it", async (type) => {
  const [{ shared, connection }, { ca, server }] = [OBJECT_STORES[type], makeCertificates()];
  const { login } = await proxied(await shared(), server);
  expect(await outcomeOf(await openStoreOf(connection(login)))).toBe("TLSFailed");
  const trusting = await openStoreOf(connection(login, { tls: { ca: secretKey("lake", "ca") } }));
  trusting.secrets.ca = ca;
  expect(await outcomeOf(trusting)).toBe("accepted");
});

test("a Connection gets nothing of the process's own credentials, unless that is a command and it asks", async () => {
  const server = await sharedSeaweed();
  const tokens = await startTokenServer((token) => (token === "mine" ? server : undefined));
  setEnvironment({
    AWS_ACCESS_KEY_ID: server.accessKeyId,
    AWS_SECRET_ACCESS_KEY: server.secretAccessKey,
    AWS_ENDPOINT_URL_STS: tokens.url,
    AWS_WEB_IDENTITY_TOKEN_FILE: write(`${scratchFolder()}/token`, "mine\n"),
    AWS_ROLE_ARN: "arn:aws:iam::123456789012:role/operator",
  });
  const lake = await openBucket("s3");
  expect(await outcomeOf(await lake.open(NO_KEY))).toBe("AuthenticationFailed");
  // The operator reads Secrets as these do, with no token.
  expect(await outcomeOf(await lake.open(AS_ROLE))).toBe("IdentityUnavailable");
  const { type, spec } = connectionTypes.chosenIn(lake.connection(AS_ROLE)[1].spec);
  expect(await type.probe({ ...spec, name: "lake" }, async () => "", { timeout: 5000 })).toContain("own pods");
  expect(tokens.requests).toEqual([]);

  // A step's data file comes the same way.
  const sync = await openSync(bucketSource("s3"));
  const file = { connection: "lake", path: `${sync.folder}/_names.json` };
  [sync.store.settings, sync.spec.transforms] = [AS_ROLE, [{ dictionary: { field: "text", file } }]];
  await sync.put("_names.json", '{"record 0": "zero"}');
  await sync.put("a.json", jsonLines(numbered(1)));
  await sync.run();
  expect(await sync.documents()).toEqual([{ n: 0, text: "zero" }]);
  expect(new Set(tokens.requests.map(({ RoleArn }) => RoleArn))).toEqual(new Set([AS_ROLE.workloadIdentity.roleArn]));
});

test("a role's credentials are renewed with the latest token, and outlast an outage of the token server", async () => {
  const [server, lake] = [await sharedSeaweed(), await openBucket("s3")];
  const tokens = await startTokenServer((token) => (token === "untrusted-token" ? undefined : server));
  setEnvironment({ AWS_ENDPOINT_URL_STS: tokens.url });
  let token = "untrusted-token";
  const store = await openStoreOf(lake.connection(AS_ROLE), async () => token);
  const refusal = await store.status("/tests/none").catch((fault) => fault);
  expect(refusal).toMatchObject({
    reason: "AuthenticationFailed",
    message: expect.stringContaining("InvalidIdentityToken"),
  });
  expect(refusal.message).not.toContain(token);

  tokens.requests.length = 0;
  // The store's clock stays behind, and each request must make up for that.
  const now = Date.now;
  using clock = vi.spyOn(Date, "now");
  const outcomeAfter = (minutes) => (clock.mockImplementation(() => now() + minutes * 60_000), outcomeOf(store));
  for (const [minutes, latest] of [
    [0, "first"],
    [20, "unused"],
    [40, "second"],
  ]) {
    token = latest;
    expect(await outcomeAfter(minutes)).toBe("accepted");
  }
  expect(tokens.requests.map(({ WebIdentityToken }) => WebIdentityToken)).toEqual(["first", "second"]);
  tokens.stop();
  expect([await outcomeAfter(80), await outcomeAfter(110)]).toEqual(["accepted", "Unreachable"]);
});

test.for([
  [{ endpoint: "https://127.0.0.1:1/tributary" }],
  [{ endpoint: "https://a.blob.core.windows.net.invalid" }],
  [{ endpoint: "http://a.blob.core.windows.net" }],
  [{ endpoint: undefined, tls: { ca: secretKey("lake", "ca") } }],
])("an Entra token is not for %j", async ([settings]) => {
  // Opening a store makes no request.
  const opened = openStoreOf(
    azureConnection({ account: "lake", container: "lake" }, { ...AS_APPLICATION, ...settings }),
  );
  await expect(opened).rejects.toMatchObject({
    reason: "InvalidSpec",
    message: expect.stringContaining("azureBlobHosts"),
  });
});
