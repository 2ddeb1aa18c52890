import { invalidRecord } from "../core/fault.ts";
import type { Value } from "../core/json.ts";

/** Each key within a key doubles the backslashes before a quote, so thirty would fill the memory. Four give this many. */
const ESCAPED_FOUR_TIMES = `${"\\".repeat(15)}"`;

/** A map's key as a field's name. One that is not text becomes its JSON. */
export function keyText(key: Value): string {
  if (typeof key === "string") return key;
  const text = JSON.stringify(key);
  if (text.includes(ESCAPED_FOUR_TIMES)) throw invalidRecord("Maps are the keys of maps more than 4 levels deep.");
  return text;
}
