import { mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { Queue } from "../../src/runtime/kubernetes/queue.ts";
import { Metrics } from "../../src/runtime/metrics/registry.ts";
import { root } from "../stack/processes.ts";
import { counters } from "../support/manifests.ts";
import { promtool, samplesIn } from "../support/prometheus.ts";

const RULE_FILE = `${root}/charts/tributary/monitoring/alerts.yaml`;
const rules = parse(readFileSync(RULE_FILE, "utf8")).groups.flatMap((group) => group.rules);
const dashboard = JSON.parse(readFileSync(`${root}/charts/tributary/monitoring/dashboard.json`, "utf8"));

function shown(kind, [reason, ...types], status) {
  const conditions = [{ type: "Ready", status: types.length > 0 || reason === "Suspended" ? "False" : "True", reason }];
  conditions.push(...types.map((type) => ({ type, status: "True", reason })));
  return { kind, metadata: { namespace: "shop", name: reason }, status: { conditions, ...status } };
}

const MINUTE = "1970-01-01T00:01:00Z";
const RESOURCES = [
  { kind: "Connection", metadata: { namespace: "shop", name: "new" } },
  shown("Connection", ["Unreachable", "Reconciling"]),
  shown("EsIndex", ["Migrating", "Reconciling"], {
    documents: 7,
    sizeBytes: 900,
    migration: { phase: "Copying", percent: 40 },
  }),
  shown("HdfsToEsSync", ["Suspended"], { progress: { percent: 100 }, lastSuccessTime: MINUTE }),
  shown("EsToHdfsSync", ["WaitingForSchedule"], {
    progress: { hitsDone: 3, hitsTotal: 12, percent: 25 },
    published: { snapshotTime: MINUTE },
    nextRunTime: "1970-01-01T00:02:00Z",
  }),
  shown("JdbcSync", ["CatchingUp"], { cursors: [{ lagSeconds: 4 }, {}, { lagSeconds: 9 }] }),
  shown("StreamIngest", ["DataLost", "Stalled", "Degraded"], {
    lag: 50,
    cursors: [{ lag: 50 }],
    deadLetters: { count: 2, reasons: [] },
    counters: counters({
      ...{ read: 10, written: 4, superseded: 3, filtered: 2, deadLettered: 1 },
      outputs: { mail: { matched: 6, sent: 3, deadLettered: 2, dropped: 1 } },
    }),
  }),
];

function operator(resources, isLeading = true) {
  const state = { isLeading, queue: new Queue(async () => "never", 1, 1000), resources: () => resources };
  const metrics = new Metrics(state);
  metrics.passSeconds.observe({ kind: "EsIndex" }, 1);
  metrics.apiRequests.inc({ method: "GET", code: 200 });
  return { state, scrape: () => metrics.registry.metrics() };
}

test("counts the texts that were embedded and reused, and the vectors of another model", async () => {
  const status = { counters: counters({ embeddings: { embedded: 3, reused: 5 } }), outdatedVectors: 2 };

  expect(
    samplesIn(await operator([shown("JdbcSync", ["CaughtUp"], status)]).scrape(), { name: "CaughtUp" }),
  ).toMatchObject({
    "embedding_texts_total embedded": 3,
    "embedding_texts_total reused": 5,
    outdated_vectors: 2,
  });
});

test("gives every kind's status the same names, leaves out what is unknown, and keeps nothing", async () => {
  const { state, scrape } = operator(RESOURCES);
  const text = await scrape();
  const of = (name) => samplesIn(text, { name });

  await promtool(["check", "metrics"], text);
  expect(of("new")).toEqual({ "resource_ready unseen": 0 });
  expect(of("Unreachable")).toEqual({ "resource_ready waiting Unreachable": 0 });
  expect(of("Migrating")).toEqual({
    "resource_ready working Migrating": 0,
    "migration_phase Copying": 1,
    progress_ratio: 0.4,
    index_documents: 7,
    index_size_bytes: 900,
  });
  expect(of("Suspended")).toEqual({
    "resource_ready suspended Suspended": 0,
    progress_ratio: 1,
    last_success_timestamp_seconds: 60,
  });
  expect(of("WaitingForSchedule")).toEqual({
    "resource_ready ready WaitingForSchedule": 1,
    lag_records: 9,
    progress_ratio: 0.25,
    last_success_timestamp_seconds: 60,
    next_run_timestamp_seconds: 120,
  });
  expect(of("CatchingUp")).toEqual({ "resource_ready ready CatchingUp": 1, lag_seconds: 9 });
  expect(of("DataLost")).toEqual({
    "resource_ready stalled DataLost": 0,
    "resource_degraded DataLost": 1,
    lag_records: 50,
    dead_letters: 2,
    records_read_total: 10,
    "records_total written": 4,
    "records_total superseded": 3,
    "records_total filtered": 2,
    "records_total dead_lettered": 1,
    "output_matched_total mail": 6,
    "output_records_total mail sent": 3,
    "output_records_total mail dead_lettered": 2,
    "output_records_total mail dropped": 1,
  });

  expect(samplesIn(await scrape(), { name: "DataLost" })).toEqual(of("DataLost"));
  state.isLeading = false;
  expect(await scrape()).toContain("tributary_operator_leader 0");
  expect(await scrape()).not.toContain('namespace="shop"');
});

test("the alerts fire when they should, and only then", async () => {
  const cases = `${import.meta.dirname}/alert-cases.yaml`;
  await promtool(["check", "rules", RULE_FILE]);
  await promtool(["test", "rules", cases]);

  const fired = readFileSync(cases, "utf8").matchAll(/ALERTS\{alertname="(\w+)"/g);
  expect(new Set(fired.map(([, name]) => name))).toEqual(new Set(rules.map(({ alert }) => alert)));
});

test("every query parses and names only metrics that are served, and the manual has every metric and alert", async () => {
  const queries = [
    ...dashboard.panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr)),
    ...dashboard.templating.list.flatMap(({ query }) => /^label_values\((.*), \w+\)$/.exec(query)?.[1] ?? []),
    ...rules.map(({ expr }) => expr),
  ].map((query) => query.replaceAll("$__rate_interval", "1m"));
  using folder = mkdtempDisposableSync(`${tmpdir()}/queries-`);
  const asRules = queries.map((expr, position) => ({ record: `query:${position}`, expr }));
  writeFileSync(`${folder.path}/rules.yaml`, stringify({ groups: [{ name: "queries", rules: asRules }] }));
  expect(await promtool(["check", "rules", `${folder.path}/rules.yaml`])).toContain(`${queries.length} rules found`);

  const text = await operator(RESOURCES).scrape();
  const served = text.match(/^\w+/gm);
  for (const query of queries) {
    // Without selectors, ranges and label lists, every word but a call or an operator is a metric.
    const bare = query.replace(/\{.*?\}|\[.*?\]|\b(by|on) \(.*?\)/g, "");
    const named = bare.match(/\b(?!(and|or|unless|offset)\b)[a-z]\w*\b(?!\s*\()/g);
    expect(served, query).toEqual(expect.arrayContaining(named));
  }

  const manual = readFileSync(`${root}/docs/guides/monitoring.md`, "utf8");
  const ours = [...text.match(/(?<=^# TYPE )tributary_\w+/gm), ...rules.map(({ alert }) => alert)];
  expect(manual.match(/(?<=^\| `)(tributary_|Tributary)\w+/gm).sort()).toEqual(ours.sort());
});
