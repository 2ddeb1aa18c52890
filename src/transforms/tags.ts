import { type Document, getOwn } from "../core/json.ts";
import { listOf } from "./extraction.ts";

/** Adds to a document's `tags` those that it lacks. It changes the document. */
export function withTags(document: Document, tags: string[]): Document {
  if (tags.length === 0) return document;
  const old = listOf(getOwn(document, "tags"));
  document.tags = [...old, ...tags.filter((tag) => !old.includes(tag))];
  return document;
}
