import { readFileSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CHART, OPERATOR_NAMESPACE, renderChart } from "../stack/chart.ts";
import { local, loopbackAddress, startServer, stopServer, write } from "../stack/processes.ts";
import { openClusterSync } from "../support/cluster-sync.ts";
import { podsIn } from "../support/cluster.ts";
import { fileSource } from "../support/file-source.ts";
import { jsonLines, numbered, resource } from "../support/manifests.ts";
import { scratchFolder } from "../support/scratch.ts";

/** Configured as the Prometheus Operator would from the chart's PodMonitor and PrometheusRule. Gives its API. */
async function startPrometheus() {
  const objects = await renderChart({ monitoring: { podMonitor: true, prometheusRule: true } });
  const specOf = (wanted) => objects.find(({ kind }) => kind === wanted).spec;
  const [{ port, path, honorLabels }] = specOf("PodMonitor").podMetricsEndpoints;
  const targets = (await podsIn(OPERATOR_NAMESPACE)).map(({ metadata, spec, status }) => ({
    targets: [`${status.podIP}:${spec.containers[0].ports.find(({ name }) => name === port).containerPort}`],
    labels: { namespace: metadata.namespace, pod: metadata.name },
  }));
  const [folder, address] = [scratchFolder(), await loopbackAddress()];
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: [write(`${folder}/rules.json`, JSON.stringify(specOf("PrometheusRule")))],
    scrape_configs: [{ job_name: "tributary", metrics_path: path, honor_labels: honorLabels, static_configs: targets }],
  };
  const command = [
    `${dirname(realpathSync(local("promtool/bin/promtool")))}/prometheus`,
    `--config.file=${write(`${folder}/config.json`, JSON.stringify(config))}`,
    `--storage.tsdb.path=${folder}/data`,
    `--web.listen-address=${address}`,
  ];
  onTestFinished(() => stopServer("prometheus"));
  await startServer("prometheus", command, { ready: async () => (await fetch(`http://${address}/-/ready`)).ok });
  return async (endpoint, query) => {
    const reply = await (await fetch(`http://${address}/api/v1/${endpoint}?${new URLSearchParams(query)}`)).json();
    expect(reply.error).toBeUndefined();
    return reply.data;
  };
}

test("Prometheus scrapes the operator, and the chart's alerts fire", async () => {
  const sync = await openClusterSync(fileSource, "HdfsToEsSync");
  await sync.put("a.json", `${jsonLines(numbered(200))}{"broken\n`);
  await sync.deploy();
  await sync.apply([resource("EsIndex", "invalid", { connection: "search", name: "tributary-state" })]);
  await expect.poll(sync.status).toMatchObject({ counters: { read: 201 } });

  // The load is over, so no scrape sees its counters rise.
  const ask = await startPrometheus();

  // The operator's other alerts depend on the tests beside this one: a namespace that is being deleted refuses it.
  const alerts = async () =>
    (await ask("alerts")).alerts
      .filter(({ labels }) => labels.namespace === sync.name || labels.alertname === "TributaryNoLeader")
      .map(({ state, annotations }) => `${state}: ${annotations.summary}`)
      .sort();
  await expect
    .poll(alerts)
    .toEqual([
      `firing: HdfsToEsSync ${sync.name}/${sync.name} is storing dead letters.`,
      `pending: EsIndex ${sync.name}/invalid needs a person: InvalidSpec.`,
    ]);
  // Each group has its own first evaluation, and a scrape that times out hides every series until the next.
  const healths = async () => (await ask("rules")).groups.flatMap(({ rules }) => rules.map(({ health }) => health));
  await expect.poll(async () => new Set(await healths())).toEqual(new Set(["ok"]));
  const query = `tributary_records_total{namespace="${sync.name}",outcome="written"}`;
  await expect.poll(() => ask("query", { query })).toMatchObject({ result: [{ value: [expect.any(Number), "200"] }] });

  const { panels } = JSON.parse(readFileSync(`${CHART}/monitoring/dashboard.json`, "utf8"));
  for (const { expr } of panels.flatMap(({ targets = [] }) => targets)) {
    await ask("query", { query: expr.replace(/\$__\w+/g, "1m").replace(/\$\w+/g, ".*") });
  }
});
