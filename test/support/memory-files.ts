// Files in memory, for tests of the code between the HDFS client and the engine.
import { format as formatSchema } from "../../src/api/format.ts";
import { TextFile } from "../../src/formats/text-file.ts";

export function storedFile(content, chunkSize = 65_536) {
  const bytes = Buffer.from(content);
  return {
    length: bytes.length,
    async *read(from, to) {
      for (let at = from; at < to; at += chunkSize) yield bytes.subarray(at, Math.min(to, at + chunkSize));
    },
  };
}

/** Each record's document, or the message that rejects it. */
export function decoded(records) {
  return Array.from({ length: records.count }, (_, record) => {
    try {
      return JSON.parse(JSON.stringify(records.document(record)));
    } catch (error) {
      if (error.blame !== "record") throw error;
      return error.message;
    }
  });
}

export async function readAll(content, format, chunkSize) {
  const file = await TextFile.open(storedFile(content, chunkSize), formatSchema.parse(format));
  const frames = await Array.fromAsync(
    file.frames(0, 0, { splitSize: Infinity, maxBytes: Infinity, maxRecords: 1000 }),
  );
  return frames.flatMap((each) => decoded(file.records(each, "sample", String)));
}
