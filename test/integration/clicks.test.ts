// The clicks of examples/shop, from a Logstash pipeline to the index.
import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { readStack } from "../stack/stack.ts";
import { cli } from "../support/cli.ts";
import { FOLDER, openClicks, PSEUDONYM_KEY, read } from "../support/clicks.ts";
import { inProcess } from "../support/in-process.ts";
import { uniqueName } from "../support/manifests.ts";
import { searchAdmin } from "../support/search.ts";

const pseudonym = (address) => createHmac("sha256", PSEUDONYM_KEY).update(address).digest("hex");

test("the imported pipeline gives each click its country, browser and tier, and leaves no mail address in clear", async ({
  onTestFinished,
}) => {
  const imported = await cli(["import", "-f", `${FOLDER}/logstash.conf`, "--name", "clicks"]);
  expect([imported.exitCode, imported.stdout]).toEqual([0, read("ingest.yaml")]);

  const [name, { elasticsearch }] = [uniqueName(), readStack()];
  const search = searchAdmin(elasticsearch);
  onTestFinished(() => search.deleteIndices(name));
  const { manifests, topic } = await openClicks(name);
  // The last has no click_id, and so becomes a dead letter.
  const clicks = [...read("data/clicks.json").trim().split("\n"), '{"email":"cy@example.net","path":"/"}'];
  await topic.send(clicks.map((value) => ({ value })));
  manifests.at(-1).spec.maxFailedPercent = 100;

  const previewed = await cli(["preview", "--limit", "6"], manifests);
  const run = await inProcess(["run", "--once", "-o", "json"], manifests);

  expect(JSON.parse(run.stdout).at(-1).status.counters, run.stderr).toMatchObject({
    read: 7,
    written: 4,
    filtered: 2,
    deadLettered: 1,
  });
  const documents = (await search.sources(`${name}-2026.03`)).toSorted((first, second) =>
    first.click_id.localeCompare(second.click_id),
  );
  expect(documents).toEqual(
    previewed.stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  );
  expect(documents[0]).toEqual({
    "@timestamp": "2026-03-01T09:00:00.000Z",
    click_id: "c1",
    customer_id: 1,
    tier: "gold",
    email: pseudonym("ana@example.com"),
    path: "/products/1",
    page: "product",
    product_id: 1,
    client: { ip: "192.0.2.10", geo: { country_iso_code: "PT", country_name: "Portugal" } },
    user_agent: { name: "Firefox", version: "128.0", os: { name: "Linux", full: "Linux" }, device: { name: "Other" } },
  });
  expect(documents.slice(1)).toMatchObject([
    {
      page: "search",
      q: "rain jacket",
      path: "/search?q=rain%20jacket&sort=price",
      email: pseudonym("ana@example.com"),
    },
    {
      page: "other",
      tier: "unknown",
      client: { geo: { country_name: "Sweden" } },
      user_agent: { name: "Mobile Safari" },
    },
    { product_id: 2, tags: ["_geoip_lookup_failure"] },
  ]);
  const deadLetters = await search.deadLetters(name);
  expect(deadLetters).toHaveLength(1);
  expect(JSON.stringify([documents, deadLetters])).not.toMatch(/(@|%40)example/);
});
