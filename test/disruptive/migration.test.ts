import { expect, onTestFinished, test } from "vitest";
import { OPERATOR_NAMESPACE } from "../stack/chart.ts";
import { openNamespace, signalAll } from "../support/cluster.ts";
import { resource, searchConnection } from "../support/manifests.ts";
import { afterWith, BEFORE, indexInspector } from "../support/migration.ts";
import { HANG_UP, startProxy } from "../support/proxy.ts";

async function deployed(serverName) {
  const namespace = await openNamespace(serverName);
  const { name, search, server } = namespace;
  const proxy = await startProxy(server.url);
  onTestFinished(proxy[Symbol.dispose]);
  await namespace.apply([
    resource("EsIndex", name, { connection: "search", ...BEFORE }),
    ...searchConnection({ ...server, url: proxy.url }),
  ]);
  await namespace.reaches("EsIndex", "InSync");
  const index = indexInspector(search, name);
  const stop = index.useMeanwhile(await index.seed(1000));
  return {
    ...namespace,
    ...index,
    /** Does something just after the server has answered such a request, whose sender then hears nothing. */
    after: (text, act) =>
      proxy.onNth(
        1,
        ({ url }) => url.includes(text),
        async (_, pass) => {
          await pass();
          await act();
          return HANG_UP;
        },
      ),
    async expectNothingLost() {
      const model = await stop();
      expect(await search.byId(name)).toEqual(model);
    },
  };
}

test("migrates in an Indexed Job, through killed pods, a killed operator and a pod that freezes with writes blocked", async () => {
  const index = await deployed("elasticsearch");
  const { name } = index;
  const copying = index.after("/_bulk?require_alias", () => signalAll(name, "SIGKILL"));
  await index.patch("EsIndex", afterWith({ promote: "Manual", parallelism: 2, maxWriteBlock: "3s" }));
  await copying;
  const { migration } = await index.reaches("EsIndex", "AwaitingApproval");
  expect(await index.jobs()).toMatchObject([{ spec: { completionMode: "Indexed", completions: 2 } }]);

  const blocking = index.after("/_block/write", async () => {
    await signalAll(name, "SIGSTOP");
    await signalAll(OPERATOR_NAMESPACE, "SIGKILL");
  });
  await index.patch("EsIndex", { migration: { approve: migration.id } });
  await blocking;
  await expect.poll(index.isBlocked, { timeout: 90_000 }).toBe(false);
  expect(await index.serving()).toBe(`${name}-000001`);
  await signalAll(name, "SIGKILL");

  expect(await index.reaches("EsIndex", "InSync")).toMatchObject({ index: `${name}-000002` });
  await index.expectNothingLost();
  await expect.poll(index.jobs).toEqual([]);
  await expect
    .poll(async () => (await index.events()).map(({ reason }) => reason))
    .toEqual(expect.arrayContaining(["MigrationStarted", "BlockLifted", "Migrated"]));
});

test("deleting the resource while writes are blocked lifts the block, and deletes only the copy", async () => {
  const index = await deployed("opensearch");
  const blocking = index.after("/_block/write", () => signalAll(index.name, "SIGSTOP"));
  await index.patch("EsIndex", afterWith({ maxWriteBlock: "10m" }));
  await blocking;

  await index.kubectl("delete", "esindex", index.name);

  expect([await index.isBlocked(), await index.names()]).toEqual([false, [`${index.name}-000001`]]);
  await signalAll(index.name, "SIGKILL");
  await index.expectNothingLost();
});
