import { z } from "zod";
import { atMostOne, fieldName, withRules } from "./fields.ts";

const encoding = z.string().max(32).default("utf-8").describe("The text encoding, such as windows-1252 or utf-16le.");
const punctuation = z.string().regex(/^[!-/:-@[-`{-~]?$/, "must be one ASCII punctuation character, or empty");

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
    skipLines: z.int().min(0).max(1000).default(0).describe("Lines to ignore at the top of each file."),
    encoding,
  }),
  {
    rule: "self.header || has(self.columns)",
    holds: ({ header, columns }) => header || columns !== undefined,
    message: "set header: true, or name the columns",
  },
);

const text = z.strictObject({
  field: fieldName.default("message").describe("The field that takes the line."),
  encoding,
});

export const format = withRules(
  z.strictObject({
    jsonLines: z.strictObject({ encoding }).optional().describe("One JSON object a line."),
    text: text.optional().describe("One document for each line of text."),
    delimited: delimited.optional().describe("CSV and its relatives."),
  }),
  atMostOne("jsonLines", "text", "delimited"),
);

export type FormatSpec = z.output<typeof format>;
export type DelimitedSpec = z.output<typeof delimited>;
