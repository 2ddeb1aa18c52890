// Vectors of 32-bit floats, which is all the precision that a search server keeps.

/** Little-endian, as the OpenAI API sends them and as every platform that runs Node 24 but IBM's holds them. */
export function floatsFromBase64(text: string): Float32Array | undefined {
  const bytes = Buffer.from(text, "base64");
  if (bytes.length % 4 !== 0 || bytes.length !== Buffer.byteLength(text, "base64")) return undefined;
  return new Float32Array(new Uint8Array(bytes).buffer);
}

export const base64Of = ({ buffer, byteOffset, byteLength }: Float32Array): string =>
  Buffer.from(buffer, byteOffset, byteLength).toString("base64");

/** False for a vector of zeros, or with NaN or infinity, whose cosine with any other is undefined. */
export function hasDirection(vector: Float32Array): boolean {
  let squares = 0;
  for (let place = 0; place < vector.length; place++) squares += (vector[place] ?? NaN) ** 2;
  return Math.fround(squares) > 0 && Math.fround(squares) < Infinity;
}
