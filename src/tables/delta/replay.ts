// Replays a Delta table's log. The commits since its checkpoint are held in memory, and the checkpoint is streamed.
import { unreadableFile } from "../../core/fault.ts";
import { requireMemory } from "../../core/memory-limit.ts";
import type { TableFiles } from "../shared/files.ts";
import { type Action, type Actions, locateUri, readActions, resolveUri, type VectorDescriptor } from "./actions.ts";
import { checkpointPaths, commitPath, commitPaths, logFolder, type LogSegment } from "./log.ts";

/** About what an action takes in memory. */
const ACTION_BYTES = 600;

/** The newest protocol and metadata. */
export async function tableActions(
  files: TableFiles,
  segment: LogSegment,
): Promise<{ protocol: Action<"protocol">; metaData: Action<"metaData"> }> {
  let { protocol, metaData }: Actions = {};
  const newestFirst = [...commitPaths(segment).reverse(), ...checkpointPaths(segment)];
  for await (const actions of readActions(files, newestFirst, ["protocol", "metaData"])) {
    for (const action of actions) [protocol, metaData] = [protocol ?? action.protocol, metaData ?? action.metaData];
    if (protocol && metaData) return { protocol, metaData };
  }
  throw unreadableFile(
    `${logFolder(segment.root)} holds no ${protocol ? "metaData" : "protocol"} action. Restore the log.`,
  );
}

/** Undefined if the commit has been cleaned up. */
export async function commitTime(files: TableFiles, { root, version }: LogSegment): Promise<number | undefined> {
  const path = commitPath(root, version);
  const entry = await files.status(path);
  if (!entry) return undefined;
  for await (const actions of readActions(files, [path], ["commitInfo"])) {
    const info = actions.find(({ commitInfo }) => commitInfo)?.commitInfo;
    const time = info?.inCommitTimestamp ?? info?.timestamp;
    if (typeof time === "number") return time;
  }
  return entry.modified;
}

export const vectorId = (vector: VectorDescriptor | null | undefined): string =>
  vector ? `${vector.storageType}${vector.pathOrInlineDv}@${vector.offset ?? ""}` : "";

/** One file may be added by a relative path and removed by an absolute one. A removed one need not lie in this store. */
async function fileKey(files: TableFiles, root: string, uri: string): Promise<string> {
  const resolved = resolveUri(root, uri);
  const path = "path" in resolved ? resolved.path : ((await files.find(resolved.location)) ?? resolved.location);
  return path.startsWith(`${root}/`) ? path.slice(root.length + 1) : `/${path}`;
}

async function* checkpointAdds(files: TableFiles, segment: LogSegment): AsyncGenerator<Action<"add">[]> {
  const [paths, folder] = [checkpointPaths(segment), `${logFolder(segment.root)}/_sidecars`];
  const sidecars = [];
  for await (const actions of readActions(files, paths, ["sidecar"])) {
    for (const { sidecar } of actions) if (sidecar) sidecars.push(await locateUri(files, folder, sidecar.path));
  }
  let count = 0;
  for await (const actions of readActions(files, [...paths, ...sidecars], ["add"])) {
    const adds = actions.flatMap(({ add }) => add ?? []);
    count += adds.length;
    yield adds;
  }
  const declared = segment.checkpoint?.adds ?? 0;
  if (count < declared) {
    throw unreadableFile(`${paths[0] ?? ""}: It lists ${count} files, but was written with ${declared}. Restore it.`);
  }
}

/** The files that the segment's version holds: first the checkpoint's, and then each commit's. */
export async function* liveFiles(files: TableFiles, segment: LogSegment): AsyncGenerator<Action<"add">> {
  const [added, removed] = [new Map<string, Action<"add">>(), new Set<string>()];
  const keyOf = (uri: string): Promise<string> => fileKey(files, segment.root, uri);
  for await (const actions of readActions(files, commitPaths(segment), ["add", "remove"])) {
    for (const { add, remove } of actions) {
      if (add) added.set(await keyOf(add.path), add);
      if (!remove) continue;
      // A commit that gives a file a new vector adds it with that, and removes it with the old one, in either order.
      const [key, vector] = [await keyOf(remove.path), vectorId(remove.deletionVector)];
      if (vectorId(added.get(key)?.deletionVector) === vector) added.delete(key);
      if (segment.checkpoint) removed.add(`${vector} ${key}`);
    }
    requireMemory(
      "The Delta log since its last checkpoint, a list of files",
      ACTION_BYTES * (added.size + removed.size),
    );
  }
  for await (const adds of checkpointAdds(files, segment)) {
    for (const add of adds) {
      const key = await keyOf(add.path);
      if (!added.has(key) && !removed.has(`${vectorId(add.deletionVector)} ${key}`)) yield add;
    }
  }
  yield* added.values();
}
