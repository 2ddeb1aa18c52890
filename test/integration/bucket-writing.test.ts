// Exports and rolling files in stores that can neither rename nor append.
import { randomBytes } from "node:crypto";
import { posix } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { range } from "../../src/core/collections.ts";
import { openBucket, storeError } from "../support/buckets.ts";
import { openExport } from "../support/export.ts";
import { bareListener } from "../support/listener-source.ts";
import { byNumber, jsonLines, numbered } from "../support/manifests.ts";
import { inFullSuite, IS_FULL_SUITE } from "../support/suite.ts";
import { openSync } from "../support/sync.ts";

const MiB = 2 ** 20;
const isChange = ({ method }) => method !== "GET" && method !== "HEAD";
const isCurrent = async () => undefined;

/** From its nth change on, the store refuses this client everything, which is what a crash looks like to the store. */
function crashAt({ proxy }, n) {
  let changes = 0;
  const stop = proxy.on(
    (request) => (changes += Number(isChange(request))) >= n,
    () => storeError(400, "Crashed"),
  );
  return () => (stop(), changes >= n);
}

describe.for(["s3", "azureBlob"])("an export to %s", (type) => {
  async function open() {
    const lake = await openBucket(type);
    const { bucket, store } = lake;
    let count = 0;

    function newExport(hasTable) {
      const path = `${lake.folder}/out ${count++}+é`;
      const [folder, table] = [store.stage(path, "owner"), {}];
      const register = hasTable ? async (location) => void (table.location = location) : undefined;
      const names = async () => (await bucket.paths(path)).map((each) => each.slice(path.length + 1));

      /** Each run has two files, which hold its name. */
      async function stage(snapshot) {
        const files = [0, 1].map((n) => ({ name: `part-${n}-${snapshot}`, records: 1, bytes: snapshot.length }));
        for (const { name } of files) await folder.write(snapshot, name, snapshot);
        const manifest = { format: 1, owner: "owner", snapshot, files };
        return (confirm = isCurrent) => folder.publish(manifest, confirm, register);
      }
      async function run(snapshot) {
        await folder.inspect();
        for (const leftover of await folder.stagedSnapshots()) await folder.discard(leftover);
        await (
          await stage(snapshot)
        )();
        await folder.discard(snapshot);
      }
      /** The one run that every kind of reader sees whole. It throws if one of them would see anything else. */
      async function published() {
        const visible = (await names()).filter((name) => !name.startsWith("_tributary"));
        const data = visible.filter((name) => !posix.basename(name).startsWith("_"));
        const { snapshot, files } = JSON.parse(await bucket.get(`${path}/_manifest.json`));
        expect(data).toEqual(expect.arrayContaining(files.map(({ name }) => name)));
        if (visible.includes("_SUCCESS")) expect(data).toHaveLength(2);
        if (hasTable) {
          const own = data.filter((name) => posix.dirname(`${path}/${name}`) === table.location);
          expect(own).toEqual([0, 1].map((n) => expect.stringMatching(new RegExp(`^run-(\\w+)/part-${n}-\\1$`))));
        }
        return { snapshot, isMarked: visible.includes("_SUCCESS") };
      }
      const clean = (snapshot) =>
        ["_SUCCESS", "_manifest.json"]
          .concat(hasTable ? `run-${snapshot}/_SUCCESS` : [])
          .concat([0, 1].map((n) => `${hasTable ? `run-${snapshot}/` : ""}part-${n}-${snapshot}`));
      return { path, folder, names, stage, run, published, clean };
    }
    return { ...lake, newExport };
  }

  test.for(type === "s3" || IS_FULL_SUITE ? [false, true] : [])(
    "shows one whole run after a crash at each step, whether that run is resumed or given up (table: %s)",
    async (hasTable) => {
      const lake = await open();
      const out = lake.newExport(hasTable);
      await out.run("first");
      const seen = new Set();
      // Each run goes on from what the one before left.
      for (let step = 1, hasCrashed = true; hasCrashed; step++) {
        for (const isResumed of IS_FULL_SUITE ? [true, false] : [step % 2 === 0]) {
          const [before, snapshot] = [(await out.published()).snapshot, `s${step}${isResumed}`];
          const publish = await out.stage(snapshot);
          const recover = crashAt(lake, step);
          await publish()
            .then(() => out.folder.discard(snapshot))
            .catch((error) => expect(error.message).toContain("Crashed"));
          hasCrashed = recover();
          const now = await out.published();
          expect([before, snapshot]).toContain(now.snapshot);
          seen.add(`${now.snapshot === snapshot} ${now.isMarked}`);

          if (isResumed) await publish();
          await out.folder.discard(snapshot);
          const after = await out.published();
          expect(after.snapshot).toBe(isResumed ? snapshot : now.snapshot);
          if (isResumed || !hasTable) expect(after.isMarked).toBe(true);
        }
      }
      expect(seen.size).toBe(4);
      await out.run("last");
      await out.run("clean");
      expect((await out.names()).sort()).toEqual(out.clean("clean").sort());
    },
  );

  test.for([
    ["before it changes anything", 1, "later"],
    ["just before the switch", 2, "later"],
    ["just before the switch, while the next run is under way", 2, "first"],
  ])("is not harmed by a publisher that was frozen %s", async ([, nth, expected]) => {
    const out = (await open()).newExport(false);
    await out.run("first");
    const publish = await out.stage("frozen");
    let confirmations = 0;
    // It has been told that it may go on, and then sleeps.
    const confirm = async () =>
      ++confirmations === nth && (expected === "later" ? out.run("later") : out.folder.discard("frozen"));

    await expect(publish(confirm)).rejects.toThrow();
    expect(await out.published()).toEqual({ snapshot: expected, isMarked: true });
    await out.run("last");
    expect((await out.names()).sort()).toEqual(out.clean("last"));
  });

  test("leaves alone a folder with another's files, and publishes no damaged file", async () => {
    const lake = await open();
    const out = lake.newExport(false);
    await out.run("first");
    await expect(lake.store.stage(out.path, "other").inspect()).rejects.toThrow("holds an export of owner");
    const publish = await out.stage("second");
    await lake.bucket.put(`${out.path}/notes/mine.txt`, "mine");
    await expect(publish()).rejects.toMatchObject({
      reason: "ForeignFolder",
      message: expect.stringContaining("notes/mine.txt"),
    });

    await lake.bucket.remove(`${out.path}/notes`);
    await lake.bucket.put(`${out.path}/${(await out.names()).find((name) => name.endsWith("1-second"))}`, "cut");
    await expect(publish()).rejects.toMatchObject({ reason: "ExportIncomplete" });
    expect(await out.published()).toEqual({ snapshot: "first", isMarked: true });
  });

  test("sends a large file in parts, and aborts those of a writer that died", async () => {
    const lake = await open();
    const out = lake.newExport(false);
    const content = randomBytes(9 * MiB);
    async function* body() {
      for (let at = 0; at < content.length; at += 700_001) yield content.subarray(at, at + 700_001);
    }
    const isLastPart = ({ method, body }) => method === "PUT" && body.length === MiB;
    let isDead = false;
    const stop = lake.proxy.on(
      (request) => (isDead ||= isLastPart(request)),
      () => storeError(400, "Crashed"),
    );
    await expect(out.folder.write("died", "part", body())).rejects.toThrow("Crashed");
    stop();
    expect(await lake.bucket.unfinished(out.path)).toHaveLength(1);

    expect(await out.folder.stagedSnapshots()).toEqual(["died"]);
    await out.folder.discard("died");
    expect([await lake.bucket.unfinished(out.path), await out.names()]).toEqual([[], []]);

    await out.folder.write("whole", "part", body());
    await out.folder.publish(
      { format: 1, owner: "owner", snapshot: "whole", files: [{ name: "part", bytes: content.length }] },
      isCurrent,
    );
    expect((await lake.bucket.get(`${out.path}/part`)).equals(content)).toBe(true);
  });

  test.runIf(type === "s3" || IS_FULL_SUITE)(
    "replaces its files from run to run, also when it is killed while publishing",
    async () => {
      const [lake, job] = [await openBucket(type), await openExport()];
      job.connections.splice(-1, 1, ...lake.connection());
      const path = `${lake.folder}/out`;
      const spec = { parallelism: 2, target: { path, compression: "gzip" } };
      const exported = async () => {
        const parts = (await lake.bucket.list(path)).filter((name) => !/^_(SUCCESS|manifest.json)$/.test(name));
        const texts = await Array.fromAsync(parts, async (name) =>
          gunzipSync(await lake.bucket.get(`${path}/${name}`)),
        );
        return byNumber(
          texts
            .join("")
            .trim()
            .split("\n")
            .map((line) => JSON.parse(line)),
        );
      };
      await job.create();
      await job.add(numbered(50));
      await job.run(spec);
      expect(await exported()).toEqual(numbered(50));

      await job.add(numbered(10, 50), 50);
      const doomed = job.start(spec);
      await lake.proxy.onNth(
        1,
        ({ method, url }) => method === "PUT" && url.includes("_manifest"),
        async () => void (await doomed.kill()),
      );
      expect(JSON.parse(await lake.bucket.get(`${path}/_manifest.json`)).records).toBe(50);
      await job.run(spec);
      expect(await exported()).toEqual(numbered(60));
    },
  );
});

test("an export refuses a path with very many of another's objects after one page of them", async () => {
  const { store, proxy, folder } = await openBucket("s3");
  const prefix = `${folder.slice(1)}/`;
  let pages = 0;
  proxy.on(
    ({ url }) => new URL(url, proxy.url).searchParams.get("prefix") === prefix,
    () => {
      const more = `<IsTruncated>${++pages < 50}</IsTruncated><NextContinuationToken>${pages}</NextContinuationToken>`;
      const object = `<Contents><Key>${prefix}theirs-${pages}</Key><ETag>"e"</ETag><Size>1</Size></Contents>`;
      return { status: 200, headers: {}, body: Buffer.from(`<ListBucketResult>${more}${object}</ListBucketResult>`) };
    },
  );

  await expect(store.stage(folder, "owner").inspect()).rejects.toMatchObject({ reason: "ForeignFolder" });
  expect(pages).toBe(1);
});

test("an export needs neither copies nor conditional writes, which some stores with S3's interface lack", async () => {
  const lake = await openBucket("s3");
  const isLacking = ({ method, headers }) =>
    method === "PUT" && ["x-amz-copy-source", "if-match", "if-none-match"].some((name) => name in headers);
  lake.proxy.on(isLacking, () => storeError(501, "NotImplemented"));
  const folder = lake.store.stage(lake.folder, "owner");
  for (const snapshot of ["one", "two"]) {
    await folder.write(snapshot, snapshot, snapshot);
    await folder.publish({ format: 1, owner: "owner", snapshot, files: [{ name: snapshot, bytes: 3 }] }, isCurrent);
    await folder.discard(snapshot);
  }
  expect(await lake.bucket.list(lake.folder)).toEqual(["_SUCCESS", "_manifest.json", "two"]);
  expect(String(await lake.bucket.get(`${lake.folder}/two`))).toBe("two");
});

describe.for(["s3", "azureBlob"])("rolling files in %s", (type) => {
  async function open() {
    const lake = await openBucket(type);
    const format = { delimited: { columns: ["n"], delimiter: ",", header: true } };
    const spec = { path: lake.folder, format, compression: "gzip", rollSize: "1Mi", rollInterval: "1h" };
    const { hdfsOutput } = await import("../../src/connectors/hdfs/schema.ts");
    const writer = async () => (await lake.open()).roll(hdfsOutput.parse({ ...spec, connection: "lake" }), "a/b/sync");
    const send = (to, n) => to.send([{ source: `${n}\n` }]);
    /** The numbers in each file, which must begin with the header. */
    async function files() {
      const names = (await lake.bucket.list(lake.folder)).filter((name) => !name.startsWith("_"));
      const texts = await Array.fromAsync(names, async (name) =>
        String(gunzipSync(await lake.bucket.get(`${lake.folder}/${name}`))),
      );
      for (const text of texts) expect(text).toMatch(/^n\n(\d+\n)+$/);
      return texts.map((text) => text.match(/\d+/g).map(Number)).sort(([first], [second]) => first - second);
    }
    return { ...lake, writer, send, files };
  }

  test("hold each acknowledged record once after a crash at each step of a roll", async () => {
    const lake = await open();
    let count = 0;
    for (let step = 1, hasCrashed = true; hasCrashed; step++) {
      const writer = await lake.writer();
      for (let batch = 0; batch < 3; batch++) await lake.send(writer, count++);
      const recover = crashAt(lake, step);
      await writer.afterBatch(true).catch((error) => expect(error.message).toContain("Crashed"));
      hasCrashed = recover();
    }
    expect(count).toBeGreaterThan(12);
    expect(await lake.files()).toEqual(range(count / 3).map((file) => range(3).map((n) => 3 * file + n)));
    expect(await lake.bucket.paths(lake.folder)).toHaveLength(count / 3);
  });

  test("hold each record once when another writer publishes a live writer's file, or both do at once", async () => {
    const lake = await open();
    const first = await lake.writer();
    for (const n of [0, 1]) await lake.send(first, n);
    expect(await lake.files()).toEqual([]);
    await (await lake.writer()).afterBatch(false);
    for (const n of [2, 3]) await lake.send(first, n);

    // The other writer has read the pieces, and its write arrives after the first has added one and rolled.
    const isPublishing = ({ method, url }) => method === "PUT" && !url.includes("_tributary");
    const overtaken = lake.proxy.onNth(1, isPublishing, async (_, pass) => {
      await lake.send(first, 4);
      await first.afterBatch(true);
      return pass();
    });
    await (await lake.writer()).afterBatch(false);
    expect((await overtaken).status).toBeGreaterThan(400);
    expect(await lake.files()).toEqual([
      [0, 1],
      [2, 3, 4],
    ]);
    expect(await lake.bucket.paths(lake.folder)).toHaveLength(2);
  });
});

test.for(inFullSuite("s3", "azureBlob"))(
  "an output to %s keeps what was acknowledged when its worker is killed",
  async (type) => {
    const [lake, sync] = [await openBucket(type), await openSync(bareListener("http"))];
    sync.others.push(...lake.connection());
    sync.spec.outputs = [{ name: "lake", hdfs: { connection: "lake", path: `${lake.folder}/out` } }];
    const doomed = await sync.follow();
    for (const from of [0, 10]) await sync.post(jsonLines(numbered(10, from)));
    await doomed.kill();
    const successor = await sync.follow();
    await sync.post(jsonLines(numbered(5, 20)));
    await successor.stop();

    const texts = await Array.fromAsync(await lake.bucket.paths(`${lake.folder}/out`), lake.bucket.get);
    expect(
      byNumber(
        texts
          .join("")
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line)),
      ),
    ).toEqual(numbered(25));
  },
);
