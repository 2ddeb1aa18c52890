import { excerpt, refused } from "../../core/fault.ts";
import type { SourcePlanner, SourceType } from "../connector.ts";
import { checkUrlPath, type HttpEndpoint } from "../web/schema.ts";
import { feedSource, type FeedSpec } from "./schema.ts";
import type { FeedCursor } from "./source.ts";

const planner: SourcePlanner<FeedSpec> = {
  check: (spec, _, path) => checkUrlPath(spec.path, `${path}.path`),
  keysOf: ({ json }) => ({ givesIds: json?.id !== undefined, hasUpdates: json?.id !== undefined }),
};

const source: SourceType<"feed", FeedSpec, { http: HttpEndpoint }> = {
  name: "feed",
  schema: feedSource,
  maxReplicas: 1,
  connections: ({ connection }) => ({ http: connection }),
  loadPlanner: () => Promise.resolve(planner),
  open: async (spec, { http }, context) => new (await import("./source.ts")).FeedSource(spec, http, context),
  async openReader(spec, _, { identity }) {
    const { storedItem } = await import("./items.ts");
    return { decode: (message) => storedItem(message, spec, identity) };
  },
  loadPreview: async () => (await import("./preview.ts")).preview,
  shownCursors(saved) {
    const cursor = (saved.feed as FeedCursor | undefined)?.cursor;
    return cursor ? [{ name: "feed", value: excerpt(cursor, 200) }] : undefined;
  },
  describeReset({ json }, { time, cursor, only }) {
    if (time ?? only) throw refused("A feed has one cursor, and no times. Reset to the start or to a cursor value.");
    if (cursor === undefined) return "Reads again every item that the feed still gives.";
    if (!json?.cursor) throw refused("This feed has no json.cursor. Reset to the start.");
    return `Reads every item that the API gives from the cursor ${cursor} on.`;
  },
  triggerDescription: "Polls the feed.",
};

export const feed = { source };
