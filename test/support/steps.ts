import { createSecretKey } from "node:crypto";
import { transforms } from "../../src/api/transforms.ts";
import { inputOf } from "../../src/transforms/inputs.ts";

/** Valid steps that carry their inputs. `contents` has each Connection's key or file, by the Connection's name. */
export function stepsWith(steps, contents = {}) {
  return Array.fromAsync(transforms.parse(steps), async (step, index) => {
    const input = inputOf(step, index);
    if (!input) return step;
    const bytes = Buffer.from(contents[input.connection]);
    return input.carrying({ content: input.kind === "file" ? await input.parse(bytes) : createSecretKey(bytes) });
  });
}
