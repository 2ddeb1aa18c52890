// Syncs of Iceberg and Delta tables, and the tables that the Python writers keep in a local folder for them.
import { expect } from "vitest";
import { folderCatalog } from "../stack/table-writers.ts";
import { folderConnection } from "./folder-source.ts";
import { resource } from "./manifests.ts";
import { scratchFolder } from "./scratch.ts";
import { openSync } from "./sync.ts";

/** A table that is yet to be created. `writer` has the methods of python/write_tables.py. */
export function pythonTable(python, format) {
  const root = scratchFolder();
  const folder = `${root}/db/orders`;
  const writer = format === "delta" ? python.delta(folder) : python.iceberg("db.orders", folderCatalog(root));
  const source = { [format]: { path: "/db/orders", ...(format === "iceberg" && { guessVersion: true }) } };
  return { writer, folder, connections: [folderConnection(root)], source };
}

export async function openTableSync({ connections, source }, spec = {}) {
  const sync = await openSync((name) => ({
    manifests: (own) => [
      ...connections,
      resource("HdfsToEsSync", name, { ...own, source: { connection: "files", ...source, ...own.source } }),
    ],
  }));
  sync.spec = structuredClone(spec);
  return sync;
}

/** Through JSON, so that the writer's exact numbers are parsed as the index's are. */
const inOrder = (rows) => JSON.parse(JSON.stringify(rows)).sort((first, second) => first.id - second.id);

export function expectSameRows(documents, rows, message) {
  expect(inOrder(documents), message).toEqual(inOrder(rows));
}

/** Collects the ids that bulk requests have deleted from a sync's target. */
export function watchDeletes(sync) {
  const ids = [];
  const mayDelete = ({ url, body }) =>
    url.includes("_bulk") && body.includes('{"delete"') && !`${url}${body}`.includes("tributary-");
  sync.proxy.on(mayDelete, async ({ url }, pass) => {
    const reply = await pass({ url: url.replace(/filter_path=[^&]*&?/, "") });
    for (const { delete: item } of JSON.parse(reply.body).items) if (item?.result === "deleted") ids.push(item._id);
    return reply;
  });
  return ids;
}
