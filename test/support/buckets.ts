// Object stores for tests. What they write and read back goes through no code of the product's.
import { onTestFinished } from "vitest";
import { blobClient, s3Client, sharedAzurite, sharedSeaweed } from "../stack/object-stores.ts";
import { resource, secret, secretKey, uniqueName } from "./manifests.ts";
import { startProxy } from "./proxy.ts";

const keyOf = (path) => path.slice(1);

/** A Connection and its Secret. `settings` are merged into `spec.s3`. */
export function s3Connection({ url, bucket, accessKeyId, secretAccessKey }, settings, name = "lake") {
  const keys = { accessKeyId: secretKey(name, "id"), secretAccessKey: secretKey(name, "secret") };
  return [
    secret(name, { id: accessKeyId, secret: secretAccessKey }),
    resource("Connection", name, { s3: { bucket, endpoint: url, ...keys, ...settings } }),
  ];
}

export function azureConnection({ url, account, container, accountKey }, settings, name = "lake") {
  const azureBlob = { account, container, endpoint: url, accountKey: secretKey(name, "key"), ...settings };
  return [secret(name, { key: accountKey }), resource("Connection", name, { azureBlob })];
}

/** Adds what both stores do alike. `paths(folder)` gives the path of every object below a folder. */
function withFolders(admin) {
  return {
    ...admin,
    /** The names in a folder, as `hdfsAdmin` gives them. */
    async list(folder) {
      return [
        ...new Set((await admin.paths(folder)).map((path) => path.slice(folder.length + 1).split("/")[0])),
      ].sort();
    },
    /** A file, or a folder with everything below it. */
    async remove(path) {
      for (const each of [path, ...(await admin.paths(path))]) await admin.removeObject(each);
    },
  };
}

/** Takes paths, which are keys with `/` before them. */
export async function s3Admin(server) {
  const [client, Bucket] = [await s3Client(server), server.bucket];
  return withFolders({
    client,
    put: (path, Body) => client.putObject({ Bucket, Key: keyOf(path), Body: Buffer.from(Body) }),
    get: async (path) => Buffer.concat(await (await client.getObject({ Bucket, Key: keyOf(path) })).Body.toArray()),
    removeObject: (path) => client.deleteObject({ Bucket, Key: keyOf(path) }),
    async paths(folder) {
      const paths = [];
      let page;
      do {
        const ContinuationToken = page?.NextContinuationToken;
        page = await client.listObjectsV2({ Bucket, Prefix: `${keyOf(folder)}/`, ContinuationToken });
        paths.push(...(page.Contents ?? []).map(({ Key }) => `/${Key}`));
      } while (page.IsTruncated);
      return paths;
    },
    /** The paths of the uploads below a folder that were begun and never completed. */
    async unfinished(folder) {
      const { Uploads = [] } = await client.listMultipartUploads({ Bucket, Prefix: `${keyOf(folder)}/` });
      return Uploads.map(({ Key }) => `/${Key}`);
    },
  });
}

export async function azureAdmin(server) {
  const client = await blobClient(server);
  const blob = (path) => client.getBlockBlobClient(keyOf(path));
  const paths = (folder, options) =>
    Array.fromAsync(client.listBlobsFlat({ prefix: `${keyOf(folder)}/`, ...options }), ({ name }) => `/${name}`);
  return withFolders({
    client,
    put: (path, content, options) => blob(path).upload(Buffer.from(content), Buffer.byteLength(content), options),
    get: (path) => blob(path).downloadToBuffer(),
    removeObject: (path) => blob(path).deleteIfExists(),
    paths,
    async unfinished(folder) {
      const finished = await paths(folder);
      return (await paths(folder, { includeUncommitedBlobs: true })).filter((path) => !finished.includes(path));
    },
  });
}

/** By the type of Connection. */
export const OBJECT_STORES = {
  s3: { shared: sharedSeaweed, admin: s3Admin, connection: s3Connection },
  azureBlob: { shared: sharedAzurite, admin: azureAdmin, connection: azureConnection },
};

/** A fault proxy in front of a store. `login` is the server as it is reached through that. */
export async function proxied(server, tls) {
  const { origin, pathname } = new URL(server.url);
  const proxy = await startProxy(origin, tls);
  onTestFinished(proxy[Symbol.dispose]);
  return Object.assign(proxy, { login: { ...server, url: proxy.url + pathname.replace(/\/$/, "") } });
}

/** An error as both stores write it. */
export const storeError = (status, code, headers) => ({
  status,
  headers: { "content-type": "application/xml", "x-ms-error-code": code, ...headers },
  body: Buffer.from(`<?xml version="1.0"?><Error><Code>${code}</Code><Message>not for status</Message></Error>`),
});

/** Opens the store that a Connection's manifests describe, in this process. `secrets` may be changed. */
export async function openStoreOf([{ stringData: secrets }, { spec }], identityToken) {
  const { openStore } = await import("../../src/kinds/sync/endpoints.ts");
  const { connectionKind } = await import("../../src/kinds/connection/schema.ts");
  const [[type, settings]] = Object.entries(connectionKind.spec.parse(JSON.parse(JSON.stringify(spec))));
  const readSecret = Object.assign(async ({ key }) => secrets[key], { identityToken });
  const store = await openStore({ type, endpoint: { ...settings, name: "lake" } }, readSecret, { timeout: 60_000 });
  onTestFinished(() => store[Symbol.dispose]());
  return Object.assign(store, { secrets });
}

/** A prefix of a test's own, and the product's store behind a fault proxy. */
export async function openBucket(type, name = uniqueName()) {
  const { bucket, folder, put, store: direct } = await bucketSource(type)(name);
  const proxy = await proxied(direct.login);
  const connection = (settings, login) => OBJECT_STORES[type].connection({ ...proxy.login, ...login }, settings);
  const open = (...changes) => openStoreOf(connection(...changes));
  return { bucket, folder, put, proxy, connection, open, store: await open() };
}

/** For `openSync`: a prefix of a sync's own. Tests may change `login`, and add to the Connection's `settings`. */
export const bucketSource = (type, given) => async (name) => {
  const { shared, admin, connection } = OBJECT_STORES[type];
  const server = given ?? (await shared());
  const [bucket, folder] = [await admin(server), `/tests/${name}`];
  const store = { login: { ...server }, settings: {} };
  let produced = 0;
  if (!given) onTestFinished(() => bucket.remove(folder));

  return {
    bucket,
    folder,
    store,
    put: (file, content) => bucket.put(`${folder}/${file}`, content),
    /** Adds records, given as JSON text, after all earlier ones. */
    produce: (records) => bucket.put(`${folder}/part-${produced++}.json`, records.join("\n")),
    manifests: ({ source, ...spec }) => [
      ...connection(store.login, store.settings),
      resource("HdfsToEsSync", name, { ...spec, source: { connection: "lake", path: folder, ...source } }),
    ],
  };
};
