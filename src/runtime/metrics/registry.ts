// Everything that /metrics serves: the operator's own figures and, while it leads, the resources'.
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Resource } from "../../api/resource.ts";
import { type Queue, URGENCIES } from "../kubernetes/queue.ts";
import { resourceMetrics } from "./resources.ts";

export interface Observed {
  readonly isLeading: boolean;
  readonly queue: Pick<Queue, "running" | "backlog">;
  resources(): Resource<unknown, unknown>[];
}

/** Gauges that are named as counters, which promtool refuses. Each is the sum of another that stays. */
const MISNAMED = ["nodejs_active_handles_total", "nodejs_active_requests_total", "nodejs_active_resources_total"];

export class Metrics {
  readonly registry = new Registry();
  readonly passSeconds = new Histogram({
    name: "tributary_operator_pass_duration_seconds",
    help: "How long a pass over one resource took.",
    labelNames: ["kind"],
    buckets: [0.01, 0.05, 0.25, 1, 5, 15, 60],
    registers: [this.registry],
  });
  readonly unchanged = new Counter({
    name: "tributary_operator_passes_unchanged_total",
    help: "Passes that ended early, because all that the last one looked at was as before.",
    labelNames: ["kind"],
    registers: [this.registry],
  });
  readonly apiRequests = new Counter({
    name: "tributary_operator_api_requests_total",
    help: "Requests that the Kubernetes API answered.",
    labelNames: ["method", "code"],
    registers: [this.registry],
  });

  constructor(operator: Observed) {
    collectDefaultMetrics({ register: this.registry });
    for (const name of MISNAMED) this.registry.removeSingleMetric(name);
    // A standby has the same caches and the same keys waiting, and must not double them.
    for (const metric of resourceMetrics(() => (operator.isLeading ? operator.resources() : []))) {
      this.registry.registerMetric(metric);
    }
    const backlogs = () =>
      operator.isLeading ? URGENCIES.map((urgency) => ({ urgency, ...operator.queue.backlog(urgency) })) : [];

    this.#gauge("leader", "Whether this replica holds the lease.", (gauge) => gauge.set(Number(operator.isLeading)));
    this.#gauge("passes_running", "Passes under way.", (gauge) => gauge.set(operator.queue.running));
    this.#gauge("queue_length", "Resources that wait for a pass.", (gauge) => {
      for (const { urgency, keys } of backlogs()) gauge.set({ urgency }, keys);
    });
    this.#gauge("queue_wait_seconds", "How long the first of them has waited.", (gauge) => {
      for (const { urgency, longestWait } of backlogs()) gauge.set({ urgency }, longestWait / 1000);
    });
  }

  #gauge(name: string, help: string, fill: (gauge: Gauge) => void): void {
    const gauge: Gauge = new Gauge({
      name: `tributary_operator_${name}`,
      help,
      labelNames: name.startsWith("queue") ? ["urgency"] : [],
      registers: [this.registry],
      collect: () => fill(gauge),
    });
  }
}
