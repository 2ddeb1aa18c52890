// The library reads keytabs only from files, and ours come from Secrets.
import { ByteReader, Truncated } from "../../formats/byte-reader.ts";

export interface KeytabEntry {
  principal: string;
  version: number;
  /** The encryption type of the key in `bytes`. */
  type: number;
  bytes: Buffer;
}

function readEntry(reader: ByteReader): KeytabEntry {
  const short = (): number => reader.bytes.readUInt16BE(reader.skip(2));
  const counted = (): Buffer => reader.take(short());
  const [components, realm] = [short(), counted().toString()];
  const name = Array.from({ length: components }, () => counted().toString()).join("/");
  // The name's type and the entry's time.
  reader.skip(8);
  const [shortVersion, type, bytes] = [reader.byte(), short(), counted()];
  const version = (reader.remaining >= 4 && reader.bytes.readUInt32BE(reader.position)) || shortVersion;
  return { principal: `${name}@${realm}`, version, type, bytes };
}

/** Throws unless the bytes are a keytab, in the format that MIT, Heimdal and Active Directory write. */
export function readKeytab(bytes: Buffer): KeytabEntry[] {
  const [reader, entries] = [new ByteReader(bytes), [] as KeytabEntry[]];
  if (reader.take(2).readUInt16BE() !== 0x0502) throw new Truncated();
  while (reader.remaining > 0) {
    // A negative size marks a deleted entry.
    const size = bytes.readInt32BE(reader.skip(4));
    const entry = reader.take(Math.abs(size));
    if (size > 0) entries.push(readEntry(new ByteReader(entry)));
  }
  return entries;
}
