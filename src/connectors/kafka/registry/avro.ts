import { invalidRecord } from "../../../core/fault.ts";
import { parseRecordJson, type Value } from "../../../core/json.ts";
import { avroColumns, AvroTypes } from "../../../formats/avro/schema.ts";
import { ByteReader, Truncated } from "../../../formats/byte-reader.ts";
import { ConnectTypes } from "../connect-avro.ts";
import { connectColumns, type Decoded, forTimeFormat, typed } from "../connect-schema.ts";
import type { Compile } from "./compiled.ts";

export const compile: Compile = (schema, references, timeFormat) => {
  const parse = (text: string): Value => forTimeFormat(parseRecordJson(text), timeFormat);
  const [avroTypes, connectTypes] = [new AvroTypes(), new ConnectTypes()];
  for (const referred of references.map(({ text }) => parse(text))) {
    avroTypes.compile(referred);
    connectTypes.of(referred);
  }
  const parsed = parse(schema);
  const [read, connect] = [avroTypes.compile(parsed), connectTypes.of(parsed)];
  const columns = connectColumns(connect) ?? avroColumns(read);

  function decode(data: Buffer): Decoded {
    const reader = new ByteReader(data);
    try {
      const value = read(reader, 0);
      if (reader.remaining === 0) return { value: typed(value, connect), schema: connect };
    } catch (error) {
      if (!(error instanceof Truncated)) throw error;
    }
    throw invalidRecord("The Avro data does not fit its schema.");
  }
  return { decode, columnsOf: () => columns, hasArrays: references.length > 0 || schema.includes('"array"') };
};
