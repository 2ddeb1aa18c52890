// The parsers that we wrote. Each may give a result or refuse its input; anything else is a finding.
import { encode } from "@msgpack/msgpack";
import { crc32c } from "@platformatic/kafka";
import kafkaRecord from "kafkajs/src/protocol/recordBatch/record/v0/index.js";
import recordBatches from "kafkajs/src/protocol/recordBatch/v0/index.js";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { format as formatSchema } from "../../src/api/format.ts";
import { importKafkaConnect } from "../../src/cli/importers/connect/connectors.ts";
import { Conversion } from "../../src/cli/importers/conversion.ts";
import { importEsHadoop } from "../../src/cli/importers/es-hadoop.ts";
import { importLogstash } from "../../src/cli/importers/logstash/pipeline.ts";
import { readableForm, readChunk, timeOf } from "../../src/connectors/fluentd/chunk.ts";
import { callMessage, readReply, thrift } from "../../src/connectors/hive/thrift.ts";
import { splitRows } from "../../src/connectors/jdbc/postgres/data-rows.ts";
import { parseJdbcUrl } from "../../src/connectors/jdbc/url.ts";
import { committedBatches } from "../../src/connectors/kafka/record-batches.ts";
import { readKeytab } from "../../src/connectors/kerberos/keytab.ts";
import { vectorsIn } from "../../src/connectors/web/embeddings-reply.ts";
import { Fault } from "../../src/core/fault.ts";
import { splitHits } from "../../src/elasticsearch/hit-page.ts";
import { parseHiveType } from "../../src/formats/hive/types.ts";
import { valueSplitter } from "../../src/formats/message-pack.ts";
import { openRecordFile } from "../../src/formats/record-file.ts";
import { compileGrok } from "../../src/transforms/grok.ts";
import { avroFile, fixture, parquetFile, typesRow } from "../support/container-files.ts";
import { jsonLines, numbered } from "../support/manifests.ts";
import { decoded, storedFile } from "../support/memory-files.ts";
import { TABLE_TARGETS } from "./table-targets.ts";

const CUTS = { splitSize: Infinity, maxBytes: 2 ** 21, maxRecords: 1000, heldBytes: 1000 };
/** A few bytes can rightly declare a billion empty rows, which are streamed. */
const ENOUGH_PIECES = 20;
const ROWS = numbered(40);

/** For a parser whose errors are shown to the user as they are. */
const isWorded = (error) => error instanceof Fault || error.constructor === Error;
/** For a parser whose caller words every error, so that only the caps can fail. */
const isAnything = () => true;

function fileOf(format, ...samples) {
  async function parse(bytes) {
    const file = await openRecordFile(storedFile(bytes), { format: formatSchema.parse(format) });
    let pieces = 0;
    for await (const piece of file.pieces({ offset: 0 }, { from: 0, to: Infinity }, CUTS)) {
      decoded(piece.records(String));
      if (++pieces === ENOUGH_PIECES) return;
    }
  }
  return { samples, parse, isRefusal: (error) => error instanceof Fault };
}

const textOf = (parse, ...samples) => ({ samples, parse: (bytes) => parse(bytes.toString()), isRefusal: isWorded });
const importOf = (convert, ...samples) => textOf((text) => convert(text, new Conversion("job")), ...samples);

const HIVE_TYPE = "map<string,struct<a:decimal(10,2),`b`:array<timestamp>>>";
const ENTRIES = ROWS.slice(0, 5).map((row) => [1_700_000_000, { ...row, list: [1.5, null, { big: 2 ** 53 }] }]);
const PACKED = Buffer.concat(ENTRIES.map((entry) => encode(entry)));
const KEYTAB = Buffer.from(`0502000000290001000142000161000000010000000001001100${"10".repeat(17)}00000001`, "hex");
const records = ROWS.slice(0, 5).map(({ n, text }) =>
  kafkaRecord({ offsetDelta: n, key: "k", value: text, headers: { h: "v" } }),
);
const kafkaBatch = async (compression) =>
  (await recordBatches.RecordBatch({ compression, lastOffsetDelta: 4, records })).buffer;

export const TARGETS = {
  "json-lines": fileOf({}, [0, 1, 2, 3].map((n) => typesRow(n)).join("\r\n")),
  "json-array": fileOf({}, JSON.stringify(ROWS.slice(0, 9), null, 2), `[${typesRow(1)},${typesRow(2)}]`),
  delimited: fileOf({ delimited: { header: true } }, '\nid;"the name";price\r\n1;"a ""b""\nc";1,5\r\n2;;3\r\n'),
  "hive-text": fileOf(
    {
      hiveText: {
        columns: [
          { name: "n", type: "bigint" },
          { name: "m", type: HIVE_TYPE },
        ],
      },
    },
    "1\x01k\x031.25\x042024-01-01 00:00:00\x05\\N\x02j\x03\\N\n\\N\x01\n",
  ),
  compression: fileOf(
    {},
    ...["bz2", "lz4", "snappy"].map((codec) => fixture(`lines.json.${codec}`)),
    ...[gzipSync, zstdCompressSync].map((compress) => compress(jsonLines(ROWS))),
  ),
  parquet: fileOf(
    {},
    fixture("types.parquet"),
    fixture("legacy.parquet"),
    parquetFile(ROWS, 20, { codec: "UNCOMPRESSED" }),
  ),
  orc: fileOf({}, fixture("types.orc")),
  avro: fileOf({}, ...["null", "deflate", "snappy", "zstandard"].map((codec) => avroFile(ROWS, 20, codec))),
  ...TABLE_TARGETS,

  fluentd: {
    samples: [
      ["t", ENTRIES, { chunk: "c" }],
      ["t", ...ENTRIES[0]],
      ["t", PACKED],
      ["t", gzipSync(PACKED), { compressed: "gzip" }],
    ].map((message) => encode(message)),
    async parse(bytes) {
      for (const message of valueSplitter(() => 2 ** 20)(bytes)) {
        for (const entry of (await readChunk(message, 2 ** 20)).entries) {
          [readableForm, timeOf].forEach((read) => read(entry));
        }
      }
    },
    isRefusal: isAnything,
  },
  kafka: {
    samples: [await kafkaBatch(0), await kafkaBatch(1)],
    repair(bytes) {
      if (bytes.length < 61) return bytes;
      bytes.writeInt32BE(bytes.length - 12, 8);
      bytes.writeUInt32BE(crc32c(bytes.subarray(21)), 17);
      return bytes;
    },
    parse: (batches) => [...committedBatches({ batches, aborted: [] }, 0, "t/0")],
    isRefusal: (error) => error instanceof Fault,
  },
  thrift: {
    samples: [
      callMessage("m", {
        0: thrift.structs([thrift.struct({ 1: thrift.strings(["a"]), 2: thrift.properties({ k: "v" }) })]),
      }),
    ],
    parse: readReply,
    isRefusal: isWorded,
  },
  "postgres-rows": {
    // A row of "1", null and "é", twice, and then the end of the query.
    samples: [Buffer.from(`${"440000001500030000000131ffffffff00000002c3a9".repeat(2)}5a0000000549`, "hex")],
    parse: (bytes) => [bytes.subarray(0, 9), bytes.subarray(9)].forEach(splitRows(String, String)),
    isRefusal: () => false,
  },
  keytab: { samples: [KEYTAB], parse: readKeytab, isRefusal: isAnything },
  "search-reply": {
    samples: [
      Buffer.from(`{"pit_id":"p","hits":{"hits":[{"_id":"1","_source":${typesRow(3)},"sort":[1]},{"_id":"2"}]}}`),
    ],
    parse: (bytes) => splitHits(bytes).hits.map(({ source }) => source),
    isRefusal: isAnything,
  },

  "embeddings-reply": {
    samples: [Buffer.from('{"data":[{"index":1,"embedding":[0.5,NaN]},{"index":0,"embedding":"AACAPwAAgD8="}]}')],
    parse: (bytes) => vectorsIn(bytes, 2),
    isRefusal: () => false,
  },

  "hive-type": textOf(parseHiveType, HIVE_TYPE),
  "jdbc-url": textOf(
    (url) => parseJdbcUrl({ url }),
    "jdbc:postgresql://a:1,[::1]/my%20db?user=u&sslmode=require",
    "jdbc:mysql://db/x?serverTimezone=GMT%2B8",
  ),
  grok: textOf(
    (pattern) => compileGrok({ patterns: [pattern] }, "grok")("1.2.3.4 [a] 5", () => undefined),
    "%{IP:[a][b]} \\[%{DATA:c}\\] (?<d>%{INT:e:int})",
  ),
  logstash: importOf(
    importLogstash,
    `input { jdbc { jdbc_connection_string => "jdbc:postgresql://db/x" statement => "SELECT * FROM t WHERE at > :sql_last_value" tracking_column => at schedule => "* * * * *" } } # rows
     filter { if [a] == "b" { drop {} } mutate { rename => { "a" => "[b][c]" } add_field => { "d" => "%{a}" } convert => ["n", "integer"] } date { match => ["t", "ISO8601"] } }
     output { elasticsearch { hosts => ["https://u:p@es:9200"] index => "a-%{+YYYY.MM}" document_id => "%{id}" } }`,
    'input { kafka { bootstrap_servers => "k:9092" topics => ["t"] codec => json } } filter { grok { match => { "message" => "%{IP:ip}" } } } output { elasticsearch {} }',
  ),
  "kafka-connect": {
    ...importOf(
      importKafkaConnect,
      '{"name":"s","config":{"connector.class":"io.confluent.connect.elasticsearch.ElasticsearchSinkConnector","topics":"a,b","connection.url":"http://es:9200","key.ignore":"false"}}',
      "connector.class=io.confluent.connect.elasticsearch.ElasticsearchSinkConnector\ntopics=a,\\\n  b\nconnection.url : http://es\\u003a9200\n",
    ),
    isRefusal: (error) => isWorded(error) || error instanceof SyntaxError,
  },
  "es-hadoop": importOf(
    importEsHadoop,
    `CREATE EXTERNAL TABLE t (a STRING COMMENT 'x, y', b STRUCT<c:INT>) STORED BY 'org.elasticsearch.hadoop.hive.EsStorageHandler' -- ours
     TBLPROPERTIES ('es.nodes' = 'es1,es2:9201', 'es.resource' = 'a-{b.c}/doc', 'es.mapping.names' = 'a:z'); INSERT INTO t SELECT * FROM raw.t;`,
    "es.nodes=es\nes.resource.read=a\nes.query=?q=a:b\n",
  ),
};
