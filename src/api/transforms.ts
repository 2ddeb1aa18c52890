import { z } from "zod";
import { embed } from "./embed.ts";
import {
  byteSize,
  duration,
  exactlyOne,
  expression,
  fieldName,
  openObject,
  resourceName,
  withRules,
} from "./fields.ts";
import { lookup } from "./lookup.ts";

const fields = z.array(fieldName).min(1).max(1000);
const field = fieldName.describe("The field to read.");
const inPlace = fieldName.optional().describe("Where to write the result. Defaults to `field`.");
const within = fieldName.optional().describe("The object to put the fields in. Defaults to the document itself.");
const shortText = z.string().min(1).max(64);
const names = z.enum(["ECS", "Legacy"]);

const dataFile = z.strictObject({
  connection: resourceName.describe("A Connection that holds files, or an HTTP one."),
  path: z.string().min(1).max(2048).describe("The file's path in that Connection. It may be gzipped."),
  refreshInterval: duration.default("5m").describe("How often a running worker looks for a new version."),
  maxBytes: byteSize.default("128Mi").describe("A file that is larger, once unpacked, is refused."),
});

const date = z.strictObject({
  field,
  formats: z
    .array(z.string().min(1).max(128))
    .min(1)
    .max(20)
    .default(["ISO8601"])
    .describe("ISO8601, RFC2822, UNIX, UNIX_MS, or patterns such as `dd/MM/yyyy HH:mm`, tried in order."),
  timeZone: z.string().max(64).default("UTC").describe("The zone of values that name none."),
  timeZoneField: fieldName.optional().describe("A field that names the zone. Where it is missing, `timeZone` applies."),
  yearFrom: expression
    .optional()
    .describe("Gives the time that a date with no year comes before. Defaults to the message's or the file's own."),
  locale: z.string().max(32).default("en-US").describe("The language of month and day names."),
  target: inPlace,
});

const grok = z.strictObject({
  field,
  patterns: z.array(expression).min(1).max(50).describe("Grok patterns; the first that matches is used."),
  definitions: z.record(z.string(), expression).optional().describe("Further named patterns."),
  names: names.optional().describe("Which of Logstash's two sets of field names the built-in patterns give."),
  target: within,
  matchAll: z.boolean().optional().describe("Uses every pattern that matches."),
  keepEmpty: z.boolean().optional().describe("Sets a field whose capture is empty text."),
  append: z.boolean().optional().describe("Adds a capture to a field that has a value, making a list."),
  overwrite: fields.optional().describe("The fields that `append` does not apply to."),
});

const dissect = z.strictObject({
  field,
  pattern: expression.describe("Fields and the text between them, such as `%{client} [%{time}] %{rest}`."),
  target: within,
});

const kv = z.strictObject({
  field,
  target: within,
  fieldSplit: shortText.default(" ").describe("Each of these characters ends a pair."),
  valueSplit: shortText.default("=").describe("Each of these characters ends a key."),
  fieldSplitPattern: expression.optional().describe("A regular expression, in place of `fieldSplit`."),
  valueSplitPattern: expression.optional().describe("A regular expression, in place of `valueSplit`."),
  includeKeys: fields.optional().describe("Takes only these keys."),
  excludeKeys: fields.optional().describe("Leaves these keys out."),
  prefix: shortText.optional().describe("Goes before each key."),
  trimKey: shortText.optional().describe("Characters to take off both ends of each key."),
  trimValue: shortText.optional().describe("Characters to take off both ends of each value."),
  brackets: z.boolean().default(true).describe("Whether (), [] and <> enclose a value, as quotes do."),
});

const csv = z.strictObject({
  field,
  columns: fields.optional().describe("The cells' names. A cell beyond them is called column1, column2 and so on."),
  separator: shortText.default(",").describe("The text between cells."),
  quote: z.string().max(1).default('"').describe("The character that encloses a cell. Empty for none."),
  skipEmpty: z.boolean().optional().describe("Leaves an empty cell out, where it would be null."),
  target: within,
});

const parseJson = z.strictObject({
  field,
  target: fieldName
    .optional()
    .describe("Where to write the value. Defaults to `field`; `.` merges it into the document."),
  keepField: z.boolean().optional().describe("With `target: .`, leaves `field` in the document."),
  shallow: z.boolean().optional().describe("With `target: .`, replaces an object whole, where it would be merged."),
});

const split = z.strictObject({
  field: fieldName.describe("The list, or the text, to split."),
  target: fieldName.optional().describe("Where each record gets its item. Defaults to `field`."),
  separator: shortText.optional().describe("The text between the pieces of a text. Defaults to a line break."),
});

const dedot = z.strictObject({
  fields: fields.optional().describe("The objects whose keys to change. Defaults to the whole document."),
  separator: shortText.default("_").describe("What takes the place of each dot."),
  nest: z.boolean().optional().describe("Makes `a.b` the field `b` of an object `a` instead."),
  recursive: z.boolean().default(true).describe("Whether the keys of inner objects change too."),
});

const hash = z.strictObject({
  fields: fields.describe("The fields to replace."),
  connection: resourceName.describe("The `hashKey` Connection."),
  algorithm: z.enum(["sha256", "sha384", "sha512", "sha1", "md5"]).default("sha256").describe("The HMAC's digest."),
  encoding: z.enum(["hex", "base64", "base64url"]).default("hex").describe("How the result is written."),
});

const mask = z.strictObject({
  fields: fields.describe("The fields to mask."),
  pattern: expression.optional().describe("A regular expression. Only its matches are masked."),
  keepFirst: z.int().min(0).max(64).default(0).describe("How many characters stay at the start."),
  keepLast: z.int().min(0).max(64).default(0).describe("How many characters stay at the end."),
  replacement: z.string().max(64).optional().describe("Stands for all that is hidden. Defaults to a * a character."),
});

const geoip = z.strictObject({
  field: fieldName.describe("The field that holds an IP address."),
  database: dataFile.describe("A City, Country or ASN database in MaxMind's format (MMDB)."),
  target: fieldName.describe("The object to put the fields in, such as `client`."),
  names: names.default("ECS").describe("Which of Logstash's two sets of field names to give."),
  properties: fields.optional().describe("Gives only these, such as `geo.location`."),
});

const userAgent = z.strictObject({
  field: fieldName.describe("The field that holds a User-Agent header."),
  target: fieldName.default("user_agent").describe("The object to put the fields in; `.` is the document itself."),
  names: names.default("ECS").describe("Which of Logstash's two sets of field names to give."),
});

const dictionary = withRules(
  z.strictObject({
    field,
    target: inPlace,
    entries: openObject.optional().describe("The value, of any type, for each key."),
    patterns: z
      .array(
        z.strictObject({
          pattern: expression.describe("A regular expression."),
          value: z.string().max(4096).describe("The value for a key that it matches."),
        }),
      )
      .min(1)
      .max(1000)
      .optional()
      .describe("Tried in order."),
    file: dataFile.optional().describe("A JSON or YAML object, or CSV with a key and a value in each row."),
    format: z.enum(["json", "yaml", "csv"]).optional().describe("The file's format. Defaults to its name's ending."),
    default: expression.optional().describe("Gives the value for a key that has no entry."),
  }),
  exactlyOne("entries", "patterns", "file"),
);

const conversion = z.enum(["integer", "float", "boolean", "string", "ip"]);

const operations = z
  .strictObject({
    filter: expression.describe("Keeps only the records for which this is true."),
    set: z.record(z.string(), expression).describe("Sets each field to its expression's value; `.` is the document."),
    rename: z.record(z.string(), fieldName).describe("Moves each field to its new name."),
    lowercaseNames: z.strictObject({}).describe("Puts the name of each top-level field in lower case."),
    dedot: dedot.describe("Takes the dots out of keys."),
    remove: fields.describe("Removes these fields."),
    keep: fields.describe("Removes all other fields."),
    convert: z.record(z.string(), conversion).describe("Converts each field to its type."),
    parseJson: parseJson.describe("Parses a field that holds JSON text."),
    date: date.describe("Parses a date and writes it in UTC."),
    grok: grok.describe("Extracts fields from text."),
    dissect: dissect.describe("Cuts text into fields at fixed delimiters."),
    kv: kv.describe("Extracts pairs such as `user=ana` from text."),
    csv: csv.describe("Parses a field that holds one row of CSV."),
    split: split.describe("Makes one record for each item of a list, or each piece of a text."),
    hash: hash.describe("Replaces values with a keyed hash, in dead letters too."),
    mask: mask.describe("Hides values, or parts of them, in dead letters too."),
    geoip: geoip.describe("Adds the place or the network of an IP address."),
    userAgent: userAgent.describe("Adds the browser, system and device that a User-Agent header names."),
    dictionary: dictionary.describe("Looks a field's value up in a table."),
    lookup: lookup.describe("Joins the row of a SQL query, or the document of an index, that has a key."),
    embed: embed.describe("Adds a text's vector, from an embeddings server. Each text is sent only once."),
  })
  .partial();

const transform = withRules(
  operations.extend({
    when: expression.optional().describe("Applies this step only where this is true."),
    tagOnFailure: z
      .array(z.string().min(1).max(256))
      .max(10)
      .optional()
      .describe("If the step fails, adds these to the record's `tags` and goes on, with no dead letter."),
    failureField: fieldName.optional().describe("If the step fails, sets this field to true and goes on."),
  }),
  exactlyOne(...operations.keyof().options),
);

export const transforms = z.array(transform).max(500).default([]).describe("Steps applied to each record, in order.");

export type TransformSpec = z.output<typeof transform>;
export type Operation = keyof z.output<typeof operations>;
export type SpecOf<Name extends Operation> = NonNullable<TransformSpec[Name]>;
export type DateSpec = z.output<typeof date>;
export type GrokSpec = z.output<typeof grok>;
export type SplitSpec = z.output<typeof split>;
export type DataFileSpec = z.output<typeof dataFile>;
export type Conversion = z.output<typeof conversion>;

export const OPERATIONS = operations.keyof().options;
