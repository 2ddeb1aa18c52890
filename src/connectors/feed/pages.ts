// Asks a feed or an API for one page.
import { excerpt, Fault, messageOf } from "../../core/fault.ts";
import type { Reply, WebClient } from "../web/client.ts";
import { apiPage, feedPage, type Page } from "./items.ts";
import type { FeedSpec } from "./schema.ts";

export function requestPage(
  client: WebClient,
  { path = "", json }: FeedSpec,
  { etag, lastModified, cursor }: { etag?: string; lastModified?: string; cursor?: string },
): Promise<Reply> {
  const headers = {
    accept: json ? "application/json" : "application/rss+xml, application/atom+xml, */*;q=0.5",
    "accept-encoding": "gzip",
    ...(etag && { "if-none-match": etag }),
    ...(lastModified && { "if-modified-since": lastModified }),
  };
  return client.request(path, { method: "GET", headers }, json?.cursor && { [json.cursor.parameter]: cursor });
}

export function pageIn(reply: Reply, client: WebClient, { json }: FeedSpec, cursor: string | undefined): Page {
  if (reply.status !== 200) throw client.refusal(reply);
  try {
    return json ? apiPage(reply, json, cursor) : feedPage(reply);
  } catch (error) {
    const problem = `${client.subject} gives no ${json ? "usable JSON" : "RSS or Atom feed"} (${excerpt(messageOf(error))})`;
    throw new Fault("environment", "FeedUnreadable", `${problem}. Check the URL and spec.source.feed.`);
  }
}
