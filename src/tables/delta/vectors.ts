// Where a Delta table keeps a deletion vector: in the log itself, or in a file that it names by a UUID or a path.
import { excerpt, unreadableFile } from "../../core/fault.ts";
import type { RowSet } from "../../files/row-set.ts";
import { uuidOf } from "../../formats/exact-values.ts";
import { FRAME_BYTES, parseFramedVector, parseVector } from "../shared/deletion-vector.ts";
import { naming, unsupported } from "../shared/faults.ts";
import { readHeld, type TableFiles } from "../shared/files.ts";
import { locateUri, type VectorDescriptor } from "./actions.ts";

const Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
const UUID_CHARACTERS = 20;

/** ZeroMQ's Base85: five characters for four bytes. */
function fromZ85(text: string): Buffer {
  const bytes = Buffer.alloc(4 * Math.ceil(text.length / 5));
  for (let word = 0; 4 * word < bytes.length; word++) {
    let value = 0;
    for (let place = 5 * word; place < 5 * word + 5; place++) {
      const digit = Z85.indexOf(text[place] ?? " ");
      value = digit < 0 ? Infinity : 85 * value + digit;
    }
    if (value >= 2 ** 32) throw unreadableFile("The log gives its deletion vector in text that is not Base85.");
    bytes.writeUInt32BE(value, 4 * word);
  }
  return bytes;
}

function uriOf({ storageType, pathOrInlineDv: text }: VectorDescriptor): string {
  if (storageType === "p") return text;
  if (storageType !== "u") {
    throw unsupported(`The Delta table stores a deletion vector in the unknown way "${excerpt(storageType, 20)}".`);
  }
  const [prefix, uuid] = [text.slice(0, -UUID_CHARACTERS), uuidOf(fromZ85(text.slice(-UUID_CHARACTERS)))];
  return `${prefix && `${prefix.replaceAll("%", "%25")}/`}deletion_vector_${uuid}.bin`;
}

export async function readVector(files: TableFiles, root: string, vector: VectorDescriptor): Promise<RowSet> {
  const { storageType, pathOrInlineDv, offset, sizeInBytes, cardinality } = vector;
  if (storageType === "i") return parseVector(fromZ85(pathOrInlineDv).subarray(0, sizeInBytes), cardinality);
  const path = await locateUri(files, root, uriOf(vector));
  return naming(path, async () => {
    const frame = await readHeld(await files.open(path), offset ?? 0, sizeInBytes + FRAME_BYTES);
    return parseFramedVector(frame, cardinality);
  });
}
