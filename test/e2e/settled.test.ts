// What the operator does about a change that comes while it is skipping a sync's passes.
import { expect, test } from "vitest";
import { openClusterSync } from "../support/cluster-sync.ts";
import { fileSource } from "../support/file-source.ts";
import { byNumber, jsonLines, numbered, secret } from "../support/manifests.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";

async function open(spec) {
  const sync = await openClusterSync(fileSource, "HdfsToEsSync");
  await sync.put("a.json", jsonLines([...numbered(3), "not a document"]));
  await sync.deploy(spec);
  const [, twin] = sync.manifests({ target: { connection: "search", index: `${sync.name}-twin` } });
  await sync.apply([{ ...twin, metadata: { name: "twin" } }]);
  // Only the check that stands in for their passes asks for the runs of two syncs at once.
  const isCheck = ({ url, body }) => url === "/_mget" && String(body).match(/\/run\//g)?.length === 2;
  const settles = () => sync.proxy.onNth(1, isCheck, (_, pass) => pass());
  return { ...sync, settles };
}

test("a settled sync notices an outage, a changed Secret and the loss of its index", async () => {
  const sync = await open();
  await sync.says("Completed");

  await sync.settles();
  const reconnect = sync.proxy.on(
    // The Connection's probe still succeeds, so no watch calls for a pass.
    ({ url }) => url === "/_mget",
    () => undefined,
  );
  await sync.says("Unreachable");
  reconnect();

  await sync.settles();
  const setPassword = (password) => sync.apply([secret("search-user", { password, ca: sync.server.ca })]);
  await setPassword("wrong");
  await sync.reaches("HdfsToEsSync", "AuthenticationFailed", "twin");
  await setPassword(sync.server.password);

  await sync.settles();
  await sync.search.call("DELETE", `/${sync.name}-000001`);
  await expect.poll(async () => (await sync.status()).load.cause).toBe("TargetReplaced");
  await sync.says("Completed");
  expect(byNumber(await sync.documents())).toEqual(numbered(3));
});

test.runIf(IS_FULL_SUITE)("a settled sync runs on schedule, counts new dead letters, and takes a request", async () => {
  const sync = await open({ schedule: { cron: "*/20 * * * * *" } });
  const deadLetters = () => expect.poll(async () => (await sync.status())?.deadLetters?.count);
  await deadLetters().toBe(1);

  await sync.settles();
  await sync.put("b.json", jsonLines([...numbered(3, 3), "nor this"]));
  await deadLetters().toBe(2);

  await sync.settles();
  await sync.edit({ requests: { purge: { token: "1" } } });
  await deadLetters().toBe(0);
});
