// Works out from the sources themselves what each index, counter and export must hold. It imports nothing from src/.
import { readStack } from "../stack/stack.ts";
import { exportedFolder } from "../support/export.ts";
import { ready } from "../support/manifests.ts";
import { SYNCS } from "./world.ts";

/** Every number stays the text that it was written as. */
const parse = (text) => JSON.parse(text, (_, value, { source }) => (typeof value === "number" ? `#${source}` : value));
const linesIn = (texts) => texts.join("").split("\n").slice(0, -1);
const spelling = (document) => JSON.stringify(Object.entries(document).sort());

/** Applies `[id, text]` records in order, where no text deletes. */
function modelOf(records) {
  const documents = new Map();
  const counts = { read: records.length, filtered: 0, deadLettered: 0 };
  for (const [id, text] of records) {
    const document = text?.endsWith("}") ? parse(text) : undefined;
    if (text === null) documents.delete(id);
    else if (document?.skip) {
      // A key whose latest state fails the filter no longer belongs in the index.
      documents.delete(id);
      counts.filtered++;
    } else if (!document?.n.startsWith("#")) counts.deadLettered++;
    else documents.set(id, spelling(document));
  }
  return { documents, counts };
}

export async function readSources({ hdfs, buckets, folder, topic, sql }) {
  async function modelOfFiles(store) {
    const names = (await store.list(`${folder}/in`)).filter((name) => !name.startsWith("_"));
    const texts = await Array.fromAsync(names, async (name) => String(await store.get(`${folder}/in/${name}`)));
    return modelOf(linesIn(texts).map((line) => [/"id":"([^"]+)"/.exec(line)[1], line]));
  }
  // A row is read as often as it is found changed, so only the balance of its counters is known.
  async function modelOfRows(select) {
    const rows = await sql(`SELECT id::text, to_json(q)::text AS json FROM (${select}) AS q`);
    return { documents: modelOf(rows.map(({ id, json }) => [id, json])).documents, counts: { deadLettered: 0 } };
  }
  return {
    files: await modelOfFiles(hdfs),
    objects: await modelOfFiles(buckets.inbox),
    events: modelOf(await topic.messagesIn()),
    rows: await modelOfRows("SELECT id, n, big, text, skip FROM items"),
    log: await modelOfRows("SELECT id, n, big, text, skip, (SELECT label FROM shelves WHERE id = shelf_id) FROM items"),
  };
}

async function readIndex(search, index) {
  await search.call("POST", `/${index}/_refresh`);
  const documents = [];
  let page = parse(await search.text("POST", `/${index}/_search?scroll=1m`, { size: 5000, sort: "_doc" }));
  while (page.hits.hits.length > 0) {
    documents.push(...page.hits.hits.map(({ _id, _source }) => [_id, spelling(_source)]));
    page = parse(await search.text("POST", "/_search/scroll", { scroll: "1m", scroll_id: page._scroll_id }));
  }
  await search.call("DELETE", "/_search/scroll", { scroll_id: page._scroll_id });
  return documents;
}

function* differences(place, expected, entries) {
  const found = new Map(entries);
  if (found.size < entries.length) yield `${place}: ${entries.length - found.size} documents are doubled`;
  for (const [id, document] of expected) {
    if (!found.has(id)) yield `${place}: ${id} is lost`;
    else if (found.get(id) !== document) yield `${place}: ${id} is ${found.get(id)}, not ${document}`;
  }
  for (const id of found.keys()) if (!expected.has(id)) yield `${place}: ${id} should not be there`;
}

/** Reads as one who follows `_SUCCESS` does: every visible file of a listing that has the marker. */
async function markedLines(bucket, folder) {
  const names = await bucket.list(folder);
  const parts = names.includes("_SUCCESS") ? names.filter((name) => !name.startsWith("_")) : [];
  return linesIn(await Array.fromAsync(parts, async (name) => String(await bucket.get(`${folder}/${name}`))));
}

/** All that is not as it must be. Nothing, once the syncs have caught up. */
export async function problemsIn(world, models) {
  const problems = [];
  for (const [sync, kind] of Object.entries(SYNCS)) {
    const { status, message } = ready(await world.get(kind, sync));
    if (status !== "True") problems.push(`${sync} is not ready: ${message}`);
  }
  for (const [sync, { documents, counts }] of Object.entries(models)) {
    problems.push(...differences(sync, documents, await readIndex(world.search, `${world.name}-${sync}`)));
    const { status } = await world.get(SYNCS[sync], sync);
    const { read, written, superseded, filtered, deadLettered } = status.counters ?? {};
    if (read !== written + superseded + filtered + deadLettered) problems.push(`${sync}: its counters do not balance`);
    for (const [counter, count] of Object.entries(counts)) {
      if (status.counters?.[counter] !== count) {
        problems.push(`${sync}: ${counter} is ${status.counters?.[counter]}, not ${count}`);
      }
    }
    const deadLetters = (
      await world.search.deadLetters(`${world.name}/${SYNCS[sync]}/${sync}`, { namespace: world.name })
    ).length;
    if (deadLetters !== counts.deadLettered) {
      problems.push(`${sync}: ${deadLetters} dead letters are stored, not ${counts.deadLettered}`);
    }
    if (status.load?.cause !== "FirstLoad") problems.push(`${sync}: it started over, for ${status.load?.cause}`);

    const index = ready(await world.get("EsIndex", sync));
    if (index.reason !== "InSync") problems.push(`EsIndex ${sync}: ${index.message}`);
  }

  // They are replaced on a schedule, and so may be in the middle of a switch.
  const out = `${world.folder}/out`;
  const readers = {
    export: exportedFolder(readStack().hdfs, out).lines,
    archive: () => markedLines(world.buckets.outbox, out),
  };
  for (const [sync, read] of Object.entries(readers)) {
    const exported = (await read().catch(() => [])).map(parse).map((document) => [document.id, spelling(document)]);
    problems.push(...differences(sync, models.files.documents, exported));
  }
  return problems;
}
