// Debezium's change events, with or without a schema.
import { invalidRecord } from "../../core/fault.ts";
import { type Document, isDocument, parseRecordJson, type Value } from "../../core/json.ts";
import type { Column, Traceable } from "../../core/records.ts";
import { asObject, withinLimit } from "../../formats/messages.ts";
import type { RowRecords } from "../streams/ports.ts";
import { bySchema, connectColumns, type ConnectSchema, type Decoded, fieldsOf } from "./connect-schema.ts";
import type { Decoder } from "./registry.ts";
import { mayHoldUnavailable, unavailableIn } from "./unavailable.ts";

interface ChangeEvent {
  isDelete: boolean;
  /** For a delete, as much of the old row as the database gave. */
  row: Document;
  columns: ReturnType<typeof connectColumns>;
  table: ReturnType<NonNullable<RowRecords["tableOf"]>>;
  doubtful: string[];
}

/** Debezium has a placeholder only for arrays of these types. */
const ITEMS_WITH_PLACEHOLDER = /^(string|bytes|int32|int64)$|\.(Json|Uuid|Date)$/;

const lacksPlaceholder = ({ items }: ConnectSchema): boolean =>
  items?.type !== undefined && !ITEMS_WITH_PLACEHOLDER.test(dotted(items.name ?? items.type));

function dotted(first: Value | undefined, second?: Value): string {
  if (typeof first !== "string") return typeof second === "string" ? second : "";
  return typeof second === "string" ? `${first}.${second}` : first;
}

function tableIn(source: Value | undefined): ChangeEvent["table"] {
  if (!isDocument(source)) return undefined;
  const name = dotted(source.schema, source.table ?? source.collection);
  return name ? { name, origin: dotted(source.name, source.db) } : undefined;
}

const rowSchemaOf = bySchema((schema) => fieldsOf(schema).find(({ field }) => field === "after"));
const withNoPlaceholder = bySchema((row) =>
  fieldsOf(row)
    .filter(lacksPlaceholder)
    .map(({ field }) => String(field)),
);

function changeEventOf({ value, schema }: Decoded): ChangeEvent {
  const { op, before, after, source } = asObject(value);
  const table = tableIn(source);
  if (op === "d") {
    return { isDelete: true, row: isDocument(before) ? before : {}, columns: undefined, table, doubtful: [] };
  }
  if (op === "t") {
    throw invalidRecord("The table was truncated. Its documents stay; delete the index to load it afresh.");
  }
  // MongoDB's connector gives the document as text.
  const row = typeof after === "string" ? parseRecordJson(after) : after;
  if (typeof op !== "string" || !isDocument(row)) {
    throw invalidRecord("It is no Debezium change event, which has `op` and `after`.");
  }
  const rowSchema = schema && rowSchemaOf(schema);
  // With REPLICA IDENTITY FULL there is an old row, from which the connector takes what is unchanged.
  const mayOmit = op === "u" && !isDocument(before) && isDocument(source) && source.connector === "postgresql";
  const doubtful = mayOmit && rowSchema ? withNoPlaceholder(rowSchema).filter((field) => row[field] === null) : [];
  return { isDelete: false, row, columns: connectColumns(rowSchema), table, doubtful };
}

/** For an event whose schema is not Kafka Connect's own. */
function rowColumnsIn(envelope: readonly Column[] | undefined): readonly Column[] | undefined {
  const type = envelope?.find(({ name }) => name === "after")?.type;
  return typeof type === "object" ? type : undefined;
}

export function changeEvents(list: Traceable, decoder: Decoder): RowRecords {
  const { decode, mayHaveArrays, columnsOf, withoutSchema = (bytes: Buffer) => bytes } = decoder;
  // Keeping every decoded event of the batches in flight would take several times their size.
  let latest: { record: number; event: ChangeEvent } | undefined;
  function eventOf(record: number): ChangeEvent {
    if (latest?.record !== record) {
      latest = { record, event: changeEventOf(decode(withinLimit(list.raw(record)))) };
    }
    return latest.event;
  }
  return {
    ...list,
    kindOf: (record) => (eventOf(record).isDelete ? "delete" : "write"),
    // A copy, since transforms change it in place.
    document: (record) => ({ ...eventOf(record).row }),
    columnsOf: (record) => eventOf(record).columns ?? rowColumnsIn(columnsOf?.(list.raw(record))),
    tableOf: (record) => eventOf(record).table,
    unavailableOf: (record) =>
      mayHoldUnavailable(withoutSchema(list.raw(record))) ? unavailableIn(eventOf(record).row) : [],
    doubtfulOf: (record) => (mayHaveArrays(list.raw(record)) ? eventOf(record).doubtful : []),
  };
}
