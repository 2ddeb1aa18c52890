// Debezium's ExtractNewRecordState. `envelope: Debezium` always applies deletes, so the other modes are written as steps.
import { fieldExpression, quoted } from "../templates.ts";
import type { Transform } from "./chain.ts";

/** The fields of an event itself. Any other that `add.fields` names is in its `source`. */
const OF_EVENT = /^(op|ts_[mun]s)$/;

/** Whether a delete becomes a row marked with `__deleted`, and whether a null value follows it. */
function handlingOf(transform: Transform): { rewrites: boolean; givesNull: boolean } {
  const mode = transform.get("delete.tombstone.handling.mode");
  const older = ["delete.handling.mode", "drop.tombstones", "drop.deletes"].map((name) => transform.get(name));
  if (mode) return { rewrites: mode.startsWith("rewrite"), givesNull: mode.endsWith("tombstone") };
  // With none of these settings, recent releases pass deletes on. Those with the old class name did not.
  const isRecent = older.every((value) => value === undefined) && transform.get("type")?.endsWith("State") === true;
  return { rewrites: older[0] === "rewrite", givesNull: isRecent || older[0] === "none" || older.includes("false") };
}

function addedFields(transform: Transform): string[] {
  const prefix = transform.get("add.fields.prefix") ?? "__";
  return (transform.pairs("add.fields") as [string, string?][]).map(([field, name = field.replace(".", "_")]) => {
    const path = field.includes(".") || OF_EVENT.test(field) ? field.split(".") : ["source", field];
    return `${quoted(prefix + name)}: ${fieldExpression(path)}`;
  });
}

export function unwrap(transform: Transform): void {
  const { chain } = transform;
  const [{ rewrites, givesNull }, added] = [handlingOf(transform), addedFields(transform)];
  if (chain.isSchemaless) {
    transform.note(
      "type",
      "does nothing to values that have no schema, and so is left out. To unwrap them, set envelope: Debezium.",
    );
    return;
  }
  if (chain.steps.length > 0 || transform.when !== "true") {
    transform.warn("type", "is carried over only as the first change to a value.");
  }
  const deletes = givesNull && chain.sink.isKeyed && chain.sink.deletes;
  const isPlain = !rewrites && added.length === 0 && (deletes || !chain.sink.isKeyed);
  if (isPlain || chain.isOfRows) {
    if (!isPlain) {
      transform.warn("type", "kept deleted rows, or added fields. The sync deletes their documents, and adds none.");
    }
    chain.hasEnvelope = true;
    return;
  }
  if (!deletes) transform.add({ filter: "!meta.tombstone" });
  transform.add({ filter: `doc.op in ["c", "r", "u"${rewrites ? ', "d"' : ""}]` });
  chain.ignoresDeletes = !deletes;
  const fields = rewrites ? [...added, '"__deleted": toText(doc.op == "d")'] : added;
  const row = rewrites ? '(doc.op == "d" ? doc.before : doc.after)' : "doc.after";
  transform.add({ set: { ".": fields.length > 0 ? `${row}.merge({${fields.join(", ")}})` : row } });
}
