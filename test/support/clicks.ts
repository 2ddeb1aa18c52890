// The clicks of examples/shop, with the servers that they need.
import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { root } from "../stack/processes.ts";
import { readStack } from "../stack/stack.ts";
import { openTopic } from "./kafka-source.ts";
import { openLookupDatabase } from "./lookup.ts";
import { resource, searchConnection, secret } from "./manifests.ts";
import { mmdb } from "./mmdb.ts";
import { startWebServer } from "./web-server.ts";

export const FOLDER = "examples/shop/clicks";
export const PSEUDONYM_KEY = "a key that only the shop has";
export const read = (file) => readFileSync(`${root}/${FOLDER}/${file}`, "utf8");

const country = (iso_code, en) => ({ country: { iso_code, names: { en } } });
const COUNTRIES = mmdb({ "192.0.2.0/24": country("PT", "Portugal"), "198.51.100.0/24": country("SE", "Sweden") });

/** Only the addresses change, and the names that tests on the same servers would share. */
export async function openClicks(name) {
  const { kafka, elasticsearch } = readStack();
  const [topic, files] = [await openTopic(name), await startWebServer(() => ({ body: COUNTRIES }))];
  const database = await openLookupDatabase(read("data/customers.sql"));
  const resources = parseAllDocuments(read("ingest.yaml")).map((document) => document.toJS());
  const renamed = JSON.stringify(resources.pop()).replace(/"clicks(?="|-\\"|-\*)/g, `"${name}`);
  const [[searchSecret, search], [databaseSecret, customers]] = [
    searchConnection(elasticsearch),
    database.connection(),
  ];
  const addresses = {
    "clicks-kafka": { kafka: { brokers: [kafka.plain] } },
    "clicks-files": { http: { url: files.url } },
    "clicks-database": customers.spec,
    "clicks-search": search.spec,
  };
  const connections = resources.map(({ metadata, spec }) =>
    resource("Connection", metadata.name, addresses[metadata.name] ?? spec),
  );
  const secrets = [searchSecret, databaseSecret, secret("clicks-key", { key: PSEUDONYM_KEY })];
  return { topic, database, manifests: [...secrets, ...connections, JSON.parse(renamed)] };
}
