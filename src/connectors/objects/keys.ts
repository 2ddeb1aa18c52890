// Paths and keys. A key may have an empty part, as in `logs//a.json`, and a path may not, so a path has `%2F` in its place.
import { excerpt, Fault } from "../../core/fault.ts";

/** A part that really is `%2F` becomes `%252F`, and so on, so that no two keys have one path. */
export const nameOf = (part: string): string => (part === "" ? "%2F" : part.replace(/^%(?=(25)*2F$)/, "%25"));

export const pathOf = (key: string): string => (key === "" ? "/" : `/${key.split("/").map(nameOf).join("/")}`);

export function keyOf(path: string): string {
  const names = path.split("/").filter((name) => name !== "");
  // A URL's parser would resolve these, and so leave the bucket.
  if (names.some((name) => name === "." || name === "..")) {
    throw new Fault("spec", "InvalidSpec", `The path ${excerpt(path)} must hold no . or .. segment.`);
  }
  return names.map((name) => (name === "%2F" ? "" : name.replace(/^%25(?=(25)*2F$)/, "%"))).join("/");
}

/** What every key below a folder begins with. So `in` does not match `in2/`. */
export const prefixOf = (folder: string): string => (/^\/*$/.test(folder) ? "" : `${keyOf(folder)}/`);
