import { type AsnResponse, type CityResponse, Reader } from "mmdb-lib";
import { isIP } from "node:net";

export type Place = Partial<CityResponse & AsnResponse & { isp: string; organization: string; domain: string }>;

/** Takes a valid address. */
export type GeoDatabase = (address: string) => Place | undefined;

const CACHED_VALUES = 10_000;

export function openDatabase(bytes: Buffer): GeoDatabase {
  // Many networks share one record, and decoding is most of a lookup.
  const decoded = new Map<string | number, unknown>();
  const cache = {
    get: (offset: string | number) => decoded.get(offset),
    set(offset: string | number, value: unknown): void {
      if (decoded.size >= CACHED_VALUES) decoded.clear();
      decoded.set(offset, value);
    },
  };
  let reader: Reader<CityResponse>;
  try {
    reader = new Reader(bytes, { cache });
    if (!(reader.metadata.searchTreeSize < bytes.length)) throw new RangeError("The tree is cut off.");
  } catch {
    throw new Error("it is not a whole MMDB database. Take the .mmdb file out of its archive");
  }
  return (address) => {
    const plain = address.replace(/^::ffff:(?=\d+\.)/i, "");
    // The library would walk a tree of IPv4 networks by the first bits of an IPv6 address.
    if (reader.metadata.ipVersion === 4 && isIP(plain) === 6) return undefined;
    return reader.get(plain) ?? undefined;
  };
}
