// Cuts a long text into passages, each at the best boundary that lies in its later part.
import type { PassagesSpec } from "../api/embed.ts";

/** From the best to the worst: after a paragraph, a line, a sentence, a clause and a word. */
const BOUNDARIES = [
  /\n[^\S\n]*\n|\u2029/g,
  /[\n\u2028]/g,
  // A full stop with no space after it is likely part of a number or a name, but other scripts put none there.
  /[.!?…]["'\p{Pf}\p{Pe}]{0,3}\s|(?![.!?])\p{Sentence_Terminal}[\p{Pf}\p{Pe}]{0,3}/gu,
  /[,;:]\s|[、，；：،؛]/g,
  /[^\S\u00a0\u202f]/g,
];

/** How much text a segmenter is shown on each side of a place. Its time grows faster than its input. */
const CONTEXT = 64;

let segmenters: Intl.Segmenter[] | undefined;

const isLowSurrogate = (text: string, at: number): boolean => (text.charCodeAt(at) & 0xfc00) === 0xdc00;

/** For scripts with no spaces: the start of the word that holds `place`, or else of its character, if after `least`. */
function segmentStart(text: string, least: number, place: number): number {
  segmenters ??= (["word", "grapheme"] as const).map((granularity) => new Intl.Segmenter("en", { granularity }));
  let from = Math.max(0, place - CONTEXT);
  if (from > 0 && isLowSurrogate(text, from)) from--;
  const around = text.slice(from, place + CONTEXT);
  for (const segmenter of segmenters) {
    const start = from + (segmenter.segment(around).containing(place - from)?.index ?? 0);
    if (start > Math.max(least, from)) return start;
  }
  return isLowSurrogate(text, place) ? place - 1 : place;
}

function bestEnd(text: string, least: number, most: number): number {
  const stretch = text.slice(least, most);
  for (const boundary of BOUNDARIES) {
    const last = [...stretch.matchAll(boundary)].at(-1);
    if (last) return least + last.index + last[0].length;
  }
  return segmentStart(text, least, most);
}

/** Where the passage after one that ends at `end` begins: at a word, no more than `overlap` before that. */
function nextStart(text: string, end: number, overlap: number): number {
  if (overlap === 0) return end;
  const space = text.slice(end - overlap - 1, end - 1).search(/\s/);
  return space >= 0 ? end - overlap + space : segmentStart(text, end - overlap, end - (overlap >> 1));
}

/** Every character but white space is in at least one of them. None is blank, or longer than `size`. */
export function* passagesOf(
  text: string,
  { size, overlap }: Pick<PassagesSpec, "size" | "overlap">,
): Generator<string> {
  for (let start = 0, end = 0; end < text.length;) {
    const covered = end;
    const isLast = text.length - start <= size;
    end = isLast ? text.length : bestEnd(text, start + Math.ceil((size + overlap) / 2), start + size);
    if (/\S/.test(text.slice(covered, end))) yield text.slice(start, end).trim();
    if (!isLast) start = nextStart(text, end, overlap);
  }
}
