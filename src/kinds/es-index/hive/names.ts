// Hive's names for fields. The handler has one list of names for all levels of a document, so each is unique in the table.
import { digest } from "../../../core/digest.ts";

export const ID = "_id";
const LONGEST_NAME = 110;

/** Hive keeps no case, and its own columns begin with an underscore or have two in a row. */
function plainName(field: string): string {
  if (field === ID) return ID;
  const unaccented = field.normalize("NFD").replace(/\p{M}/gu, "");
  const name = unaccented.replace(/([a-z0-9])([A-Z])/g, "$1_$2").replace(/[\W_]+/g, "_");
  return name.replace(/^_/, "").toLowerCase().slice(0, LONGEST_NAME);
}

/**
 * Gives each field's name in Hive. Where several want the same one, it stays with the field that `holderOf` says has it
 * now, so that a new field never changes what a query reads. The others get a suffix.
 */
export function hiveNames(
  fields: string[],
  chosen: Record<string, string>,
  holderOf: (name: string) => string,
): Map<string, string> {
  const names = new Map(Object.entries(chosen));
  const taken = new Set(names.values());
  const unnamed = [...new Set(fields)].filter((field) => !names.has(field)).sort();
  const suffixed = (field: string): string => `${plainName(field) || "field"}_${digest(field).slice(0, 6)}`;
  const claims: [nameOf: (field: string) => string, mustHold: boolean][] = [
    [suffixed, true],
    [plainName, true],
    [plainName, false],
    [suffixed, false],
    [(field) => `field_${digest(field)}`, false],
  ];
  for (const [nameOf, mustHold] of claims) {
    for (const field of unnamed) {
      const name = nameOf(field);
      if (names.has(field) || !name || taken.has(name) || (mustHold && holderOf(name) !== field)) continue;
      names.set(field, name);
      taken.add(name);
    }
  }
  return names;
}
