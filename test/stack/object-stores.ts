// SeaweedFS and Azurite. The first test that needs one starts it, and it then stays up for as long as the stack does.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { dataFolder, freePort, local, runFolder, runningServers, startServer, stopServer, write } from "./processes.ts";

// Without this, the tests' own AWS clients could look for credentials at a metadata address.
process.env.AWS_EC2_METADATA_DISABLED = "true";

const ABANDONED_LOCK_MS = 330_000;
const randomText = (bytes) => randomBytes(bytes).toString("hex");

async function lock(path) {
  for (; ; await sleep(200)) {
    try {
      mkdirSync(path);
      return { [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
      const age = Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
      if (age > ABANDONED_LOCK_MS) rmSync(path, { recursive: true, force: true });
    }
  }
}

async function shared(name, start) {
  const addressFile = runFolder(`${name}.json`);
  mkdirSync(runFolder(), { recursive: true });
  using held = new DisposableStack();
  held.use(await lock(runFolder(`${name}.lock`)));
  const isRunning = runningServers().includes(name);
  if (!isRunning || !existsSync(addressFile)) {
    if (isRunning) await stopServer(name);
    write(addressFile, JSON.stringify(await start({ name }), null, 2));
  }
  return JSON.parse(readFileSync(addressFile, "utf8"));
}

function emptyFolder(name) {
  const folder = dataFolder(name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  return folder;
}

/** An S3 client with the server's administrator's key. */
export async function s3Client({ url, region, accessKeyId, secretAccessKey }) {
  const { S3 } = await import("@aws-sdk/client-s3");
  return new S3({
    endpoint: url,
    region,
    forcePathStyle: true,
    credentials: { accessKeyId, secretAccessKey },
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
  });
}

/**
 * A server of the caller's own, with the bucket `lake`. `catalogUrl` is its Iceberg REST catalog.
 */
export async function startSeaweed({ name = `seaweedfs-${randomText(4)}`, flags = [] } = {}) {
  const ports = {};
  for (const part of ["master", "volume", "filer", "s3"]) {
    for (const port of ["port", "port.grpc"]) ports[`${part}.${port}`] = await freePort();
  }
  ports["s3.port.iceberg"] = await freePort();
  const server = {
    name,
    url: `http://127.0.0.1:${ports["s3.port"]}`,
    catalogUrl: `http://127.0.0.1:${ports["s3.port.iceberg"]}`,
    region: "us-east-1",
    bucket: "lake",
    accessKeyId: randomText(10),
    secretAccessKey: randomText(20),
  };
  const s3 = await s3Client(server);
  const command = [
    ...[local("seaweedfs/bin/weed"), "-logtostderr", "server", "-s3", `-dir=${emptyFolder(name)}`],
    ...["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"],
    ...["-volume.max=500", "-master.volumeSizeLimitMB=1024", "-volume.minFreeSpace=0"],
    ...[`-s3.localSocket=${name}-s3.sock`, `-filer.localSocket=${name}-filer.sock`],
    ...Object.entries(ports).map(([flag, port]) => `-${flag}=${port}`),
    ...flags,
  ];
  await startServer(name, command, {
    env: {
      AWS_ACCESS_KEY_ID: server.accessKeyId,
      AWS_SECRET_ACCESS_KEY: server.secretAccessKey,
      WEED_MASTER_VOLUME_GROWTH_COPY_1: "1",
    },
    async ready() {
      const object = { Bucket: server.bucket, Key: "ready" };
      await s3.headBucket(object).catch(() => s3.createBucket(object));
      await s3.putObject({ ...object, Body: "ready" });
      return s3.deleteObject(object);
    },
  });
  s3.destroy();
  return { ...server, [Symbol.asyncDispose]: () => stopServer(name) };
}

/** A client of the server's container, with the account's key. */
export async function blobClient({ url, account, accountKey, container }) {
  const { ContainerClient, StorageSharedKeyCredential } = await import("@azure/storage-blob");
  const credential = new StorageSharedKeyCredential(account, accountKey);
  // Azurite closes a connection after five idle seconds, which would fail a request that is sent just then.
  const options = { retryOptions: { maxTries: 1 }, keepAliveOptions: { enable: false } };
  return new ContainerClient(`${url}/${container}`, credential, options);
}

/**
 * A server of the caller's own, with the container `lake`. Its account has two keys. With `tls`, a certificate and its key
 * that this process trusts, it also takes bearer tokens.
 */
export async function startAzurite({ name = `azurite-${randomText(4)}`, tls } = {}) {
  const [port, account, folder] = [await freePort(), "tributary", emptyFolder(name)];
  const [accountKey, secondKey] = [randomBytes(64).toString("base64"), randomBytes(64).toString("base64")];
  const url = `${tls ? "https" : "http"}://127.0.0.1:${port}/${account}`;
  const server = { name, url, account, accountKey, secondKey, container: "lake" };
  const container = await blobClient(server);
  const command = [
    ...[process.execPath, local("azurite/node_modules/azurite/dist/src/blob/main.js"), "--location", folder],
    ...["--blobHost", "127.0.0.1", "--blobPort", String(port)],
    ...["--skipApiVersionCheck", "--disableTelemetry", "--disableProductStyleUrl", "--silent"],
    ...(tls ? ["--cert", write(`${folder}/tls.pem`, tls.cert), "--key", write(`${folder}/tls.key`, tls.key)] : []),
    ...(tls ? ["--oauth", "basic"] : []),
  ];
  await startServer(name, command, {
    env: { AZURITE_ACCOUNTS: `${account}:${accountKey}:${secondKey}` },
    ready: () => container.createIfNotExists(),
  });
  return { ...server, [Symbol.asyncDispose]: () => stopServer(name) };
}

/** The stack's own servers, which every test file shares and none may disturb. */
export const sharedSeaweed = () => shared("seaweedfs", startSeaweed);
export const sharedAzurite = () => shared("azurite", startAzurite);
