import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { root, runFolder } from "../stack/processes.ts";
import { cli } from "../support/cli.ts";
import { openClusterSync } from "../support/cluster-sync.ts";
import { apiSource } from "../support/feed-source.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { byNumber, numbered, resource, secret, secretKey } from "../support/manifests.ts";
import { jsonReply } from "../support/proxy.ts";
import { sqlSource } from "../support/sql-source.ts";

const where = ({ name }) => ["--kubeconfig", runFolder("kubeconfig"), "-n", name];

function startCommand(namespace, ...args) {
  const child = spawn(process.execPath, [`${root}/dist/cli/main.js`, ...args, ...where(namespace)]);
  onTestFinished(() => void child.kill());
  return child;
}

function commandsFor(namespace) {
  const attempt = (...args) => cli([...args, ...where(namespace)]);
  async function tributary(...args) {
    const { exitCode, stdout, stderr } = await attempt(...args);
    expect(exitCode, stderr).toBe(0);
    return stdout;
  }
  return { attempt, tributary };
}

test("a stream is replayed and reset with its pod left running, and re-creating it repeats neither", async () => {
  const KIND = "StreamIngest";
  const sync = await openClusterSync(kafkaSource, KIND);
  const [{ name }, { attempt, tributary }] = [sync, commandsFor(sync)];
  const mappings = (dynamic) => ({ properties: { extra: { type: "object", dynamic } } });
  await sync.produce([...asJson([...numbered(20), { n: 20, extra: { secret: "hunter2" } }]), "\u001b[2J"]);
  await sync.deploy({}, { mappings: mappings("strict") });
  await expect.poll(sync.status).toMatchObject({ lag: 0, deadLetters: { count: 2 } });
  await sync.says("Flowing");
  const [pod] = await sync.pods();

  expect(await tributary("status")).toMatch(
    new RegExp(
      `^SYNC .*\n${KIND}/${name} +degraded +Flowing +22 +\\d+/s +0 +2 +- +Over 1% of records are dead letters.*\n$`,
    ),
  );
  expect(await tributary("dead-letters", "list")).toMatch(/DocumentRejected +1 .*\n.*InvalidRecord +1 /);
  expect(JSON.stringify(await sync.status())).not.toContain("hunter2");
  const shown = await tributary("dead-letters", "show", `ingest/${name}`, "--search-url", sync.proxy.url);
  expect(shown).toMatch(/hunter2[^]*record: \\u001b\[2J/);
  expect(shown).not.toContain("\u001b");

  await sync.patch("EsIndex", { mappings: mappings("true") });
  await sync.reaches("EsIndex", "InSync");
  expect(await tributary("dead-letters", "replay", name)).toMatch("Done. Replayed 2 dead letters: 1 written");
  expect(await sync.documents()).toHaveLength(21);

  const { generation } = (await sync.get(KIND)).metadata;
  expect(await attempt("trigger", name)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("nothing to trigger"),
  });
  expect(await attempt("reset", name)).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("Reads every partition again"),
  });
  await tributary("reset", name, "--dry-run");
  expect((await sync.get(KIND)).metadata.generation).toBe(generation);
  const answered = startCommand(sync, "reset", name, "--to-cursor", "15");
  answered.stdin.write("y\n");
  expect(await once(answered, "close")).toEqual([0, null]);
  await expect.poll(sync.status).toMatchObject({ counters: { read: 7, written: 6 }, deadLetters: { count: 1 } });

  const {
    spec: { requests },
    status: { load },
  } = await sync.get(KIND);
  // As a GitOps tool may, this takes every token away just as a new one is consumed.
  const isPurgeWrite = ({ method, url }) => method === "PUT" && url.includes("%2Frequest%2Fpurge");
  const purgeWrites = () => sync.proxy.requests.filter(isPurgeWrite).length;
  void sync.proxy.onNth(1, isPurgeWrite, (_, pass) => pass().finally(() => sync.edit({ requests: null })));
  // The next passes fail, which gives the purge time to end unseen. Only they ask for every action at once.
  const asksForAll = ({ body }) => ["request/trigger", "request/purge"].every((id) => body.includes(id));
  let refusals = 0;
  sync.proxy.on(
    (request) => purgeWrites() === 1 && asksForAll(request) && ++refusals < 4,
    () => jsonReply(403, { error: { type: "security_exception" } }),
  );
  await sync.edit({ requests: { purge: { token: "brief" } } });
  await expect.poll(sync.status).toMatchObject({ requests: { purge: { phase: "Done" } }, deadLetters: { count: 0 } });
  await expect.poll(async () => (await sync.pods()).map(({ metadata }) => metadata.uid)).toEqual([pod.metadata.uid]);

  await sync.kubectl("delete", `${KIND}/${name}`);
  await sync.deploy({ requests }, { mappings: mappings("true") });
  expect(await sync.says("Flowing")).toMatchObject({
    load,
    counters: { read: 7 },
    requests: { reset: { phase: "Done" }, replay: { message: expect.stringContaining("1 written") } },
  });
  await sync.expectToFallSilent();
  expect(
    sync.operatorWrites().filter((write) => write.includes("/streamingests/") && !write.includes("/status")),
  ).toEqual([]);
});

test("runs, sweeps and polls are triggered, a watch follows a suspension, and a reset waits for the resume", async () => {
  const sync = await openClusterSync(fileSource, "HdfsToEsSync");
  const [{ name }, { attempt, tributary }] = [sync, commandsFor(sync)];
  const rows = await sqlSource("postgres", "CREATE TABLE t (n int PRIMARY KEY)", {
    query: "SELECT n FROM t",
    key: ["n"],
  })(name);
  const feed = await apiSource(name);
  const [web, { spec }] = feed.manifests({ target: { connection: "search", index: `${name}-feed` } }).slice(-2);
  spec.source.feed.interval = "1h";
  await sync.produce([...asJson(numbered(5)), "broken"]);
  await sync.deploy();
  await sync.apply([
    web,
    resource("StreamIngest", "news", spec),
    ...rows.manifests({ target: { connection: "search", index: `${name}-rows` }, reconcile: { interval: "1h" } }),
    resource("EsToHdfsSync", "out", {
      source: { connection: "search", index: name, missingIndex: "Empty" },
      target: { connection: "lake", path: `${sync.folder}/_out` },
    }),
  ]);
  await Promise.all([
    sync.says("Completed"),
    sync.reaches("StreamIngest", "Flowing", "news"),
    sync.reaches("JdbcSync", "CaughtUp"),
    sync.reaches("EsToHdfsSync", "Completed", "out"),
  ]);
  const { inSyncAsOf } = (await sync.get("JdbcSync")).status;
  expect(await tributary("status", `JdbcSync/${name}`)).toMatch(new RegExp(` IN-SYNC-AS-OF .*\n.* ${inSyncAsOf}\n$`));
  expect((await attempt("trigger", name)).stderr).toMatch(/could be HdfsToEsSync.* or JdbcSync/);

  await sync.produce(asJson(numbered(2, 5)));
  await rows.insert("t", [{ n: 1 }]);
  feed.produce(asJson([{ n: 2 }]));
  const triggered = await Promise.all(
    [`h2es/${name}`, `JdbcSync/${name}`, "out", "news"].map((each) => tributary("trigger", each)),
  );
  expect(triggered.map((text) => text.split("\n")[1])).toEqual([
    "Done. Started run 2.",
    "Done. Polls and sweeps.",
    "Done. Started run 2.",
    "Done. Polls the feed.",
  ]);
  await expect.poll(() => sync.search.sources(`${name}-feed`)).toEqual([{ n: 2 }]);
  await expect.poll(async () => byNumber(await sync.documents())).toEqual(numbered(7));
  await expect.poll(() => sync.search.sources(`${name}-rows`)).toEqual([{ n: 1 }]);
  expect(await tributary("dead-letters", "purge", `h2es/${name}`, "--yes")).toMatch(
    "1 InvalidRecord\nDone. Deleted 1 dead letter.",
  );

  const watching = startCommand(sync, "status", "--watch", "-o", "json");
  let watched = "";
  watching.stdout.on("data", (text) => (watched += text));
  await expect.poll(() => watched).toMatch('"reason":"CaughtUp"');
  await tributary("suspend", `h2es/${name}`);
  await expect.poll(() => watched).toMatch('"state":"suspended"');
  expect(await tributary("reset", `h2es/${name}`, "-y")).toMatch("It waits until the sync is resumed.");
  await tributary("resume", `h2es/${name}`);
  await expect
    .poll(sync.status)
    .toMatchObject({ load: { cause: "Reset" }, counters: { read: 8 }, requests: { reset: { phase: "Done" } } });
});

test("`preview` and `verify` take a step's key and data file from the cluster", async () => {
  const sync = await openClusterSync(fileSource, "HdfsToEsSync");
  const [{ name, folder }, { tributary }] = [sync, commandsFor(sync)];
  await sync.put("a.json", '{"to":"ana","country":"pt"}');
  await sync.put("countries.csv", "pt,Portugal");
  const transforms = [
    { hash: { fields: ["to"], connection: "key" } },
    { dictionary: { field: "country", file: { connection: "lake", path: `${folder}/countries.csv` } } },
  ];
  await sync.apply([
    secret("keys", { key: "k" }),
    resource("Connection", "key", { hashKey: { key: secretKey("keys", "key") } }),
  ]);
  await sync.deploy({ source: { path: `${folder}/a.json` }, transforms });
  await sync.says("Completed");

  expect([JSON.parse(await tributary("preview", name))]).toEqual(await sync.documents());
  expect(await tributary("verify", name)).toBe("");
});

test("`verify` and `diff` take a sync, its Connections and their Secrets from the cluster", async () => {
  const sync = await openClusterSync(fileSource, "HdfsToEsSync");
  const [{ name }, { attempt, tributary }] = [sync, commandsFor(sync)];
  await sync.produce(asJson([{ n: 1, size: { width: 2, height: 3 } }]));
  await sync.deploy({}, { mappings: { properties: { n: { type: "long" } } } });
  await sync.says("Completed");
  expect(await tributary("verify", name)).toBe("");

  const [{ _id }] = await sync.search.hits(name);
  await sync.search.call("PUT", `/${name}/_doc/${_id}`, { n: 1, size: { width: 2, height: 4 }, note: "" });
  expect(await attempt("verify", name)).toMatchObject({
    exitCode: 1,
    stdout: `differing ${_id} (in size.height, note)\n`,
  });

  expect((await attempt("verify", name, "--via", "search=http://127.0.0.1:1")).stderr).toMatch("ECONNREFUSED");
  expect((await attempt("verify", name, "--via", "serach=http://127.0.0.1:1")).stderr).toMatch(
    'no Connection "serach"',
  );

  expect(await tributary("diff", name)).toMatch(/^EsIndex\/.*: unchanged\n$/);
  const { spec } = await sync.get("EsIndex");
  const edited = resource("EsIndex", name, { ...spec, mappings: { properties: { n: { type: "keyword" } } } });
  expect(await cli(["diff", name, "--exit-code", ...where(sync)], [edited])).toMatchObject({
    exitCode: 2,
    stdout: expect.stringContaining('breaking: "n" is long in the index but keyword'),
  });
});
