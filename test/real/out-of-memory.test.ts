import { expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { fileSource } from "../support/file-source.ts";
import { kafkaSource } from "../support/kafka-source.ts";
import { byNumber, counters, numbered, ready } from "../support/manifests.ts";
import { openTeam, throughServices } from "./services.ts";

const limit = (memory) => ({ worker: { resources: { requests: { memory: "32Mi" }, limits: { memory } } } });

/** Gives every reason that a sync shows until its worker has been restarted twice more. */
async function reasonsInLoop(team, kind) {
  const restarts = async () => (await team.pods())[0].status.containerStatuses[0].restartCount;
  const [reasons, first] = [new Set(), await restarts()];
  const look = async () => (reasons.add(ready(await team.get(kind)).reason), restarts());
  await expect.poll(look, { interval: 100 }).toBeGreaterThan(first + 1);
  return [...reasons];
}

async function expectToFinishWithMore(team, kind, count) {
  await team.patch(kind, limit("1Gi"));
  await expect
    .poll(async () => (await team.get(kind)).status.counters)
    .toEqual(counters({ read: count, written: count }));
  await team.kubectl("wait", "--for=condition=Ready", "--timeout=2m", kind, "--all");
  expect(byNumber(await team.search.sources(team.name))).toEqual(numbered(count));
}

test("a worker that the kernel kills at each start has one steady reason, until its limit is raised", async () => {
  const team = await openTeam();
  const topic = await kafkaSource(team.name);
  await topic.produce(asJson(numbered(100)));
  const spec = { target: { connection: "search", index: team.name }, ...limit("32Mi") };

  await team.apply(await throughServices(team.name, topic.manifests(spec)));

  expect((await team.reaches("StreamIngest", "WorkerOutOfMemory")).ready.message).toContain("32Mi");
  expect(await reasonsInLoop(team, "StreamIngest")).toEqual(["WorkerOutOfMemory"]);
  await expectToFinishWithMore(team, "StreamIngest", 100);
});

test("a load that runs out of memory midway has one steady reason, and with more it counts each record once", async () => {
  const team = await openTeam();
  const files = fileSource(team.name);
  // 9 MB as text, and over ten times that once it is parsed.
  const bloated = `{"n":1000,"text":"record 1000","padding":[${"{},".repeat(3_000_000)}{}]}`;
  await files.produce([...asJson(numbered(1000)), bloated, ...asJson(numbered(999, 1001))]);
  const spec = {
    target: { connection: "search", index: team.name },
    transforms: [{ remove: ["padding"] }],
    batch: { maxRecords: 100 },
  };

  await team.apply(await throughServices(team.name, files.manifests({ ...spec, ...limit("192Mi") })));

  await team.reaches("HdfsToEsSync", "WorkerOutOfMemory");
  expect(await reasonsInLoop(team, "HdfsToEsSync")).toEqual(["WorkerOutOfMemory"]);
  expect((await team.search.sources(team.name)).length).toSatisfy((count) => count > 0 && count <= 1000);
  await expectToFinishWithMore(team, "HdfsToEsSync", 2000);
});
