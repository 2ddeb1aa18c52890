// How values are made from one another.
import { isUniqueBy, type TableColumn } from "./catalog.ts";
import { columnsIn, type Scan, type Spelling, type Target, UNKNOWN, type Value } from "./lineage.ts";
import { BECAUSE } from "./reasons.ts";

const TEXT = { form: "text" };

export function columnValue(scan: Scan, column: TableColumn): Value {
  return {
    targets: [{ scan, spelling: [column], column }],
    origins: [{ scan, column }],
    type: column,
    isNullable: column.isNullable,
    read() {
      // The log may lack a generated column, and show only those that it is computed from.
      if (column.isGenerated) scan.reads = undefined;
      scan.reads?.add(column.name);
    },
  };
}

export const NULL: Value = { ...UNKNOWN, origins: [], literal: null };
export const literalValue = (literal: string, form: string): Value => ({
  ...UNKNOWN,
  literal,
  type: { form },
  isNullable: false,
});

/** Any element of an array. */
export function elementOf({ origins }: Value): Value {
  const isStored = origins?.every(({ column, isElement }) => column.isArray && !isElement);
  return { ...UNKNOWN, origins: isStored ? origins?.map((origin) => ({ ...origin, isElement: true })) : undefined };
}

/** The values' texts, joined. It must be null whenever one of them is. */
export function concatenation(values: Value[]): Value {
  if (!values.every(({ type }) => ["text", "integer", "uuid"].includes(type?.form ?? ""))) return UNKNOWN;
  const isNullable = values.some((value) => value.isNullable);
  if (values.every(({ literal }) => typeof literal === "string")) {
    return literalValue(values.map(({ literal }) => literal).join(""), "text");
  }
  const scans = new Set(values.flatMap(({ targets }) => targets.map(({ scan }) => scan)));
  const targets = [...scans].flatMap((scan): Target[] => {
    const parts = values.map(({ literal, targets: own }): Target | undefined =>
      typeof literal === "string" ? { scan, spelling: [literal] } : own.find((target) => target.scan === scan),
    );
    if (!parts.every((part) => part !== undefined)) return [];
    const spelling = parts.flatMap((part) => part.spelling);
    const blockedBecause = parts.find((part) => part.blockedBecause)?.blockedBecause;
    const [isMerged, isShared] = [parts.some((part) => part.isMerged), parts.some((part) => part.isShared)];
    return [{ scan, spelling, blockedBecause, isMerged, isShared }];
  });
  return { ...UNKNOWN, targets, type: TEXT, isNullable };
}

/** A cast to a type with no length or scale. */
export function cast(value: Value, type: string): Value {
  const form = value.type?.form;
  if (type === "text" || type === "varchar") return form === "text" ? value : concatenation([value]);
  const isWider = form === "integer" && ["int2", "int4", "int8", "numeric"].includes(type);
  return isWider || value.literal === null || (type === "numeric" && form?.startsWith("numeric")) ? value : UNKNOWN;
}

/** A value that comes from any of several, as in a set operation. `merges` says that equal rows become one. */
export function either(values: Value[], merges: boolean): Value {
  const [first, ...others] = values.filter(({ literal }) => literal !== null).map(({ type }) => type);
  const isOneForm = first && others.every((type) => type?.form === first.form);
  const isOneFamily = isOneForm && others.every((type) => type?.family === first.family);
  const targets = values
    .flatMap((value) => value.targets)
    .map((target): Target => {
      const isSound = isOneForm && (!merges || columnsIn(target.spelling).every(({ isExact }) => isExact));
      const blockedBecause = target.blockedBecause ?? (isSound ? undefined : BECAUSE.mixedTypes);
      return { ...target, column: isOneFamily || !isSound ? target.column : undefined, blockedBecause, isShared: true };
    });
  const hasOrigins = isOneFamily && values.every(({ origins }) => origins);
  return {
    targets,
    origins: hasOrigins ? values.flatMap(({ origins = [] }) => origins) : undefined,
    type: isOneFamily ? first : isOneForm ? { form: first.form } : undefined,
    isNullable: values.some(({ isNullable }) => isNullable),
    read: () => values.forEach((value) => value.read()),
  };
}

const isSameSpelling = (first: Spelling, second: Spelling): boolean =>
  first.length === second.length && first.every((part, place) => part === second[place]);

/** Rows that are taken together: a GROUP BY, a window's partition or a DISTINCT ON. */
export interface Grouping {
  by: Value[];
  because: string;
}

/** Whether a filter on the value keeps or drops whole groups. */
function keepsGroupsWhole(value: Value, { scan, spelling, isShared }: Target, by: Value[]): boolean {
  if (by.some(({ targets }) => targets === value.targets)) return true;
  // What holds for this scan's rows need not hold for the other scans' rows in the same group.
  const own = by
    .flatMap(({ targets }) => targets)
    .filter((each) => each.scan === scan && !each.blockedBecause && !each.isShared);
  if (isShared) return false;
  if (own.some((target) => isSameSpelling(target.spelling, spelling))) return true;
  const [columns, used] = [own.flatMap(({ column }) => column ?? []), columnsIn(spelling)];
  const isOneRow = isUniqueBy(
    scan.relation,
    columns.filter(({ isNullable }) => !isNullable),
  );
  return used.length > 0 && (isOneRow || used.every((column) => column.isExact && columns.includes(column)));
}

export const targetsThrough = (value: Value, groupings: Grouping[]): Target[] =>
  value.targets.map((target) => ({
    ...target,
    isMerged: groupings.length > 0 || target.isMerged,
    blockedBecause: target.blockedBecause ?? groupings.find(({ by }) => !keepsGroupsWhole(value, target, by))?.because,
  }));
