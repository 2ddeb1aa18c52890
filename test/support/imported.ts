// Imports a configuration in this process, and runs records through the syncs that come of it.
import { validated } from "../../src/api/validate.ts";
import { importKafkaConnect } from "../../src/cli/importers/connect/connectors.ts";
import { Conversion } from "../../src/cli/importers/conversion.ts";
import { importLogstash } from "../../src/cli/importers/logstash/pipeline.ts";
import { preview as kafkaPreview } from "../../src/connectors/kafka/preview.ts";
import { compileChanges } from "../../src/engine/addressing.ts";
import { outcomesOf } from "../../src/engine/changes.ts";
import { orThrow } from "../../src/engine/stage.ts";
import { descriptorOf, DESCRIPTORS } from "../../src/kinds/registry.ts";

const checks = new Map(await Array.fromAsync(DESCRIPTORS, async (kind) => [kind.crd.kind, await kind.loadCheck()]));

export const READ_AT = "2021-04-02T10:00:00Z";

async function changesOf({ transforms, target }, read) {
  const portions = await Array.fromAsync(outcomesOf(compileChanges(transforms, target), read));
  return portions
    .flat()
    .map(({ change }) => orThrow(change))
    .filter(Boolean)
    .map(({ index, id, source }) => ({ index, id, doc: source && JSON.parse(source) }));
}

export function imported(importer, text, given) {
  const conversion = new Conversion("job", given);
  importer(text, conversion);
  const resources = JSON.parse(JSON.stringify(conversion.manifests.map(({ resource }) => resource)));
  const said = (wanted) =>
    conversion.remarks.filter(({ level }) => level === wanted).map((each) => `${each.subject} ${each.text}`);
  const left = said("attention");
  const valid = (resource) => validated(descriptorOf(resource).crd, resource);
  if (left.length === 0) for (const resource of resources) checks.get(resource.kind)(valid(resource));
  const syncs = resources.filter(({ kind }) => kind !== "Connection");

  function writeAll(doc, meta = {}, sync = syncs.at(-1)) {
    const known = { timestamp: READ_AT, modified: READ_AT, ...meta };
    return changesOf(valid(sync).spec, {
      count: 1,
      id: () => "id",
      document: () => structuredClone(doc),
      meta: () => known,
    });
  }

  return {
    syncs,
    spec: syncs.at(-1).spec,
    connections: Object.fromEntries(
      resources.filter((each) => !syncs.includes(each)).map((each) => [each.metadata.name, each.spec]),
    ),
    left,
    blanks: said("blank"),
    writeAll,
    write: async (...given) => (await writeAll(...given))[0],
    /** Takes messages as `kcat -J` prints them. */
    async consume(...messages) {
      const { spec } = valid(syncs.at(-1));
      const bytes = Buffer.from(
        messages.map((message) => JSON.stringify({ partition: 0, offset: 0, ...message })).join("\n"),
      );
      const batches = await Array.fromAsync(kafkaPreview.sample(spec.source.kafka, bytes, spec.target));
      return (await Array.fromAsync(batches, (records) => changesOf(spec, records))).flat();
    },
  };
}

export const KAFKA = "kafka { codec => json }";

export function logstash({
  input = KAFKA,
  filter = "",
  output = 'index => "x" document_id => "%{id}"',
  outputs,
  ...given
}) {
  const text = `input { ${input} } filter { ${filter} } output { ${outputs ?? `elasticsearch { ${output} }`} }`;
  return imported(importLogstash, text, given);
}

export const SINK = {
  "connector.class": "io.confluent.connect.elasticsearch.ElasticsearchSinkConnector",
  "bootstrap.servers": "kafka:9092",
  "connection.url": "http://es:9200",
  topics: "a",
  "key.converter": "org.apache.kafka.connect.storage.StringConverter",
  "value.converter": "org.apache.kafka.connect.json.JsonConverter",
  "value.converter.schemas.enable": "false",
};

export const connect = (settings, ...otherFiles) =>
  imported(importKafkaConnect, [JSON.stringify({ ...SINK, ...settings }), ...otherFiles]);

/** The settings of a chain of transforms, each given as its class and its own settings. */
export function chainOf(...transforms) {
  const settings = transforms.flatMap(([type, own = {}], n) => {
    const whole = type.includes(".") ? type : `org.apache.kafka.connect.transforms.${type}`;
    return Object.entries({ type: whole, ...own }).map(([name, value]) => [`transforms.t${n}.${name}`, value]);
  });
  return { transforms: transforms.map((_, n) => `t${n}`).join(), ...Object.fromEntries(settings) };
}
