// A scenario's indices: how they are declared, what they hold, and what an administrator does to them.
import { resource } from "../support/manifests.ts";
import { isByDay } from "./model.ts";

const KEYWORDS = ["id", "label", "state", "region", "quantity", "card", "note", "remark", "place"];

/** The server forgets a delete after a minute, which these scenarios do not last. */
export const SETTINGS = { number_of_shards: 1, number_of_replicas: 0, gc_deletes: "500ms" };
export const PROPERTIES = {
  ...Object.fromEntries(KEYWORDS.map((field) => [field, { type: "keyword" }])),
  "@timestamp": { type: "date" },
  size: { type: "integer" },
  tags: { type: "object", enabled: false },
};

const MAPPING_EDITS = {
  newField: { extra: { type: "keyword" } },
  multiField: { state: { type: "keyword", fields: { again: { type: "keyword" } } } },
  newType: { region: { type: "text" } },
  lenient: { size: { type: "integer", ignore_malformed: true } },
};

export function openTarget({ name: scenarioName, shape, site, wave }) {
  const { call } = site.search[shape.server];
  const isDeclared = shape.target !== "index" && shape.target !== "indexExpression";
  const isAliased = shape.target === "EsIndex" || shape.target === "Replace";
  const isDataStream = shape.target === "dataStream";
  // Indices that no EsIndex declares get their mappings from the run's template.
  const name = isDeclared ? scenarioName : `plain-${scenarioName}`;
  const outputName = `plain-output-${scenarioName}`;
  const searched = isByDay(shape) ? `${name}-*` : name;
  const properties = { ...PROPERTIES };
  // By default, no load as small as these is lean.
  const lean = isAliased && shape.isLean && { leanLoads: { when: "Always" } };
  let inSnapshot;

  const indices = async () => Object.keys((await call("GET", `/${name}*/_alias`)) ?? {}).sort();

  async function hitsOf(index, query) {
    await call("POST", `/${index}/_refresh`);
    const reply = await call("POST", `/${index}/_search`, { size: 1000, query });
    return (reply?.hits.hits ?? []).map(({ _index, _id, _source }) => ({
      day: /\d{4}\.\d\d\.\d\d$/.exec(_index)?.[0] ?? "",
      id: _id,
      doc: _source,
    }));
  }

  async function deleteAll(...others) {
    if (isDataStream) await call("DELETE", `/_data_stream/${name}`);
    const names = [...(await indices()), ...others];
    if (names.length > 0) await call("DELETE", `/${names}?ignore_unavailable=true`);
  }

  function place() {
    if (isDeclared) return { indexRef: name, ...(shape.target === "Replace" && { mode: "Replace" }) };
    if (shape.target === "index") return { connection: "search", index: name };
    const indexExpression = `"${name}-" + timestamp(doc["@timestamp"]).format("yyyy.MM.dd")`;
    return { connection: "search", indexExpression, allowedIndices: [searched] };
  }

  return {
    place: place(),
    outputPlace: { connection: "search", index: outputName },
    manifests() {
      const series = { dated: { dated: {} }, dataStream: { dataStream: {} } }[shape.target];
      const spec = { connection: "search", settings: SETTINGS, mappings: { properties }, ...series, ...lean };
      return isDeclared ? [resource("EsIndex", name, spec)] : [];
    },
    hits: () => hitsOf(searched),
    outputHits: () => hitsOf(outputName),
    /** The documents that a search of a declared multi-field misses. */
    async unsearchable() {
      if (!isAliased || !properties.state.fields) return [];
      return hitsOf(searched, { bool: { must_not: { exists: { field: "state.again" } } } });
    },

    /** The existing indices of a time series may keep their old mappings. */
    takesMappingEdits: isAliased || !isDeclared,
    mappingEdits: isDeclared ? ["newField", "multiField", "newType"] : ["newField"],
    async editMapping(edit) {
      if (isDeclared) Object.assign(properties, MAPPING_EDITS[edit]);
      const mendsOutput = shape.output && edit === "lenient";
      // An output that has had no record yet would get the template's strict mapping from the replay.
      if (mendsOutput && !(await call("GET", `/${outputName}`))) await call("PUT", `/${outputName}`);
      for (const index of [...(isDeclared ? [] : [searched]), ...(mendsOutput ? [outputName] : [])]) {
        await call("PUT", `/${index}/_mapping`, { properties: MAPPING_EDITS[edit] });
      }
    },
    deleteDay: (day) => call("DELETE", `/${name}-${day}`),
    rollOver: () => call("POST", `/${name}/_rollover`),

    async snapshot() {
      inSnapshot = await indices();
      // The backing indices of a data stream are hidden from that listing.
      if (inSnapshot.length === 0 && !isDataStream) return false;
      const path = `/_snapshot/${await wave.repository(shape.server)}/${name}?wait_for_completion=true`;
      const { snapshot } = await call("PUT", path, { indices: `${name}*`, include_global_state: false });
      if (snapshot.state !== "SUCCESS") throw new Error(`The snapshot is ${snapshot.state}.`);
    },
    /** Over an alias that has since moved, or a data stream, the server cannot restore in place. */
    canRestoreInPlace: async () => !isDataStream && (!isAliased || `${await indices()}` === `${inSnapshot}`),
    async restore({ inPlace }) {
      if (inPlace) await call("POST", `/${inSnapshot}/_close?ignore_unavailable=true`);
      else await deleteAll();
      const path = `/_snapshot/${await wave.repository(shape.server)}/${name}/_restore?wait_for_completion=true`;
      const { snapshot } = await call("POST", path);
      if (snapshot.shards.failed > 0) throw new Error("A shard was not restored.");
    },

    async close() {
      await deleteAll(...(shape.output ? [outputName] : []));
      if (isDeclared && !isAliased) await call("DELETE", `/_index_template/${name}`);
    },
  };
}
