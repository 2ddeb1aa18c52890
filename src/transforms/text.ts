// Functions of text that expressions and steps share.
import { isUtf8 } from "node:buffer";

/** Takes any of `characters` off both ends. */
export function trimmed(text: string, characters: string): string {
  if (characters === "") return text;
  const all = Array.from(text);
  const stays = (character: string): boolean => !characters.includes(character);
  return all.slice(Math.max(0, all.findIndex(stays)), all.findLastIndex(stays) + 1).join("");
}

export const capitalized = (text: string): string => text.toLowerCase().replace(/^./su, (first) => first.toUpperCase());

/** A % that begins no escape stays, and so do escapes that are not UTF-8. */
export const urlDecoded = (text: string): string =>
  text.replace(/(?:%[\da-f]{2})+/gi, (escapes) => {
    const bytes = Buffer.from(escapes.replaceAll("%", ""), "hex");
    return isUtf8(bytes) ? bytes.toString() : escapes;
  });

export function base64Decoded(text: string): string {
  const bytes = Buffer.from(text, "base64");
  if (!/^[\w+/\s-]*={0,2}$/.test(text.trim()) || !isUtf8(bytes)) throw new Error("it is not Base64 of UTF-8 text");
  return bytes.toString();
}

/** The longest beginning that takes at most so many bytes in UTF-8. */
export function truncatedTo(text: string, bytes: number): string {
  if (3 * text.length <= bytes) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, bytes))).read);
}

/** MurmurHash3's 32-bit form, of the text's UTF-8, with the seed 0. */
export function murmur3(text: string): number {
  const bytes = Buffer.from(text);
  const rotated = (word: number, bits: number): number => (word << bits) | (word >>> (32 - bits));
  const mixed = (word: number): number => Math.imul(rotated(Math.imul(word, 0xcc9e2d51), 15), 0x1b873593);
  const tail = bytes.length % 4;
  let hash = 0;
  for (let at = 0; at < bytes.length - tail; at += 4) {
    hash = (Math.imul(rotated(hash ^ mixed(bytes.readInt32LE(at)), 13), 5) + 0xe6546b64) | 0;
  }
  if (tail > 0) hash ^= mixed(bytes.readUIntLE(bytes.length - tail, tail));
  hash ^= bytes.length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}
