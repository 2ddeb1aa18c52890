// The clicks of examples/shop, from a Logstash pipeline to the index.
import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { root } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { cli } from "../support/cli.ts";
import { inProcess } from "../support/in-process.ts";
import { openTopic } from "../support/kafka-source.ts";
import { resource, searchConnection, secret, uniqueName } from "../support/manifests.ts";
import { mmdb } from "../support/mmdb.ts";
import { searchAdmin } from "../support/search.ts";
import { startWebServer } from "../support/web-server.ts";

const FOLDER = "examples/shop/clicks";
const read = (file) => readFileSync(`${root}/${FOLDER}/${file}`, "utf8");
const country = (iso_code, en) => ({ country: { iso_code, names: { en } } });
const COUNTRIES = mmdb({ "192.0.2.0/24": country("PT", "Portugal"), "198.51.100.0/24": country("SE", "Sweden") });
const pseudonym = (address) => createHmac("sha256", "a key that only the shop has").update(address).digest("hex");

test("the imported pipeline gives each click its country and browser, and leaves no mail address in clear", async ({
  onTestFinished,
}) => {
  const imported = await cli(["import", "-f", `${FOLDER}/logstash.conf`, "--name", "clicks"]);
  expect([imported.exitCode, imported.stdout]).toEqual([0, read("ingest.yaml")]);

  // Only the addresses change, and the names that tests on the same servers would share.
  const [name, { kafka, elasticsearch }] = [uniqueName(), readStack()];
  const search = searchAdmin(elasticsearch);
  onTestFinished(() => search.deleteIndices(name));
  const [topic, files] = [await openTopic(name), await startWebServer(() => ({ body: COUNTRIES }))];
  const resources = parseAllDocuments(imported.stdout).map((document) => document.toJS());
  const renamed = JSON.stringify(resources.pop()).replace(/"clicks(?="|-\\"|-\*)/g, `"${name}`);
  const [searchSecret, { spec: searchSpec }] = [
    searchConnection(elasticsearch).at(0),
    searchConnection(elasticsearch).at(-1),
  ];
  const addresses = {
    "clicks-kafka": { kafka: { brokers: [kafka.plain] } },
    "clicks-files": { http: { url: files.url } },
    "clicks-search": searchSpec,
  };
  const connections = resources.map(({ metadata, spec }) =>
    resource("Connection", metadata.name, addresses[metadata.name] ?? spec),
  );
  const manifests = [
    searchSecret,
    secret("clicks-key", { key: "a key that only the shop has" }),
    ...connections,
    JSON.parse(renamed),
  ];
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
    { page: "other", client: { geo: { country_name: "Sweden" } }, user_agent: { name: "Mobile Safari" } },
    { product_id: 2, tags: ["_geoip_lookup_failure"] },
  ]);
  const deadLetters = await search.deadLetters(name);
  expect(deadLetters).toHaveLength(1);
  expect(JSON.stringify([documents, deadLetters])).not.toMatch(/(@|%40)example/);
});
