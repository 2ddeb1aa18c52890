// What the resources' statuses say, under the same names for every kind. A value that status lacks has no series.
import { Counter, Gauge, type Metric } from "prom-client";
import { degradedCondition, readyCondition, stateOf } from "../../api/conditions.ts";
import { type Lag, statusLags } from "../../api/lag.ts";
import type { Resource } from "../../api/resource.ts";
import type { EsIndexStatus } from "../../kinds/es-index/schema.ts";
import type { EsToHdfsSyncStatus } from "../../kinds/export/schema.ts";
import type { HdfsToEsSyncStatus } from "../../kinds/file-sync/schema.ts";
import type { JdbcSyncStatus } from "../../kinds/jdbc-sync/schema.ts";
import type { StreamIngestStatus } from "../../kinds/stream-ingest/schema.ts";

type AnyStatus = EsIndexStatus &
  EsToHdfsSyncStatus &
  HdfsToEsSyncStatus &
  JdbcSyncStatus &
  Omit<StreamIngestStatus, "cursors">;
type Status = Partial<Omit<AnyStatus, "progress"> & { progress: Partial<AnyStatus["progress"]> }>;
type Sample = [value: number | undefined, labels?: Record<string, string>];

interface Definition {
  help: string;
  labels?: string[];
  samples(status: Status, resource: Resource<unknown, unknown>): Sample[];
}

function readiness(resource: Resource<unknown, unknown>): Sample {
  const { status, reason = "" } = readyCondition(resource) ?? {};
  return [Number(status === "True"), { state: stateOf(resource) ?? "unseen", reason }];
}

const seconds = (time?: string): number | undefined => (time === undefined ? undefined : Date.parse(time) / 1000);
const ratio = (percent?: number): number | undefined => (percent === undefined ? undefined : percent / 100);
const outputsOf = ({ counters }: Status) => Object.entries(counters?.outputs ?? {});

const lagIn = (status: Status, ...units: Lag["unit"][]): Sample[] => [
  [statusLags(status).find(({ unit }) => units.includes(unit))?.value],
];

const DEFINITIONS: Record<string, Definition> = {
  resource_ready: {
    help: "Whether the Ready condition holds, with its reason.",
    labels: ["state", "reason"],
    samples: (_, resource) => [readiness(resource)],
  },
  resource_degraded: {
    help: "1 while the Degraded condition holds, with its reason.",
    labels: ["reason"],
    samples(_, resource) {
      const degraded = degradedCondition(resource);
      return degraded ? [[1, { reason: degraded.reason }]] : [];
    },
  },
  records_read_total: {
    help: "Records read in the current load.",
    samples: ({ counters }) => [[counters?.read]],
  },
  records_total: {
    help: "What became of the records read.",
    labels: ["outcome"],
    samples: ({ counters }) => [
      [counters?.written, { outcome: "written" }],
      [counters?.superseded, { outcome: "superseded" }],
      [counters?.filtered, { outcome: "filtered" }],
      [counters?.deadLettered, { outcome: "dead_lettered" }],
    ],
  },
  output_matched_total: {
    help: "Records meant for an output.",
    labels: ["output"],
    samples: (status) => outputsOf(status).map(([output, { matched }]) => [matched, { output }]),
  },
  output_records_total: {
    help: "What became of the records meant for an output.",
    labels: ["output", "outcome"],
    samples: (status) =>
      outputsOf(status).flatMap(([output, { sent, deadLettered, dropped }]): Sample[] => [
        [sent, { output, outcome: "sent" }],
        [deadLettered, { output, outcome: "dead_lettered" }],
        [dropped, { output, outcome: "dropped" }],
      ]),
  },
  embedding_texts_total: {
    help: "Texts and passages that were embedded, or whose stored vector was reused.",
    labels: ["outcome"],
    samples: ({ counters }) => [
      [counters?.embeddings?.embedded, { outcome: "embedded" }],
      [counters?.embeddings?.reused, { outcome: "reused" }],
    ],
  },
  outdated_vectors: {
    help: "Documents whose vector is from another model than the spec names.",
    samples: ({ outdatedVectors }) => [[outdatedVectors]],
  },
  dead_letters: {
    help: "Dead letters that are stored now.",
    samples: ({ deadLetters }) => [[deadLetters?.count]],
  },
  lag_records: {
    help: "Records that the source holds and the sync has not read.",
    samples: (status) => lagIn(status, "records", "rows"),
  },
  lag_seconds: {
    help: "The age of the last complete poll; 0 while polls keep up.",
    samples: (status) => lagIn(status, "seconds"),
  },
  progress_ratio: {
    help: "How far the latest run, load or migration is.",
    samples: ({ progress, migration }) => [[ratio((progress ?? migration)?.percent)]],
  },
  last_success_timestamp_seconds: {
    help: "When a load or a sweep last succeeded, or the moment that the published export shows.",
    samples: ({ lastSuccessTime, published, lastSweep }) => [
      [seconds(lastSuccessTime ?? published?.snapshotTime ?? lastSweep?.finishTime)],
    ],
  },
  next_run_timestamp_seconds: {
    help: "When the next run is due.",
    samples: ({ nextRunTime }) => [[seconds(nextRunTime)]],
  },
  migration_phase: {
    help: "1 for the phase that an index's migration is in.",
    labels: ["phase"],
    samples: ({ migration }) => (migration ? [[1, { phase: migration.phase }]] : []),
  },
  index_documents: {
    help: "Searchable documents of an EsIndex.",
    samples: ({ documents }) => [[documents]],
  },
  index_size_bytes: {
    help: "The size of an EsIndex's primary shards.",
    samples: ({ sizeBytes }) => [[sizeBytes]],
  },
};

/** Each scrape starts from nothing, so the series of a deleted resource, or of an earlier reason, are gone. */
export function resourceMetrics(resources: () => Resource<unknown, unknown>[]): Metric[] {
  return Object.entries(DEFINITIONS).map(([name, definition]) => {
    const settings = {
      name: `tributary_${name}`,
      help: definition.help,
      labelNames: ["kind", "namespace", "name", ...(definition.labels ?? [])],
      registers: [],
      collect(): void {
        metric.reset();
        for (const resource of resources()) {
          const { kind, metadata, status = {} } = resource;
          for (const [value, labels] of definition.samples(status, resource)) {
            if (value !== undefined) {
              metric.inc({ kind, namespace: metadata.namespace, name: metadata.name, ...labels }, value);
            }
          }
        }
      },
    };
    const metric: Counter | Gauge = name.endsWith("_total") ? new Counter(settings) : new Gauge(settings);
    return metric;
  });
}
