// For libraries that many processes never use, where the first use cannot wait for an `import()`.
import { createRequire } from "node:module";

export const requirePackage = createRequire(import.meta.url);

/** Gives a function that makes the value when it is first called, and keeps it. */
export function onFirstUse<Value extends object>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= make());
}
