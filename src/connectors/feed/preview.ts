import { messageOf, unreadableFile } from "../../core/fault.ts";
import type { SourcePreview } from "../streams/preview.ts";
import { WebClient } from "../web/client.ts";
import type { HttpEndpoint } from "../web/schema.ts";
import { apiPage, feedPage, itemRecords } from "./items.ts";
import { pageIn, requestPage } from "./pages.ts";
import type { FeedSpec } from "./schema.ts";

export const preview: SourcePreview<FeedSpec, { http: HttpEndpoint }> = {
  /** The sample is the body of one reply. */
  sample(spec, body) {
    const reply = { status: 200, headers: {}, body };
    try {
      const { items } = spec.json ? apiPage(reply, spec.json, undefined) : feedPage(reply);
      const records = itemRecords(items, spec, "");
      // The id is made with the sync's name, but an item that lacks its own is still refused.
      return [{ ...records, id: (record) => records.id(record).slice(0, 0) }];
    } catch (error) {
      throw unreadableFile(messageOf(error));
    }
  },

  async *first(spec, { http }, { identity, readSecret, timeouts }) {
    using client = new WebClient(http, readSecret, timeouts);
    for (let cursor = spec.json?.cursor?.initial; ;) {
      const reply = await requestPage(client, spec, { cursor });
      if (reply.status === 204) return;
      const page = pageIn(reply, client, spec, cursor);
      yield itemRecords(page.items, spec, identity);
      if (page.cursor === cursor || page.items.length === 0) return;
      cursor = page.cursor;
    }
  },
};
