// What an export's folder holds besides its data, and how it is told from a folder that someone else has written.
import { z } from "zod";
import { digest } from "../core/digest.ts";
import { excerpt, Fault } from "../core/fault.ts";
import { type ExportManifest, MANIFEST_FORMAT } from "./store.ts";

export const MANIFEST = "_manifest.json";
export const SUCCESS = "_SUCCESS";
export const MAX_MANIFEST_BYTES = 64 * 2 ** 20;

const versioned = z.object({ format: z.number(), owner: z.string() });
const current = versioned.extend({ snapshot: z.string(), files: z.array(z.object({ name: z.string() })) });

/** Begins the name of each snapshot's hidden folder. */
export const stagingPrefix = (owner: string, path: string): string => `_tributary-${digest([owner, path])}-`;

export const manifestText = (manifest: ExportManifest): string => `${JSON.stringify(manifest, null, 2)}\n`;

export function foreignFolder(path: string, problem: string): Fault {
  const rule = "a run replaces only this sync's own export. Move that away, or change spec.target.path.";
  return new Fault("spec", "ForeignFolder", `${path} ${problem}, and ${rule}`);
}

export function stagedFileDamaged(path: string): Fault {
  const problem = `A staged file for ${path} is missing or cut short.`;
  const remedy = "Let nothing else change its hidden _tributary folders.";
  return new Fault("environment", "ExportIncomplete", `${problem} ${remedy}`);
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Undefined if the text is no manifest. Throws if it is another sync's, or a later release's. */
export function ownManifest(text: string, path: string, owner: string): z.output<typeof current> | undefined {
  const content = parsed(text);
  const stamp = versioned.safeParse(content).data;
  if (stamp && stamp.owner !== owner) throw foreignFolder(path, `holds an export of ${excerpt(stamp.owner)}`);
  if (stamp && stamp.format > MANIFEST_FORMAT) {
    const problem = `A later release wrote ${path}, in format ${stamp.format}.`;
    throw new Fault("environment", "StateTooNew", `${problem} Upgrade Tributary.`);
  }
  return current.safeParse(content).data;
}
