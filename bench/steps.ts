// Each transform by itself, in this process, beside the cost of parsing and writing its record as JSON.
import { RE2JS } from "re2js";
import { range } from "../src/core/collections.ts";
import { Regex } from "../src/transforms/regex/regex.ts";
import { compileTransforms } from "../src/transforms/transforms.ts";
import { city, mmdb } from "../test/support/mmdb.ts";
import { stepsWith } from "../test/support/steps.ts";
import { apacheLine } from "./grok.ts";
import { median } from "./measure.ts";

const COUNT = 20_000;
const CONTENTS = {
  key: "a key for the benchmark",
  places: mmdb(
    Object.fromEntries(range(5000).map((n) => [`10.${n % 250}.${Math.floor(n / 250)}.0/24`, city(`City ${n}`)])),
  ),
  table: range(100_000)
    .map((n) => `${n},name ${n}\n`)
    .join(""),
};

const time = (n) => new Date(1.7e12 + n * 617_000).toISOString().slice(0, 19).replace("T", " ");
const agent = (n) => `Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/120.0.${n}.71 Safari/537.36`;
const on = (operation, options = {}) => ({ [operation]: { field: "m", ...options } });
const APACHE = on("grok", { patterns: ["%{COMBINEDAPACHELOG}"] });
const LOCAL = "yyyy-MM-dd HH:mm:ss";
const DISSECTED =
  '%{ip} %{ident} %{auth} [%{time}] "%{verb} %{url} %{version}" %{status} %{bytes} "%{referrer}" "%{agent}"';

/** A step, the field `m` of its nth record, and how many records to take if not all. */
const CASES = {
  "grok, an Apache line": [APACHE, apacheLine],
  "grok, the same with ECS names": [{ grok: { ...APACHE.grok, names: "ECS" } }, apacheLine],
  "grok, a line that fails and is tagged": [
    { ...APACHE, tagOnFailure: ["x"] },
    (n) => apacheLine(n).slice(0, -1),
    2000,
  ],
  "dissect, an Apache line": [on("dissect", { pattern: DISSECTED }), apacheLine],
  "kv, 6 pairs": [on("kv"), (n) => `level=info user=u${n} took=${n % 97}ms msg="order placed" id=${n} ok=true`],
  "csv, 6 cells": [on("csv"), (n) => `${n},u${n},"Lisbon, PT",12.5,,true`],
  "date, ISO 8601": [on("date"), (n) => `${time(n)}.123+01:00`],
  "date, in a timeZone": [on("date", { formats: [LOCAL], timeZone: "Europe/Lisbon" }), time],
  "date, that names its zone": [on("date", { formats: [`${LOCAL} z`] }), (n) => `${time(n)} America/New_York`],
  "date, with no year": [on("date", { formats: ["MM-dd HH:mm:ss"] }), (n) => time(n).slice(5)],
  "dedot, 3 keys": [{ dedot: {} }, (n) => ({ "app.io/name": "shop", "app.io/version": n, app: "shop" })],
  hash: [{ hash: { fields: ["m"], connection: "key" } }, (n) => `user${n}@example.com`],
  "mask, by a pattern": [
    { mask: { fields: ["m"], pattern: "\\d{16}", keepLast: 4 } },
    (n) => `paid by ${4e15 + n} today`,
  ],
  "geoip, 5,000 networks": [
    on("geoip", { target: "t", database: { connection: "places", path: "a" } }),
    (n) => `10.${n % 250}.${n % 19}.1`,
  ],
  "userAgent, 100 headers": [on("userAgent"), (n) => agent(n % 100)],
  "userAgent, each one new": [on("userAgent"), agent, 1000],
  "dictionary, 100,000 keys": [
    on("dictionary", { file: { connection: "table", path: "a.csv" } }),
    (n) => (n * 7) % 100_000,
  ],
  "replaceMatches()": [{ set: { m: 'doc.m.replaceMatches("[0-9]+", "N")' } }, apacheLine],
  "urlDecode()": [{ set: { m: "doc.m.urlDecode()" } }, (n) => `/search?q=caf%C3%A9%20${n}`],
  "sha256()": [{ set: { m: "doc.m.sha256()" } }, apacheLine],
};

/** CPU microseconds a call. Each round gets new inputs, and the first is left out, to warm up. */
function microseconds(rounds, count, inputOf, run) {
  const times = range(rounds + 1).map((round) => {
    const inputs = range(count).map((n) => JSON.stringify({ m: inputOf(round * count + n) }));
    const before = process.cpuUsage();
    for (const input of inputs) run(JSON.parse(input));
    const { user, system } = process.cpuUsage(before);
    return (user + system) / count;
  });
  return median(times.slice(1));
}

/** Why patterns do not run on V8's engine, whose time has no bound, or on RE2JS, which is linear too. */
function compareEngines(rounds) {
  const source = String.raw`(\S+) \S+ \S+ \[([^\]]+)\] "(\w+) (\S+) .*?" (\d+) (\d+) "([^"]*)" "([^"]*)"`;
  const [ours, native, re2] = [new Regex(source), new RegExp(source), RE2JS.compile(source)];
  const engines = {
    Tributary: (text) => ours.find(text),
    V8: (text) => native.exec(text),
    RE2JS: (text) => re2.exec(text),
  };
  console.log("\n| Engine | Microseconds, 230 bytes | 1,000 bytes | 4,000 bytes |\n|---|---|---|---|");
  for (const [name, find] of Object.entries(engines)) {
    const costs = [230, 1000, 4000].map((length) =>
      microseconds(
        rounds,
        Math.ceil((name === "RE2JS" ? 1e5 : 4e6) / length),
        (n) => apacheLine(n, length),
        ({ m }) => find(m),
      ),
    );
    console.log(`| ${name} | ${costs.map((cost) => cost.toFixed(1)).join(" | ")} |`);
  }
}

export async function steps(_stack, _front, rounds) {
  const meta = () => ({ timestamp: "2025-03-01T00:00:00Z" });
  console.log("| Step | Microseconds a record | Records a CPU second | Times the JSON alone |\n|---|---|---|---|");
  for (const [name, [step, inputOf, count = COUNT]] of Object.entries(CASES)) {
    const transform = compileTransforms(await stepsWith([step], CONTENTS));
    const cost = microseconds(rounds, count, inputOf, (doc) => JSON.stringify(transform(doc, meta)));
    const floor = microseconds(rounds, count, inputOf, JSON.stringify);
    console.log(`| ${name} | ${cost.toFixed(1)} | ${Math.round(1e6 / cost)} | ${(cost / floor).toFixed(1)} |`);
  }
  compareEngines(rounds);
}
