// What an object store adds to the contract: keys, listings, ETags and refusals.
import { buffer } from "node:stream/consumers";
import { describe, expect, test, vi } from "vitest";
import { range } from "../../src/core/collections.ts";
import { listFiles, listFolders } from "../../src/files/listing.ts";
import { locator } from "../../src/files/locations.ts";
import { unmarkedFiles } from "../../src/files/markers.ts";
import { bucketSource, openBucket, proxied, storeError } from "../support/buckets.ts";
import { byNumber, jsonLines, numbered } from "../support/manifests.ts";
import { HANG_UP, jsonReply } from "../support/proxy.ts";
import { inFullSuite } from "../support/suite.ts";
import { openSync } from "../support/sync.ts";

const isRead = ({ headers }) => "range" in headers || "x-ms-range" in headers;
const textOf = async (store, file, from = 0) =>
  String(await buffer(store.access(false).open(file).read(from, file.length)));

describe.for(["s3", "azureBlob"])("%s", (type) => {
  const pathsIn = async ({ store, folder }, glob) =>
    (await listFiles(store, folder + glob)).map(({ path }) => path.slice(folder.length));

  test("reads each odd key as itself, and takes no marker or neighbouring prefix for a file", async () => {
    const lake = await openBucket(type);
    const names = [
      "a b",
      "a+b",
      "%41",
      "%2F",
      "q?x=1&y#z",
      "ação",
      "日本/🌊",
      "<&>'\"",
      "d=2020%2F01/x",
      "back\\slash",
    ];
    for (const name of names) await lake.put(`in/${name}`, name);
    for (const name of ["in2/other", "in.json", "in/_SUCCESS", "in/.hidden", "in/_temporary/0/x"]) {
      await lake.put(name, "no");
    }
    for (const name of ["in_$folder$", "in/sub_$folder$", "in/marked/"]) await lake.put(name, "");

    const files = await listFiles(lake.store, `${lake.folder}/in`);
    expect((await Array.fromAsync(files, (file) => textOf(lake.store, file))).sort()).toEqual(names.toSorted());
    expect(await listFiles(lake.store, `${lake.folder}/in/*`)).toEqual(files);
    for (const { path, ...listed } of files) expect(await lake.store.status(path)).toMatchObject(listed);
    expect(await lake.store.status(`${lake.folder}/i`)).toBeUndefined();
    await expect(lake.store.status(`${lake.folder}/../../other`)).rejects.toThrow("no . or .. segment");
  });

  test("matches globs, and asks once for a tree of many folders", async () => {
    const lake = await openBucket(type);
    const days = range(12).map((n) => `/t/y=202${n % 2}/m=${n % 3}/d=${n}`);
    await Promise.all(
      days.flatMap((day) => ["a.json", "_SUCCESS"].map((name) => lake.put(`${day.slice(1)}/${name}`, "{}"))),
    );
    await lake.put("t/y=2020/m=0/d=0/_inner/b.json", "{}");
    const all = days.map((day) => `${day}/a.json`).sort();
    const requestsFor = async (work) => (lake.proxy.requests.splice(0), await work(), lake.proxy.requests.length);

    expect(await pathsIn(lake, "/t/*/*/*/*.json")).toEqual(all);
    expect(await pathsIn(lake, "/t/**/d={1,2}")).toEqual(all.filter((path) => /d=[12]\//.test(path)));
    expect(await pathsIn(lake, "/t/*/m=1/*/a.json")).toEqual(all.filter((path) => path.includes("m=1")));
    expect(await pathsIn(lake, "/t/**/_inner")).toEqual(["/t/y=2020/m=0/d=0/_inner/b.json"]);
    const whole = await requestsFor(async () => {
      const [seen, top] = [new Map(), `${lake.folder}/t`];
      const files = await listFiles(lake.store, top, seen);
      expect([files.length, await unmarkedFiles(lake.store, files, [top], seen)]).toEqual([12, []]);
    });
    expect(whole).toBe(3);
    const partitions = [...days.slice(1), "/t/y=2020/missing"].map((day) => lake.folder + day);
    expect(await requestsFor(async () => expect(await listFolders(lake.store, partitions)).toHaveLength(11))).toBe(1);
  });

  test("follows a listing's pages, and gives up on a tree that lies among too many other keys", async () => {
    const lake = await openBucket(type);
    const names = [...range(4).map((n) => `p${n}/x/a`), ...range(12).map((n) => `p1/y/${n}`)];
    await Promise.all(names.map((name) => lake.put(name, "1")));
    // Small pages, from the real server. A request cannot be changed once it is signed.
    const Bucket = await (type === "s3"
      ? import("../../src/connectors/s3/bucket.ts").then(({ S3Bucket }) => S3Bucket)
      : import("../../src/connectors/azure-blob/container.ts").then(({ Container }) => Container));
    const { list } = Bucket.prototype;
    using paged = vi.spyOn(Bucket.prototype, "list");
    paged.mockImplementation(function (listing) {
      return list.call(this, { limit: 3, ...listing });
    });

    expect(await lake.store.listTrees(range(4).map((n) => `${lake.folder}/p${n}`))).toBeUndefined();
    expect(await pathsIn(lake, "/p*/x")).toEqual(range(4).map((n) => `/p${n}/x/a`));
    expect(await pathsIn(lake, "")).toEqual(names.map((name) => `/${name}`).sort());
    expect(await pathsIn(lake, "/p1/y/*")).toHaveLength(12);
  });

  test("names an object that has changed, and never gives its new bytes, even where If-Match is ignored", async () => {
    const lake = await openBucket(type);
    await lake.put("a", "first version");
    const [file] = await listFiles(lake.store, lake.folder);
    expect(await textOf(lake.store, file, 6)).toBe("version");
    await lake.put("a", "other content");
    const [changed] = await listFiles(lake.store, lake.folder);
    const named = { reason: "FileNotFound", message: `${lake.folder}/a was replaced or deleted while it was read.` };

    const answer = lake.proxy.onNth(1, isRead, (_, pass) => pass());
    await expect(textOf(lake.store, file, 6)).rejects.toMatchObject(named);
    expect((await answer).status).toBe(412);
    expect(await lake.store.access(false).find(file)).toBeUndefined();

    const current = lake.proxy.onNth(1, isRead, (_, pass) => pass());
    await textOf(lake.store, changed, 6);
    lake.proxy.on(isRead, () => current);
    await expect(textOf(lake.store, file, 6)).rejects.toMatchObject(named);
    await expect(textOf(lake.store, changed, 5)).rejects.toThrow("other bytes");
  });

  test("waits out throttling and a lost connection, and takes no body that is cut short", async () => {
    const lake = await openBucket(type);
    await lake.put("a", "content");
    const [file] = await listFiles(lake.store, lake.folder);
    const replies = [HANG_UP, storeError(503, type === "s3" ? "SlowDown" : "ServerBusy"), storeError(429, "")];
    lake.proxy.on(
      () => replies.length > 0,
      () => replies.shift(),
    );
    expect(await textOf(lake.store, file)).toBe("content");

    lake.proxy.on(isRead, async (_, pass) => {
      const { status, headers, body } = await pass();
      return { status, headers: { ...headers, connection: "close" }, body: body.subarray(0, 3) };
    });
    await expect(textOf(lake.store, file)).rejects.toMatchObject({ reason: "Unreachable" });
  });

  test("says which of the bucket, the credentials and the server is wrong", async () => {
    const lake = await openBucket(type);
    const faultOf = async (...changes) => (await lake.open(...changes)).status(lake.folder).catch((fault) => fault);
    const none = { accessKeyId: undefined, secretAccessKey: undefined, accountKey: undefined };
    const [wrong, absent] = [btoa("wrong"), "no-such-place"];

    expect(await faultOf({}, { bucket: absent, container: absent })).toMatchObject({
      reason: "BucketNotFound",
      message: expect.stringContaining(absent),
    });
    expect(await faultOf({}, { secretAccessKey: wrong, accountKey: wrong })).toMatchObject({
      reason: "AuthenticationFailed",
    });
    expect((await faultOf(none)).message).toContain("which has none");
    // A page that is taken for an empty listing would empty an index under `mode: Replace`.
    for (const body of ["<html><body>Welcome</body></html>", "Welcome", ""]) {
      const stop = lake.proxy.on(
        () => true,
        () => ({ status: 200, headers: { "content-type": "text/html" }, body }),
      );
      expect(await faultOf()).toMatchObject({ reason: "WrongServer", message: expect.not.stringContaining("Welcome") });
      stop();
    }
  });

  // Neither server can be brought to give these, so the replies follow AWS's and Azure's lists of error codes.
  test.for(
    {
      s3: [
        ["FileArchived", "/a is archived", storeError(403, "InvalidObjectState")],
        ["ClockSkew", "clock", storeError(403, "RequestTimeTooSkewed")],
        [
          "WrongRegion",
          "is in eu-west-1, not us-east-1",
          storeError(301, "PermanentRedirect", { "x-amz-bucket-region": "eu-west-1" }),
        ],
        ["AuthenticationFailed", "ExpiredToken", storeError(400, "ExpiredToken")],
        ["AccessDenied", "may not read", storeError(403, "AccessDenied")],
      ],
      azureBlob: [
        ["FileArchived", "/a is archived", storeError(409, "BlobArchived")],
        ["ClockSkew", "clock", storeError(403, "AuthenticationFailed", { date: new Date(0).toUTCString() })],
        ["AccessDenied", "may not read", storeError(403, "AuthorizationPermissionMismatch")],
      ],
    }[type],
  )("reports %s", async ([reason, text, reply]) => {
    const lake = await openBucket(type);
    lake.proxy.on(isRead, () => reply);
    const fault = await textOf(lake.store, { path: "/a", fileId: "", length: 1 }).catch((error) => error);
    expect(fault).toMatchObject({ blame: "environment", reason, message: expect.stringContaining(text) });
    expect(fault.message).not.toContain("not for status");
  });
});

test("a key with an empty part has a path of its own, also in a table's metadata", async () => {
  // SeaweedFS folds `//` into `/`.
  const lake = await openBucket("azureBlob");
  for (const name of ["logs//a", "logs/a", "logs/%2F/a"]) await lake.put(name, name);
  await lake.bucket.put(`${lake.folder}/logs`, "", { metadata: { hdi_isfolder: "true" } });
  const files = await listFiles(lake.store, `${lake.folder}/*`);
  const read = await Array.fromAsync(files, async (file) => [
    file.path.slice(lake.folder.length),
    await textOf(lake.store, file),
  ]);
  expect(Object.fromEntries(read)).toEqual({
    "/logs/%2F/a": "logs//a",
    "/logs/a": "logs/a",
    "/logs/%252F/a": "logs/%2F/a",
  });

  const pathOf = locator(await lake.store.address(), { subject: "It" });
  expect(pathOf("wasbs://lake@tributary.blob.core.windows.net/logs//a")).toBe("/logs/%2F/a");
});

test.for([
  [
    "s3",
    ["s3://lake/t/", "s3a://lake/t", "S3N://lake/t"],
    ["s3a://lake2/t", "gs://lake/t", "hdfs://lake/t", "/t", "t"],
  ],
  [
    "azureBlob",
    ["abfss://lake@tributary.dfs.core.windows.net/t", "wasb://lake@tributary.blob.core.windows.net/t"],
    ["abfss://lake@other.dfs.core.windows.net/t", "abfss://pond@tributary.dfs.core.windows.net/t", "s3://lake/t"],
  ],
])("%s takes only its own bucket's URIs", async ([type, own, others]) => {
  const pathOf = locator(await (await openBucket(type)).store.address(), { subject: "It" });
  for (const uri of own) expect(pathOf(uri)).toBe("/t");
  for (const uri of others) expect(() => pathOf(uri)).toThrow(/It has files .*, but Connection "lake" is \w+:..lake/);
});

describe.for(["s3", ...inFullSuite("azureBlob")])("a sync from %s", (type) => {
  async function open(spec) {
    const sync = await openSync(bucketSource(type));
    const link = await proxied(sync.store.login);
    sync.store.login = link.login;
    return Object.assign(sync, { link, spec });
  }

  test("ends equal to an object that is overwritten between two of its splits", async () => {
    const sync = await open({ source: { splitSize: "256Ki" }, parallelism: 2 });
    const padded = (documents) => documents.map((each) => ({ ...each, pad: "x".repeat(2000) }));
    await sync.put("a.json", jsonLines(padded(numbered(400))));
    const latest = padded(numbered(300, 1000));
    const isLater = (request) =>
      isRead(request) && /=262144-/.test(request.headers.range ?? request.headers["x-ms-range"]);
    const overwritten = sync.link.onNth(1, isLater, (_, pass) =>
      sync.put("a.json", jsonLines(latest)).then(() => pass()),
    );

    await sync.run();
    expect((await overwritten).status).toBe(412);
    expect(byNumber(await sync.documents())).toEqual(latest);
    expect((await sync.command("verify")).exitCode).toBe(0);
    expect((await sync.command("preview")).stdout).toContain(jsonLines(latest.slice(0, 1)));
  });

  test("loads an object again whose earlier content returns while its documents are being deleted", async () => {
    const sync = await open({});
    await sync.put("a.json", jsonLines(numbered(5)));
    await sync.run();
    await sync.put("a.json", jsonLines(numbered(3, 100)));
    const isDeletion = (request) => sync.isBulk(request) && request.body.includes('"delete"');
    const interrupted = sync.proxy.onNth(1, isDeletion, async (_, pass) => {
      await Promise.all([pass(), sync.put("a.json", jsonLines(numbered(5)))]);
      return jsonReply(403, { error: { type: "security_exception", reason: "interrupted" } });
    });

    await Promise.all([sync.run(), interrupted]);
    expect(byNumber(await sync.documents())).toEqual(numbered(5));
  });

  test("follows a job's partitions, with rights to its own prefix alone", async () => {
    const sync = await open({ source: { waitForSuccess: true }, schedule: { cron: "0 0 1 1 *" } });
    sync.link.on(
      ({ url }) => !decodeURIComponent(url).includes(`${sync.folder.slice(1)}/`),
      () => storeError(403, type === "s3" ? "AccessDenied" : "AuthorizationPermissionMismatch"),
    );
    const write = async (day, job, documents) => {
      await sync.bucket.remove(`${sync.folder}/d=${day}`);
      await sync.put(`d=${day}/part-0-${job}.json`, jsonLines(documents));
    };
    await write(1, "a", numbered(2));
    await write(2, "a", numbered(2, 10));
    await sync.put("d=1/_SUCCESS", "");
    await sync.run();
    expect(byNumber(await sync.documents())).toMatchObject(numbered(2));

    await write(1, "b", numbered(1, 5));
    for (const day of [1, 2]) await sync.put(`d=${day}/_SUCCESS`, "");
    await sync.run();
    expect(byNumber(await sync.documents())).toMatchObject([...numbered(1, 5), ...numbered(2, 10)]);
  });
});
