// Syncs as a person names them: NAME, or KIND/NAME with any spelling of the kind that kubectl takes.
import { resourceName } from "../../api/fields.ts";
import { type Kind, GROUP } from "../../api/resource.ts";
import { SYNC_KINDS } from "../../kinds/registry.ts";
import type { Sync } from "../../kinds/sync/schema.ts";
import { labelOf } from "../manifests.ts";

export interface SyncName {
  kinds: Kind[];
  /** Absent for all. */
  name?: string;
}

/** Names go into request paths. */
export function checkedName(name: string): string {
  if (resourceName.safeParse(name).success) return name;
  throw new Error(`${JSON.stringify(name)} is not a Kubernetes name.`);
}

export function parseSyncName(text: string | undefined, among = SYNC_KINDS): SyncName {
  if (text === undefined) return { kinds: among };
  const slash = text.indexOf("/");
  const name = checkedName(text.slice(slash + 1));
  if (slash < 0) return { kinds: among, name };
  const spelling = text.slice(0, slash).toLowerCase().replace(`.${GROUP}`, "");
  const kinds = among.filter(({ kind, plural, shortNames }) =>
    [kind.toLowerCase(), plural, ...shortNames].includes(spelling),
  );
  if (kinds.length > 0) return { kinds, name };
  throw new Error(`${JSON.stringify(spelling)} is none of ${among.map(({ kind }) => kind).join(", ")}.`);
}

export const nameOf = ({ kind, metadata }: Sync): string => `${kind}/${metadata.name}`;

/** `place` says where they were looked for. */
export function theOne<Found extends Sync>(found: Found[], text: string, place: string): Found {
  const [only, other] = found;
  if (!only) throw new Error(`There is no sync ${text} in ${place}.`);
  if (other) throw new Error(`${text} could be ${found.map(labelOf).join(" or ")}. Give its kind, or its namespace.`);
  return only;
}
