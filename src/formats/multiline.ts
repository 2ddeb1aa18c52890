// Joins lines into records, as Logstash's multiline codec does. Empty lines neither start nor end a record.
import type { MultilineSpec } from "../api/format.ts";
import { isBlamedOn, unreadableFile } from "../core/fault.ts";
import { compileGrokTest } from "../transforms/grok.ts";
import { CR, type Framing, isBlank, lineFraming } from "./framing.ts";

/** How much of a line the pattern sees: its start under Previous, and its end under Next. */
const MATCHED_BYTES = 2 ** 16;

const MULTILINE_PATH = "spec.source.format.text.multiline";

export function multilineFraming(spec: MultilineSpec, encoding: string, newline: number): Framing {
  const { negate, what, maxLines = Infinity } = spec;
  const matches = compileGrokTest(spec.pattern, `${MULTILINE_PATH}.pattern`);
  const decoder = new TextDecoder(encoding);
  const lines = lineFraming(newline);

  function isJoined(bytes: Buffer, start: number, end: number): boolean {
    const text = decoder.decode(bytes.subarray(start, bytes[end - 1] === CR ? end - 1 : end));
    try {
      return text === "" || matches(text) !== negate;
    } catch (error) {
      throw isBlamedOn("record", error) ? unreadableFile(`${MULTILINE_PATH}.pattern is too slow on a line.`) : error;
    }
  }

  /** Whether the record goes on past the newline at `end`. Undefined until more bytes have come. */
  function goesOn(bytes: Buffer, start: number, end: number, final: boolean): boolean | undefined {
    if (what === "Next") return isJoined(bytes, Math.max(start, end - MATCHED_BYTES), end);
    const next = bytes.subarray(end + 1, end + 1 + MATCHED_BYTES);
    const length = lines.findEnd(next, 0, final || next.length === MATCHED_BYTES);
    return length < 0 ? undefined : next.length > 0 && isJoined(next, 0, length);
  }

  /** `from` is where to look for the next newline, in a line that starts at `start`. */
  function findEnd(bytes: Buffer, start: number, from: number, final: boolean, room: number): number {
    for (;;) {
      const end = lines.findEnd(bytes, from, final);
      if (end < 0 || end === bytes.length) return end;
      if (!isEmpty(bytes, start, end) && --room === 0) return end;
      const isLonger = goesOn(bytes, start, end, final);
      if (!isLonger) return isLonger === undefined ? -1 : end;
      start = from = end + 1;
    }
  }

  return {
    ...lines,
    multiline: true,
    isIgnored: (bytes, start, end) => isBlank(bytes, start, end, newline),
    lookahead: MATCHED_BYTES + 1,
    findEnd(bytes, start, final) {
      const end = lines.findEnd(bytes, start, final);
      return end < 0 || isEmpty(bytes, start, end) ? end : findEnd(bytes, start, start, final, maxLines);
    },
    skipRecord() {
      let isFirst = true;
      return (part, final) => {
        // Under Next, the bytes that come again only complete a line; their own newlines have been judged.
        const from = isFirst || what === "Previous" ? 0 : MATCHED_BYTES + 1;
        const start = from > 0 ? part.lastIndexOf(newline, from - 1) + 1 : 0;
        isFirst = false;
        const end = findEnd(part, start, from, final, Infinity);
        return end === part.length ? -1 : end;
      };
    },
  };
}

const isEmpty = (bytes: Buffer, start: number, end: number): boolean =>
  end === start || (end === start + 1 && bytes[start] === CR);

/** Whatever ended the lines in the file, the text has one line feed between them. */
export const withPlainLineBreaks = (text: string): string =>
  text.includes("\r") || text.includes("\n\n") || text.startsWith("\n") || text.endsWith("\n")
    ? text
        .split(/[\r\n]+/)
        .filter(Boolean)
        .join("\n")
    : text;
