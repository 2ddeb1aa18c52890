// The types of exported columns, and how they follow from mappings.

export type ColumnType =
  /** `text` is a string that takes any value, and an object or array as JSON. `any` leaves a value as it is. */
  | { kind: "string" | "text" | "any" | "boolean" | "int" | "bigint" | "double" | "timestamp" }
  | { kind: "decimal"; precision: number; scale: number }
  | { kind: "array"; of: ColumnType }
  | { kind: "struct"; fields: Member[] };

export interface Member {
  name: string;
  type: ColumnType;
}

export interface Column extends Member {
  from: string;
}

export interface Mapping {
  type?: string;
  format?: string;
  enabled?: boolean;
  properties?: Record<string, Mapping>;
}

const TEXT: ColumnType = { kind: "text" };
const NUMBERS = ["int", "bigint", "double"];
const FIELD_TYPES: [RegExp, ColumnType][] = [
  // A date stays text, as `_source` has it. A float is a double, since `_source` holds more digits than the index does.
  [/(keyword|text)$|^(wildcard|ip|version|binary|date|date_nanos|search_as_you_type)$/, { kind: "string" }],
  [/^boolean$/, { kind: "boolean" }],
  [/^(byte|short|integer)$/, { kind: "int" }],
  [/^long$/, { kind: "bigint" }],
  [/^unsigned_long$/, { kind: "decimal", precision: 20, scale: 0 }],
  [/^(double|(half_|scaled_)?float)$/, { kind: "double" }],
  [/^(dense|knn)_vector$/, { kind: "array", of: { kind: "double" } }],
];

function commonType(first: ColumnType, second: ColumnType): ColumnType {
  if (first.kind === "array" && second.kind === "array") return { kind: "array", of: commonType(first.of, second.of) };
  if (first.kind === "struct" && second.kind === "struct") {
    return { kind: "struct", fields: mergeMembers([...first.fields, ...second.fields]) };
  }
  if (first.kind === second.kind) return first;
  const [firstWidth, secondWidth] = [NUMBERS.indexOf(first.kind), NUMBERS.indexOf(second.kind)];
  if (firstWidth < 0 || secondWidth < 0) return TEXT;
  return firstWidth > secondWidth ? first : second;
}

function mergeMembers(members: Member[]): Member[] {
  return [...Map.groupBy(members, ({ name }) => name)]
    .map(([name, same]) => ({ name, type: same.map(({ type }) => type).reduce(commonType) }))
    .sort((first, second) => (first.name < second.name ? -1 : 1));
}

function singleType(mapping: Mapping, path: string, arrays: string[]): ColumnType {
  const { type = "object", format = "", enabled } = mapping;
  if (type.startsWith("date") && /^epoch_\w+$/.test(format)) return { kind: "bigint" };
  if (type !== "object" && type !== "nested") return FIELD_TYPES.find(([names]) => names.test(type))?.[1] ?? TEXT;
  const fields = enabled === false ? [] : membersOf(mapping, `${path}.`, arrays);
  return fields.length > 0 ? { kind: "struct", fields } : TEXT;
}

function membersOf({ properties = {} }: Mapping, prefix: string, arrays: string[]): Member[] {
  return Object.entries(properties)
    .filter(([, { type }]) => type !== "alias")
    .map(([name, mapping]) => {
      const type = singleType(mapping, prefix + name, arrays);
      const isArray = type.kind !== "array" && (mapping.type === "nested" || arrays.includes(prefix + name));
      return { name, type: isArray ? { kind: "array", of: type } : type };
    });
}

/** The top-level fields of several indices. Where they disagree, a field gets a type that holds both. */
export function mappedFields(mappings: Mapping[], arrays: string[]): Member[] {
  return mergeMembers(mappings.flatMap((mapping) => membersOf(mapping, "", arrays)));
}

export function typeAt(members: Member[], path: string): ColumnType | undefined {
  for (const { name, type } of members) {
    if (path === name) return type;
    const inner = type.kind === "array" ? type.of : type;
    if (inner.kind !== "struct" || !path.startsWith(`${name}.`)) continue;
    const found = typeAt(inner.fields, path.slice(name.length + 1));
    if (found) return type.kind === "array" && found.kind !== "array" ? { kind: "array", of: found } : found;
  }
  return undefined;
}

/** `text` has passed the schema's pattern. */
export function declaredType(text: string): ColumnType {
  if (text.startsWith("array<")) return { kind: "array", of: declaredType(text.slice(6, -1)) };
  if (text === "string") return TEXT;
  const [precision, scale] = text.match(/\d+/g)?.map(Number) ?? [];
  if (precision === undefined || scale === undefined) return { kind: text } as ColumnType;
  return { kind: "decimal", precision, scale };
}

export function isPossible(type: ColumnType): boolean {
  if (type.kind === "array") return isPossible(type.of);
  return type.kind !== "decimal" || (type.precision <= 38 && type.scale <= type.precision);
}

export function hiveTypeOf(type: ColumnType): string {
  const quoted = (name: string): string => (/^\w+$/.test(name) ? name : `\`${name.replaceAll("`", "``")}\``);
  switch (type.kind) {
    case "array":
      return `array<${hiveTypeOf(type.of)}>`;
    case "struct":
      return `struct<${type.fields.map((field) => `${quoted(field.name)}:${hiveTypeOf(field.type)}`).join(",")}>`;
    case "decimal":
      return `decimal(${type.precision},${type.scale})`;
    default:
      return type.kind === "text" ? "string" : type.kind;
  }
}

/** Undefined if any column has the type `any`, which Hive lacks. */
export function hiveColumns(columns: Column[] | undefined): { name: string; type: string }[] | undefined {
  if (columns?.some(({ type }) => type.kind === "any")) return undefined;
  return columns?.map(({ name, type }) => ({ name, type: hiveTypeOf(type) }));
}
