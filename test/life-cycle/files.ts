// HDFS or a bucket as a source: a folder that files land in, or the partitions that a job writes.
import { brokenJson } from "./draw.ts";

const COLUMNS = ["id", "label", "@timestamp", "state", "region", "quantity", "size", "card", "note"];
const cell = (text) => (/[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

const FORMATS = {
  jsonLines: {
    spec: { jsonLines: {} },
    extension: "json",
    top: "",
    line: (row) => (row.broken ? `${brokenJson(row)}\n` : `${JSON.stringify(row)}\n`),
  },
  csv: {
    spec: { delimited: { header: true } },
    extension: "csv",
    top: `${COLUMNS}\n`,
    line: (row) => `${COLUMNS.slice(0, row.broken ? 3 : undefined).map((column) => cell(row[column]))}\n`,
  },
};

function openFolder({ name, shape, site, history }) {
  const [root, format] = [`/life-cycle/${name}`, FORMATS[shape.format]];
  const { files, connections } = site.stores[shape.store];
  const lines = (rows) => rows.map(format.line).join("");
  const recorded = (rows) => rows.map((row) => history.add(row.id, row));
  return {
    root,
    files,
    lines,
    recorded,
    extension: format.extension,
    put: (path, rows) => files.put(`${root}/${path}`, format.top + lines(rows)),
    remove: (path) => files.remove(`${root}/${path}`),
    common: {
      kind: "HdfsToEsSync",
      connections,
      spec: {
        source: { connection: "lake", path: root, format: format.spec, waitForSuccess: shape.waitForSuccess },
        ...(shape.scheduled && { schedule: { cron: "0 0 1 1 *" } }),
      },
      canBreakSyntax: true,
      close: () => files.remove(root),
    },
  };
}

const rowsOf = ({ records }) => records.map(({ row }) => row);
const holds = (file, key) => file.records.some((record) => record.key === key);
const replacing = (rows, key, row) => rows.flatMap((old) => (old.id === key ? (row ?? []) : old));

export function openLandingFolder(scenario) {
  const { history, random } = scenario;
  const folder = openFolder(scenario);
  const [files, aged] = [[], []];

  /** Files have no order once one is read again, so only a file that shares no key with another is overwritten. */
  const standsAlone = (file) =>
    [...files, ...aged].every((other) => other === file || !file.records.some(({ key }) => holds(other, key)));
  const rewritable = () => files.filter(standsAlone);

  async function land(rows) {
    const path = `orders-${String(files.length + aged.length).padStart(3, "0")}.${folder.extension}`;
    files.push({ path, records: folder.recorded(rows) });
    await folder.put(path, rows);
  }

  async function overwrite(file, rows) {
    history.withdraw(file.records);
    file.records = folder.recorded(rows);
    await folder.put(file.path, rows);
  }

  return {
    ...folder.common,
    rows: () => [...new Map(files.flatMap(rowsOf).map((row) => [row.id, row])).values()],
    deletable: () => rewritable().flatMap(rowsOf),
    async insert(rows) {
      if (files.length < 2 || random.chance(70) || !folder.files.append) return land(rows);
      files.at(-1).records.push(...folder.recorded(rows));
      await folder.files.append(`${folder.root}/${files.at(-1).path}`, folder.lines(rows));
    },
    update(row) {
      const file = rewritable().find((each) => holds(each, row.id));
      return file && random.chance(50) ? overwrite(file, replacing(rowsOf(file), row.id, row)) : land([row]);
    },
    delete({ id }) {
      const file = files.find((each) => holds(each, id));
      return overwrite(file, replacing(rowsOf(file), id));
    },
    async rewrite(revise) {
      const file = random.pick(rewritable());
      return file ? overwrite(file, revise(rowsOf(file))) : false;
    },
    async expire() {
      if (files.length < 2) return false;
      aged.push(files.shift());
      history.expire(aged.at(-1).records);
      await folder.remove(aged.at(-1).path);
    },
  };
}

export function openJobOutput(scenario) {
  const { shape, history, random } = scenario;
  const folder = openFolder(scenario);
  const partitions = [];
  let [jobs, batches] = [0, 0];

  const putPart = (partition, rows, part = 0) =>
    folder.put(`${partition.path}/part-0000${part}-job${++jobs}.${folder.extension}`, rows);
  const succeed = (partition) => folder.files.put(`${folder.root}/${partition.path}/_SUCCESS`, "");
  const partitionOf = (key) => partitions.find((partition) => holds(partition, key));

  /** As INSERT OVERWRITE does. `midway` is called when only some of the new files are there. */
  async function overwrite(partition, rows, { parts = 1 + random.below(2), midway } = {}) {
    await folder.remove(partition.path);
    const cut = parts === 1 ? rows.length : Math.ceil(rows.length / 2);
    await putPart(partition, rows.slice(0, cut));
    await midway?.();
    if (cut < rows.length) await putPart(partition, rows.slice(cut), 1);
    await succeed(partition);
    history.withdraw(partition.records);
    partition.records = folder.recorded(rows);
  }

  const rows = () => partitions.flatMap(rowsOf);
  return {
    ...folder.common,
    rows,
    deletable: rows,
    async insert(added) {
      const isNew = partitions.length < 2 || random.chance(30);
      if (isNew) partitions.push({ path: `batch=${++batches}`, records: [] });
      const partition = isNew ? partitions.at(-1) : random.pick(partitions);
      partition.records.push(...folder.recorded(added));
      await putPart(partition, added);
      if (isNew) await succeed(partition);
    },
    async update(row) {
      const [from, to] = [partitionOf(row.id), random.pick(partitions)];
      if (from === to || random.chance(50)) return overwrite(from, replacing(rowsOf(from), row.id, row));
      await overwrite(from, replacing(rowsOf(from), row.id));
      await overwrite(to, [...rowsOf(to), row]);
    },
    delete: ({ id }) => overwrite(partitionOf(id), replacing(rowsOf(partitionOf(id)), id)),
    rewrite(revise) {
      const partition = random.pick(partitions);
      const isSeenMidway = shape.waitForSuccess && history.isCaughtUp();
      const midway = () => scenario.sync({ mayWait: true });
      return overwrite(partition, revise(rowsOf(partition)), isSeenMidway ? { parts: 2, midway } : {});
    },
    compact() {
      const partition = random.pick(partitions);
      return overwrite(partition, rowsOf(partition), { parts: 1 });
    },
    async expire() {
      if (partitions.length < 2) return false;
      const { path, records } = partitions.shift();
      history.expire(records);
      await folder.remove(path);
    },
  };
}
