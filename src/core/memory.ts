/**
 * Gives memory back at once, and empties every Buffer over it. Left to the garbage collector, what has been read piles
 * up to many times what is in flight, and brings on one full collection after another.
 */
export function free(memory: ArrayBufferLike | undefined): void {
  // Small buffers share theirs with others.
  if (memory instanceof ArrayBuffer && memory.byteLength > Buffer.poolSize) memory.transfer(0);
}

/** Frees a Buffer that nothing will read again, unless it is only a part of its memory. */
export function discard(bytes: Buffer): void {
  if (bytes.buffer instanceof ArrayBuffer && bytes.length === bytes.buffer.byteLength) bytes.buffer.transfer(0);
}

const handedOver = new WeakSet<Buffer>();

/** Marks a Buffer that whoever yields it will not look at again. A view of it has no such mark. */
export function handOver(bytes: Buffer): Buffer {
  handedOver.add(bytes);
  return bytes;
}

/** Concatenates, and frees the parts that were handed over. */
export function absorb(parts: Buffer[]): Buffer {
  const whole = Buffer.concat(parts);
  for (const part of parts) if (handedOver.has(part)) discard(part);
  return whole;
}
