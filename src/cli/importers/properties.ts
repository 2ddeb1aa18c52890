import type { Entry } from "./conversion.ts";

const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", f: "\f" };

function unescaped(text: string): string {
  return text.replace(/\\(?:u([0-9a-f]{4})|(.))/gi, (_, code: string | undefined, character: string) =>
    code ? String.fromCharCode(parseInt(code, 16)) : (ESCAPES[character] ?? character),
  );
}

/** A Java properties file, with the line on which each entry begins. */
export function readProperties(text: string): Entry[] {
  const entries: Entry[] = [];
  const lines = text.split(/\r\n|\r|\n/).entries();
  for (const [index, first] of lines) {
    let [whole, last] = ["", first.trimStart()];
    if (/^([#!]|$)/.test(last)) continue;
    while (/(?<!\\)(\\\\)*\\$/.test(last)) {
      whole += last.slice(0, -1);
      last = lines.next().value?.[1].trimStart() ?? "";
    }
    whole += last;
    const [, name = "", value = ""] = /^((?:\\.|[^\s=:\\])*)\s*[=:]?\s*(.*)$/.exec(whole) ?? [];
    // Without this check, any line of another kind of file would be taken for a name and printed, secrets included.
    if (/^[\w.-]+$/.test(name) && value !== "") {
      entries.push([name, { value: unescaped(value).trim(), line: index + 1 }]);
    } else if (!/^[\w.-]+\s*[=:]\s*$/.test(whole)) throw new Error(`line ${index + 1} is not name=value.`);
  }
  return entries;
}
