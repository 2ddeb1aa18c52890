// What a seed decides before its scenario starts, and the rows that it writes later.
import { seededRandom } from "../support/random.ts";
import { hasOwnKeys } from "./model.ts";

export const SOURCES = ["landing", "job-output", "postgres", "mysql", "kafka", "keyed-kafka", "debezium"];
export const STORES = ["hdfs", "s3", "azureBlob"];
/** Two in five jobs write to a table, and not to plain files. */
const TABLES = { 3: "iceberg", 4: "delta" };
export const DAYS = ["2026-01-01", "2026-01-02"];

export function randomOf(seed) {
  const { below, pick } = seededRandom("life-cycle", seed);
  return {
    below,
    pick,
    chance: (percent) => below(100) < percent,
    weighted: (weights) => pick(Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name))),
    shuffled: (items) =>
      items
        .map((item) => [below(1000), item])
        .sort(([first], [second]) => first - second)
        .map(([, item]) => item),
  };
}

/** Combinations that are likely to be refused are drawn too, but seldom. */
function targetWeights(source) {
  if (source === "landing" || source === "job-output") {
    return { index: 4, EsIndex: 4, dated: 3, indexExpression: 2, dataStream: 1, Replace: 4 };
  }
  if (source === "kafka") return { index: 2, EsIndex: 2, dated: 3, indexExpression: 2, dataStream: 2 };
  return { index: 12, EsIndex: 12, dated: 1, indexExpression: 2, dataStream: 1 };
}

export const TARGETS = Object.keys(targetWeights("landing"));

export function drawShape(seed, { chance, pick, weighted, shuffled }) {
  // Consecutive seeds take the sources in turn, so that a short run has them all.
  const source = SOURCES[seed % SOURCES.length];
  const isFiles = source === "landing" || source === "job-output";
  const round = Math.floor(seed / SOURCES.length);
  const table = source === "job-output" && TABLES[round % 5];
  const target = weighted(targetWeights(source));
  const isDataStream = target === "dataStream";
  const Create = source === "debezium" ? 1 : 3;
  const action = weighted(isDataStream ? { Create: 9, Index: 1 } : { Index: 16, Create, Upsert: 7 });
  const deleteWhen = chance(action === "Create" ? 3 : 35);
  const needsIds = deleteWhen || action === "Upsert";
  return {
    source,
    ...(isFiles && { format: pick(["jsonLines", "csv"]), scheduled: chance(50) }),
    ...(isFiles && (table ? { table } : { store: STORES[round % STORES.length] })),
    ...(source === "job-output" && { waitForSuccess: chance(50) }),
    server: isDataStream ? "opensearch" : pick(["elasticsearch", "opensearch"]),
    target,
    action,
    idExpression: chance(hasOwnKeys({ source }) ? 25 : needsIds ? 95 : 25),
    deleteWhen,
    transforms: shuffled(["filter", "remove", "rename", "set", "convert"].filter(() => chance(40))),
    output: action === "Index" && chance(25) && !isDataStream,
    isLean: seed % 3 > 0,
  };
}

export const brokenJson = ({ label, card }) => `{"label": "${label}", "card": "${card}", oops`;

/** Every version of a row has a label of its own, by which its document and its dead letter are known. */
export function rowMaker(shape, { below, pick, weighted, chance }) {
  let [keys, labels] = [0, 0];
  const hasObjects = shape.format !== "csv" && shape.source !== "debezium" && !shape.table;

  function version(id, time, state) {
    const label = `v${++labels}v`;
    return {
      id,
      label,
      "@timestamp": time,
      state,
      region: pick(["eu", "eu", "us"]),
      quantity: String(below(50)),
      size: String(below(50)),
      card: `card-${labels}`,
      note: pick(["plain", 'with "quotes", and a comma', "São João"]),
      ...(hasObjects && { tags: { [pick(["red", "green", "blue"])]: labels } }),
    };
  }
  const timeOn = (day = pick(DAYS)) => `${day}T1${below(10)}:00:00Z`;

  return {
    fresh: (day) => version(`k${++keys}`, timeOn(day), day ? "open" : weighted({ open: 8, hidden: 1, closed: 1 })),
    /** Only a source with keys of its own can say that a row has moved to another day. */
    edited: (row, mayMove, state = weighted({ open: 3, hidden: 1, closed: 1 })) =>
      version(row.id, mayMove && chance(30) ? timeOn() : row["@timestamp"], state),
  };
}
