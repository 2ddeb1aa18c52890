import { Document, isMap, isScalar, isSeq } from "yaml";

const COMMENT_WIDTH = 100;

/** The comments that go above an object, or above one of its keys. */
export class Comments {
  readonly #all = new WeakMap<object, { key?: string; text: string }[]>();

  /** Without a key, `holder` must be a resource or an item of a list. */
  add(holder: object, key: string | undefined, text: string): void {
    const comments = this.#all.get(holder) ?? [];
    comments.push({ key, text });
    this.#all.set(holder, comments);
  }

  above(holder: object, key?: string): string | undefined {
    const texts = (this.#all.get(holder) ?? []).filter((comment) => comment.key === key).map(({ text }) => text);
    return [...new Set(texts)].flatMap(wrapped).join("\n") || undefined;
  }
}

/** A line break or a control character in a comment would end it. */
function wrapped(text: string): string[] {
  const lines = [""];
  for (const word of text.split(/[\s\p{Cc}]+/u)) {
    const line = lines.pop() ?? "";
    lines.push(...(line && line.length + word.length > COMMENT_WIDTH ? [line, `   ${word}`] : [`${line} ${word}`]));
  }
  return lines;
}

/** Walks a value and its YAML node together. */
function annotate(value: unknown, node: unknown, comments: Comments): void {
  if (isSeq(node)) {
    // Parsers disagree on a bare colon or question mark between brackets.
    node.flow = node.items.every((item) => isScalar(item) && /^[\w.@*-]{1,40}$/.test(String(item.value)));
    node.items.forEach((item, position) => annotate((value as unknown[])[position], item, comments));
  } else if (isMap(node)) {
    node.commentBefore = comments.above(value as object);
    for (const { key, value: item } of node.items) {
      if (!isScalar(key)) continue;
      key.commentBefore = comments.above(value as object, String(key.value));
      annotate((value as Record<string, unknown>)[String(key.value)], item, comments);
    }
  }
}

/** Resources as YAML that kubectl reads. Fields that are undefined are left out. */
export function printedManifests(resources: object[], comments = new Comments()): string {
  const texts = resources.map((resource) => {
    const document = new Document(resource, { version: "1.1", aliasDuplicateObjects: false });
    annotate(resource, document.contents, comments);
    return document.toString({ lineWidth: 0, flowCollectionPadding: false });
  });
  return texts.join("---\n");
}
