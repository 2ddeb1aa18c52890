// A schema is a whole `.proto` file, so the data begins with indexes that say which of the file's messages it is.
import { invalidRecord } from "../../../core/fault.ts";
import { MAX_NESTING } from "../../../core/limits.ts";
import { ByteReader } from "../../../formats/byte-reader.ts";
import { blamingRecord, type MessageReader, ProtobufMessages } from "../../../formats/protobuf/messages.ts";
import { ProtobufSchema } from "../../../formats/protobuf/schema.ts";
import { WELL_KNOWN, WITH_COUNTED_TIMES } from "../../../formats/protobuf/well-known.ts";
import type { Compile } from "./compiled.ts";

/** Their count, and then each. A count of 0 stands for the first message. */
function readIndexes(reader: ByteReader): number[] {
  const count = reader.signed();
  if (count < 0 || count > MAX_NESTING) throw new Error(`it has ${count} of them`);
  return count === 0 ? [0] : Array.from({ length: count }, () => reader.signed());
}

export const compile: Compile = (text, references, timeFormat) => {
  const files = [...references.map((file) => file.text), text];
  const schema = blamingRecord("It is not valid Protobuf", () => new ProtobufSchema(files));
  const messages = new ProtobufMessages(schema, timeFormat === "Number" ? WITH_COUNTED_TIMES : WELL_KNOWN);
  const readers = new Map<string, MessageReader>();

  function readerAt(start: ByteReader): MessageReader {
    const indexes = blamingRecord("The Protobuf data does not begin with message indexes", () => readIndexes(start));
    const path = indexes.join();
    return readers.get(path) ?? compileReader(indexes, path);
  }
  function compileReader(indexes: number[], path: string): MessageReader {
    const message = schema.messageAt(indexes);
    if (!message) throw invalidRecord(`Its Protobuf schema has no message at the indexes [${path}].`);
    const reader = messages.readerOf(message);
    readers.set(path, reader);
    return reader;
  }
  return {
    decode(data) {
      const start = new ByteReader(data);
      return { value: readerAt(start).read(start.take(start.remaining)) };
    },
    columnsOf(data) {
      const { type } = readerAt(new ByteReader(data));
      return typeof type === "object" ? type : undefined;
    },
    hasArrays: false,
  };
};
