// Grok and date over Apache logs of several line lengths, by a whole worker into a sink that only acknowledges.
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { range } from "../src/core/collections.ts";
import { resource, uniqueName } from "../test/support/manifests.ts";
import { searchAdmin } from "../test/support/search.ts";
import { intoSink, syncInto } from "./loads.ts";
import { interleave, medianOf, printTarget, RECORDS } from "./measure.ts";

const LENGTHS = [230, 1000, 4000, 16_000];
const TRANSFORMS = [
  { grok: { field: "message", patterns: ["%{COMBINEDAPACHELOG}"] } },
  { date: { field: "timestamp", formats: ["dd/MMM/yyyy:HH:mm:ss Z"] } },
];
const [PARSED, UNTOUCHED] = ["Tributary", "Tributary, with no steps"];

const twoDigits = (number) => String(number).padStart(2, "0");

/** No two neighbours have the same time. The URL and the referrer share what it takes to reach `length`. */
export function apacheLine(n, length = 230) {
  const time = `${twoDigits(1 + (n % 28))}/Mar/2025:${[24, 60, 59].map((count) => twoDigits(n % count)).join(":")} +0100`;
  const line = (query) =>
    `10.${n % 251}.${n % 241}.${n % 239} - - [${time}] "GET /shop/p${n % 9973}?${query} HTTP/1.1" 200 ${n % 50_000} ` +
    `"https://example.com/?${query}" "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/${100 + (n % 30)}.0"`;
  return line("".padEnd((length - line("").length) / 2, "utm=spring-sale&"));
}

export async function grok(stack, front, rounds) {
  using folder = mkdtempDisposableSync(`${tmpdir()}/tributary-bench-`);
  const search = searchAdmin(stack.elasticsearch);
  const connections = [resource("Connection", "logs", { folder: { path: folder.path } })];
  const source = { connection: "logs", path: "/access.log", format: { text: {} } };
  const rows = [];

  for (const length of LENGTHS) {
    // Every file has the same size.
    const count = Math.ceil((RECORDS / 2) * (LENGTHS[0] / length));
    writeFileSync(
      `${folder.path}/access.log`,
      range(count)
        .map((n) => `${apacheLine(n, length)}\n`)
        .join(""),
    );
    console.log(`${count} Apache log lines of ${length} bytes:`);
    const contenders = {
      [PARSED]: syncInto(front, "HdfsToEsSync", connections, { source, transforms: TRANSFORMS }),
      ...(length === LENGTHS[0] && { [UNTOUCHED]: syncInto(front, "HdfsToEsSync", connections, { source }) }),
    };
    const results = await interleave(contenders, rounds, async (contender) => {
      const index = uniqueName();
      await search.call("PUT", `/${index}`, { settings: { number_of_replicas: 0 } });
      return intoSink(front, index, contender, count).finally(() => search.call("DELETE", `/${index}`));
    });
    for (const [name, runs] of Object.entries(results)) rows.push({ name, length, count, cpu: medianOf(runs, "cpu") });
  }

  console.log("\n| Contender | Bytes a line | Lines a CPU second | MB a CPU second |\n|---|---|---|---|");
  for (const { name, length, count, cpu } of rows) {
    console.log(`| ${name} | ${length} | ${Math.round(count / cpu)} | ${((count * length) / cpu / 1e6).toFixed(1)} |`);
  }
  const [shortest, ...longer] = rows.filter(({ name }) => name === PARSED);
  printTarget("\nCPU microseconds a line of 230 bytes", (1e6 * shortest.cpu) / shortest.count, 1e6 / 60_000);
  printTarget(
    "CPU a byte of longer lines, over that of the shortest",
    Math.max(...longer.map(({ cpu }) => cpu)) / shortest.cpu,
    1,
  );
}
