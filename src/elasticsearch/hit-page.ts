// Finds the hits in a search's reply without parsing them, so that sources and sort values keep every digit.
import { Fault } from "../core/fault.ts";

const [QUOTE, BACKSLASH, SLASH, COMMA, NEWLINE, RETURN] = [0x22, 0x5c, 0x2f, 0x2c, 0x0a, 0x0d];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = [0x7b, 0x7d, 0x5b, 0x5d];
const HITS = '"hits":[';
const SOURCE = '"_source":';
const COMMENT = /\/\*[^]*?\*\/|\/\/.*/y;
const STRING_OR_FILLER = new RegExp(String.raw`("[^"\\]*(?:\\[^][^"\\]*)*")|${COMMENT.source}|\s+`, "g");

/** Places in a reply. Cut out at once, a page's strings cost more to collect than to find. */
export class RawHit {
  readonly #text: string;
  readonly #start: number;
  /** The source's span, which is empty and at the end where there is none. */
  readonly #from: number;
  readonly #to: number;
  readonly #end: number;
  readonly #isTidy: boolean;

  constructor(text: string, start: number, from: number, to: number, end: number, isTidy: boolean) {
    this.#text = text;
    this.#start = start;
    this.#from = from || end;
    this.#to = to || end;
    this.#end = end;
    this.#isTidy = isTidy;
  }

  /** One line of JSON. Undefined if the index keeps no source. */
  get source(): string | undefined {
    if (this.#from === this.#end) return undefined;
    const source = this.#text.slice(this.#from, this.#to);
    return this.#isTidy ? source : source.replace(STRING_OR_FILLER, "$1");
  }

  /** The hit's JSON on each side of its source. */
  get before(): string {
    return this.#text.slice(this.#start, this.#from);
  }

  get after(): string {
    return this.#text.slice(this.#to, this.#end);
  }
}

/** The JSON of a hit's metadata and sort values. */
export const fieldsOf = ({ before, after }: RawHit): string => (after ? `${before}null${after}` : before);

const garbled = (): Fault =>
  new Fault("environment", "WrongServer", "A search's reply is not what the server writes. Check any proxy before it.");

function closingQuote(text: string, open: number): number {
  for (let at = open + 1; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) return at;
    if (code === BACKSLASH) at++;
  }
  throw garbled();
}

function endOfComment(text: string, at: number): number {
  COMMENT.lastIndex = at;
  if (!COMMENT.test(text)) throw garbled();
  return COMMENT.lastIndex - 1;
}

/** Adds the hit that starts at `start`, and gives its end. */
function readHit(text: string, start: number, hits: RawHit[]): number {
  let [depth, from, to] = [0, 0, 0];
  // The server returns a source as it was sent, with any line breaks and comments.
  let isTidy = true;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      if (depth === 1 && from === 0 && text.startsWith(SOURCE, at)) from = at + SOURCE.length;
      at = closingQuote(text, at);
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) depth++;
    else if (code === NEWLINE || code === RETURN || code === SLASH) {
      isTidy = false;
      if (code === SLASH) at = endOfComment(text, at);
    } else if (code === COMMA || code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (depth === 1 && from > 0 && to === 0) to = at;
      if (code === COMMA || --depth > 0) continue;
      hits.push(new RawHit(text, start, from, to, at + 1, isTidy));
      return at + 1;
    }
  }
  throw garbled();
}

/** `envelope` is the reply's JSON with no hits in it. */
export function splitHits(text: string): { envelope: string; hits: RawHit[] } {
  const hits: RawHit[] = [];
  const first = text.indexOf(HITS) + HITS.length;
  if (first < HITS.length) throw garbled();
  let at = first;
  while (text.charCodeAt(at) === OPEN_OBJECT) {
    at = readHit(text, at, hits);
    if (text.charCodeAt(at) === COMMA) at++;
  }
  if (text.charCodeAt(at) !== CLOSE_ARRAY) throw garbled();
  return { envelope: text.slice(0, first) + text.slice(at), hits };
}
