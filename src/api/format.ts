import { z } from "zod";
import { atMostOne, expression, fieldName, withRules } from "./fields.ts";

const encoding = z.string().max(32).default("utf-8").describe("The text encoding, such as windows-1252 or utf-16le.");
const punctuation = z.string().regex(/^[!-/:-@[-`{-~]?$/, "must be one ASCII punctuation character, or empty");
const skipLines = z.int().min(0).max(1000).default(0).describe("Lines to ignore at the top of each file.");

const delimited = withRules(
  z.strictObject({
    delimiter: z
      .string()
      .max(16)
      .regex(/^[^\r\n]+$/, "must hold no line break")
      .optional()
      .describe("What separates fields. By default, whichever of comma, semicolon, tab and | the file uses."),
    quote: punctuation.default('"').describe("The quote character. Empty means that fields are never quoted."),
    escape: punctuation.optional().describe("What precedes a quote inside quotes. By default the quote is doubled."),
    header: z.boolean().default(false).describe("Whether a row at the top names the columns."),
    columns: z
      .array(fieldName)
      .min(1)
      .max(10_000)
      .optional()
      .describe("The column names, in order. With `header`, the columns to take from it, in any order or letter case."),
    overflowColumn: fieldName.optional().describe("The one column whose values may hold unquoted delimiters."),
    skipLines,
    encoding,
  }),
  {
    rule: "self.header || has(self.columns)",
    holds: ({ header, columns }) => header || columns !== undefined,
    message: "set header: true, or name the columns",
  },
);

const multiline = z.strictObject({
  pattern: expression.describe("A regular expression, which may use grok's names, for the lines that are joined."),
  negate: z.boolean().default(false).describe("Whether the lines that do not match are joined instead."),
  what: z.enum(["Previous", "Next"]).default("Previous").describe("The line that such a line is joined to."),
  maxLines: z.int().min(2).optional().describe("Ends a record after this many lines. By default none is cut short."),
});

const text = z.strictObject({
  field: fieldName.default("message").describe("The field that takes the line."),
  multiline: multiline.optional().describe("Joins several lines, such as those of a stack trace, into one record."),
  encoding,
});

export const hiveColumn = z.strictObject({
  name: fieldName.describe("The column's name."),
  type: z.string().min(1).max(65_536).default("string").describe("Its Hive type, such as bigint or `array<string>`."),
});

const separator = z
  .string()
  .max(4)
  .regex(
    /^([^\r\n]|-([1-9][0-9]?|1[01][0-9]|12[0-8]))$/,
    "must be one character and no line break, or a byte from -128 to -1",
  );

const hiveText = z.strictObject({
  columns: z.array(hiveColumn).min(1).max(10_000).describe("The columns, in order."),
  fieldDelimiter: separator.default("\u0001").describe("What separates columns. As in Hive, `-2` is the byte 0xFE."),
  collectionDelimiter: separator.default("\u0002").describe("What separates the items of an array, map or struct."),
  mapKeyDelimiter: separator.default("\u0003").describe("What separates a map's key from its value."),
  nullValue: z.string().max(64).default("\\N").describe("The text that stands for null."),
  escape: separator.optional().describe("What precedes a delimiter inside a value. By default nothing is escaped."),
  skipLines,
});

const parquet = z.strictObject({
  binaryAsString: z
    .boolean()
    .optional()
    .describe(
      "Whether bytes that are not marked as text are read as text, as Impala's strings need. By default they become Base64.",
    ),
});

export const format = withRules(
  z.strictObject({
    jsonLines: z.strictObject({ encoding }).optional().describe("JSON objects: one a line, indented, or in one array."),
    text: text.optional().describe("One document for each line of text."),
    delimited: delimited.optional().describe("CSV and its relatives."),
    hiveText: hiveText.optional().describe("Hive's default text format."),
    parquet: parquet.optional().describe("Parquet files only."),
    orc: z.strictObject({}).optional().describe("ORC files only."),
    avro: z.strictObject({}).optional().describe("Avro container files only."),
  }),
  atMostOne("jsonLines", "text", "delimited", "hiveText", "parquet", "orc", "avro"),
);

export type FormatSpec = z.output<typeof format>;
export type TextSpec = z.output<typeof text>;
export type MultilineSpec = z.output<typeof multiline>;
export type DelimitedSpec = z.output<typeof delimited>;
export type HiveTextSpec = z.output<typeof hiveText>;
export type HiveColumn = z.output<typeof hiveColumn>;

// The formats that exports and outputs write.
const writtenDelimited = z.strictObject({
  columns: z.array(fieldName).min(1).max(10_000).describe("The fields to write, in order."),
  delimiter: z
    .string()
    .max(16)
    .regex(/^[^\r\n"]+$/, "must hold no line break or quote")
    .default(",")
    .describe("What separates fields."),
  header: z.boolean().default(false).describe("Whether each file begins with the columns' names."),
});

export const writtenFormats = {
  jsonLines: z.strictObject({}).optional().describe("One JSON object a line."),
  delimited: writtenDelimited.optional().describe("CSV, with any delimiter. Values are quoted where they need it."),
};

export const exportedFormat = withRules(
  z.strictObject({
    jsonLines: writtenFormats.jsonLines,
    delimited: writtenDelimited
      .extend({
        columns: writtenDelimited.shape.columns.optional().describe("Short for `target.columns` with only names."),
      })
      .optional()
      .describe("CSV, with any delimiter. Values are quoted where they need it."),
    hiveText: z.strictObject({}).optional().describe("Hive's default text format, with backslash escapes."),
    parquet: z.strictObject({}).optional().describe("Parquet, with a schema from the mapping."),
  }),
  atMostOne("jsonLines", "delimited", "hiveText", "parquet"),
);

export type WrittenDelimited = z.output<typeof writtenDelimited>;
export type ExportedFormat = z.output<typeof exportedFormat>;
