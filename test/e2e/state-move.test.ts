// The operator moves what an earlier release stored in the shared indices.
import { expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { api, openNamespace } from "../support/cluster.ts";
import { openTeam } from "../support/earlier-release.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { numbered, searchConnection } from "../support/manifests.ts";

test("a sync whose status shows a run waits for its state, and a suspended one's moves too", async () => {
  const namespace = await openNamespace();
  const { name } = namespace;
  const team = await openTeam("elasticsearch", name);
  const sources = [fileSource(name), await kafkaSource(name)];
  for (const source of sources) await source.produce([...asJson(numbered(200)), "no JSON"]);
  // Create leaves no versions by which the target could show an earlier run.
  const manifests = (spec) =>
    sources.flatMap((source) =>
      source.manifests({ target: { connection: "search", index: name, action: "Create" }, ...spec }),
    );
  const logIn = async (role) => {
    await team.grant(role);
    await namespace.apply(searchConnection({ ...team.login, url: namespace.server.url }));
  };
  await team.grant("old");
  const before = await team.earlier(manifests()).exits(0);
  await logIn("new");
  await namespace.apply(manifests({ suspend: true }));
  for (const [kind, plural] of Object.entries({ HdfsToEsSync: "hdfstoessyncs", StreamIngest: "streamingests" })) {
    await namespace.reaches(kind, "Suspended");
    const { load, counters } = before[kind];
    await api("PATCH", `/apis/tributary.dev/v1alpha1/namespaces/${name}/${plural}/${name}/status`, {
      status: { load, counters },
    });
  }

  await namespace.patch("HdfsToEsSync", { suspend: false });
  await namespace.reaches("HdfsToEsSync", "StateNotMoved");
  await logIn("upgrading");

  // A pass that cannot count the dead letters leaves that to the next.
  const counted = { status: { deadLetters: { count: 1 } } };
  const { load, counters } = before.HdfsToEsSync;
  expect(await namespace.reaches("HdfsToEsSync", "Completed", name, counted)).toMatchObject({ load, counters });
  await expect.poll(team.leftInShared).toEqual([]);
  await logIn("new");
  await namespace.patch("StreamIngest", { suspend: false });
  expect(await namespace.reaches("StreamIngest", "Flowing", name, counted)).toMatchObject({
    load: before.StreamIngest.load,
    counters: before.StreamIngest.counters,
  });
});
