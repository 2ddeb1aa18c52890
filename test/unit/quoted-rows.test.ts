import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { rowFraming } from "../../src/formats/delimited/dialect.ts";

// Short inputs then pass the limit too.
vi.mock("../../src/core/limits.ts", async (original) => ({ ...(await original()), MAX_RECORD_BYTES: 40 }));

test("where a row ends does not depend on the spoiled rows that were read before it", async () => {
  const parts = fc.array(fc.constantFrom('c";"\n', 'c";"\n', 'c";"\n', '"', ";", "\n", "\\", "long text"), {
    maxLength: 40,
    size: "max",
  });
  const property = fc.property(parts, fc.constantFrom('"', "\\"), (text, escape) => {
    const bytes = Buffer.from(text.join(""));
    const framing = () => rowFraming({ delimiter: ";", quote: '"', escape, newline: 0x0a });
    const used = framing();
    for (let start = 0, final = false; start < bytes.length;) {
      const end = used.findEnd(bytes, start, final);
      expect(end).toBe(framing().findEnd(bytes, start, final));
      if (end < 0) final = true;
      else start = end + 1;
    }
  });
  await fc.assert(property, { seed: 20_270_104, numRuns: 3000 });
});
