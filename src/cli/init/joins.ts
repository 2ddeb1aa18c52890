// Follows foreign keys from one table, to find the tables that its documents are made of.
import { sum } from "../../core/collections.ts";
import type { ForeignKey, Table } from "./catalog.ts";
import { unique } from "./draft.ts";

/** `changes` takes 32 entries, and a planner gives up on finding the best order long before that. */
const MAX_TABLES = 24;
/** An index takes 1,000 fields, and a text field counts twice. */
const MAX_COLUMNS = 400;
/** On average. Far more than this is a lookup table's users, and not a document's parts. */
const MAX_CHILDREN = 1000;

export interface Joined {
  table: Table;
  alias: string;
  /** Absent for the document's own table. */
  link?: Link;
}

export interface Link {
  from: Joined;
  key: ForeignKey;
  /** parent: `from` refers to it. child: many of its rows refer to `from`. extension: at most one does. */
  role: "parent" | "child" | "extension";
}

/** From the document's own table down to this one. */
export const pathTo = (joined: Joined): Joined[] => [...(joined.link ? pathTo(joined.link.from) : []), joined];

/** The columns that a link equates: those of the joined table, and those of the one that it is joined to. */
export const sidesOf = ({ key, role }: Link): [own: string[], other: string[]] =>
  role === "parent" ? [key.referenced, key.columns] : [key.columns, key.referenced];

const tableOf = ({ key, role }: Link): Table => (role === "parent" ? key.parent : key.child);

function linksFrom(from: Joined): Link[] {
  const parents = from.table.parents.filter((key) => key !== from.link?.key || from.link.role === "parent");
  // A brand's other products are no part of a product.
  const children = from.link?.role === "parent" ? [] : from.table.children;
  const isOneToOne = ({ child, columns }: ForeignKey): boolean =>
    child.uniqueBy.some((unique) => unique.every((name) => columns.includes(name)));
  return [
    ...parents.map((key): Link => ({ from, key, role: "parent" })),
    ...children.map((key): Link => ({ from, key, role: isOneToOne(key) ? "extension" : "child" })),
  ];
}

function whyLeftOut(link: Link, all: Joined[]): string | undefined {
  const [table, path] = [tableOf(link), pathTo(link.from)];
  const isCycle =
    link.role === "parent"
      ? path.some((each) => each.link?.key === link.key)
      : path.some((each) => each.table === table);
  if (isCycle) return "the foreign keys form a cycle";
  if (link.role === "child" && table.keys.length === 0) return "it has no key that tells its rows apart";
  const documents = path[0]?.table.estimatedRows ?? 0;
  if (link.role === "child" && documents > 0 && table.estimatedRows / documents > MAX_CHILDREN) {
    return `it has over ${MAX_CHILDREN} rows for each document`;
  }
  const columns = sum([...all.map((each) => each.table), table], (each) => each.columns.length);
  return all.length >= MAX_TABLES || columns > MAX_COLUMNS ? "the query is large enough" : undefined;
}

/** The initials of a table's name. */
function aliasOf({ name }: Table, taken: Set<string>): string {
  const initials = name.match(/(?<![a-zA-Z])[a-zA-Z]|(?<=[a-z])[A-Z]/g) ?? ["t"];
  return unique(initials.slice(0, 4).join("").toLowerCase(), taken, "");
}

/** The nearest tables are taken first. Each comes after the one that it is joined to. */
export function followKeys(root: Table, depth: number): { joined: Joined[]; leftOut: string[] } {
  const aliases = new Set<string>();
  const all: Joined[] = [{ table: root, alias: aliasOf(root, aliases) }];
  const leftOut = new Set<string>();
  for (const from of all) {
    for (const link of pathTo(from).length > depth ? [] : linksFrom(from)) {
      const [table, reason] = [tableOf(link), whyLeftOut(link, all)];
      if (!reason) all.push({ table, link, alias: aliasOf(table, aliases) });
      else {
        leftOut.add(
          `${link.key.child.label} (${link.key.columns.join(", ")}) is not followed${all.some((each) => each.link?.key === link.key) ? " further" : ""}, since ${reason}`,
        );
      }
    }
  }
  const below = (joined: Joined): Joined[] => [
    joined,
    ...all.filter(({ link }) => link?.from === joined).flatMap(below),
  ];
  return { joined: all.slice(0, 1).flatMap(below), leftOut: [...leftOut] };
}
