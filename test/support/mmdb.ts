// Writes small databases in MaxMind's format, following its public specification.
const MARKER = Buffer.from("\xab\xcd\xefMaxMind.com", "latin1");

function control(type, size) {
  const [sizeBits, more] = size < 29 ? [size, []] : [29, [size - 29]];
  return Buffer.from(type <= 7 ? [(type << 5) | sizeBits, ...more] : [sizeBits, type - 7, ...more]);
}

function encoded(value) {
  if (typeof value === "string") return Buffer.concat([control(2, Buffer.byteLength(value)), Buffer.from(value)]);
  if (Array.isArray(value)) return Buffer.concat([control(11, value.length), ...value.map(encoded)]);
  if (typeof value === "object") {
    return Buffer.concat([control(7, Object.keys(value).length), ...Object.entries(value).flat().map(encoded)]);
  }
  const isWhole = Number.isInteger(value) && value >= 0;
  const bytes = Buffer.alloc(isWhole ? 4 : 8);
  if (isWhole) bytes.writeUInt32BE(value);
  else bytes.writeDoubleBE(value);
  return Buffer.concat([control(isWhole ? 6 : 3, bytes.length), bytes]);
}

/** An IPv6 network is given by its first groups alone, as in `2001:db8/32`. */
function bitsOf(network, ipVersion) {
  const [address, length] = network.split("/");
  const isV4 = address.includes(".");
  const bits = address
    .split(/[.:]/)
    .map((part) => parseInt(part, isV4 ? 10 : 16))
    .map((number) => number.toString(2).padStart(isV4 ? 8 : 16, "0"));
  return (isV4 && ipVersion === 6 ? "0".repeat(96) : "") + bits.join("").slice(0, Number(length));
}

/** `networks` has the record of each network, such as `192.0.2.0/24`. They must not overlap. */
export function mmdb(networks, ipVersion = 6) {
  const [nodes, data] = [[[]], []];
  let dataLength = 0;
  for (const [network, record] of Object.entries(networks)) {
    const bits = Array.from(bitsOf(network, ipVersion), Number);
    let node = nodes[0];
    for (const bit of bits.slice(0, -1)) node = nodes[(node[bit] ??= { node: nodes.push([]) - 1 }).node];
    node[bits.at(-1)] = { offset: dataLength };
    data.push(encoded(record));
    dataLength += data.at(-1).length;
  }
  const tree = Buffer.alloc(8 * nodes.length);
  const pointerOf = (link) => (link ? (link.node ?? nodes.length + 16 + link.offset) : nodes.length);
  nodes.forEach((node, n) => [0, 1].forEach((bit) => tree.writeUInt32BE(pointerOf(node[bit]), 8 * n + 4 * bit)));
  const metadata = {
    node_count: nodes.length,
    record_size: 32,
    ip_version: ipVersion,
    database_type: "Test-City",
    languages: ["en"],
    binary_format_major_version: 2,
    binary_format_minor_version: 0,
    build_epoch: 1,
    description: { en: "For tests" },
  };
  return Buffer.concat([tree, Buffer.alloc(16), ...data, MARKER, encoded(metadata)]);
}

export const city = (name, latitude = 38.72, longitude = -9.14) => ({
  continent: { code: "EU" },
  country: { iso_code: "PT", names: { en: "Portugal" } },
  subdivisions: [{ iso_code: "11", names: { en: "Lisbon" } }],
  city: { names: { en: name } },
  location: { latitude, longitude, time_zone: "Europe/Lisbon" },
});
