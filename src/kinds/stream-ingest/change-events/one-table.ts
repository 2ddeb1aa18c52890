// Keeps two tables out of one index while ids come from their keys, since equal keys would overwrite each other.
import type { CheckpointDelta, RowRecords } from "../../../connectors/streams/ports.ts";
import { excerpt, Fault } from "../../../core/fault.ts";
import { isDocument } from "../../../core/json.ts";
import type { Delivery } from "../../../engine/deliver.ts";
import type { StreamClaim } from "../state.ts";

/** Debezium adds this field to the key when it routes several tables to one topic, and so keeps their keys apart. */
const TABLE_IN_KEY = "__dbz__physicalTableIdentifier";

function tablesCollide(index: string, tables: string[]): Fault {
  const names = tables.map((table) => `"${excerpt(table)}"`).join(" and ");
  return new Fault(
    "spec",
    "TablesCollide",
    `The tables ${names} both feed the index "${index}", where rows with the same key would overwrite each other. ` +
      "Give each table an index of its own, or set spec.target.idExpression, such as meta.topic + ':' + string(meta.key.id). " +
      "Then delete the index, so that it is loaded afresh.",
  );
}

export function withOneTablePerIndex(
  delivery: Delivery<CheckpointDelta, RowRecords>,
  claim: StreamClaim,
): Delivery<CheckpointDelta, RowRecords> {
  const { toChange, sink } = delivery;
  const met = new Map<string, { index: string; table: string; isExempt: boolean }>();
  let last: { name: string; origin?: string; index: string } | undefined;

  function rememberTable(records: RowRecords, record: number, index: string): void {
    const { name, origin } = records.tableOf?.(record) ?? {};
    if (name === undefined || (last?.name === name && last.origin === origin && last.index === index)) return;
    last = { name, origin, index };
    const table = origin ? `${origin}.${name}` : name;
    if (met.has(`${index}/${table}`)) return;
    const { key } = records.meta(record);
    met.set(`${index}/${table}`, { index, table, isExempt: isDocument(key) && TABLE_IN_KEY in key });
  }

  return {
    ...delivery,
    toChange(records, record, version) {
      const change = toChange(records, record, version);
      if (change) rememberTable(records, record, change.index);
      return change;
    },
    sink: {
      sequential: sink.sequential,
      async write(changes) {
        const all = [...changes];
        for (const { index, table, isExempt } of met.values()) {
          const owner = isExempt ? table : await claim.claimIndex(index, table);
          if (owner !== table) throw tablesCollide(index, [owner, table]);
        }
        return sink.write(all);
      },
    },
  };
}
