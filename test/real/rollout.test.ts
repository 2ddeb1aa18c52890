import { Agent } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { counters } from "../support/manifests.ts";
import { startHttpSource } from "./http-source.ts";
import { openTeam } from "./services.ts";

const edition = (number) => ({ transforms: [{ set: { edition: String(number) } }], batch: { maxWait: "50ms" } });

test("an HTTP source that is edited three times, and then loses its only pod, refuses no request and leaves none hanging", async () => {
  const team = await openTeam("senders");
  const { post } = await startHttpSource(team, edition(0));
  const replies = [];
  let [sent, isOver] = [0, false];
  onTestFinished(() => void (isOver = true));
  // Requests go out at a steady rate, whether or not earlier ones have been answered. None is sent twice.
  async function send(agent) {
    while (!isOver) {
      replies.push(post({ n: sent++ }, { agent }));
      await sleep(100);
    }
  }
  const senders = [send(false), send(new Agent({ keepAlive: true }))];

  const edits = [1, 2, 3].map((number) => () => team.patch("StreamIngest", edition(number)));
  for (const replacePod of [...edits, () => team.kubectl("delete", "pods", "--all", "--wait=false")]) {
    const [{ metadata: old }] = await team.pods();
    await replacePod();
    await expect.poll(async () => (await team.pods()).map(({ metadata }) => metadata.uid === old.uid)).toEqual([false]);
  }
  isOver = true;
  await Promise.all(senders);

  const outcomes = Object.entries(Object.groupBy(await Promise.all(replies), String));
  expect(outcomes.map(([outcome, all]) => `${outcome}: ${all.length}`)).toEqual([`200: ${sent}`]);
  const documents = await team.search.sources(team.name);
  expect(documents.map(({ n }) => n).sort((first, second) => first - second)).toEqual([...Array(sent).keys()]);
  expect(new Set(documents.map((document) => document.edition))).toEqual(new Set([0, 1, 2, 3]));
  await expect
    .poll(async () => (await team.get("StreamIngest")).status.counters)
    .toEqual(counters({ read: sent, written: sent }));
  console.log(`${sent} requests were sent while four pods were replaced.`);
});
