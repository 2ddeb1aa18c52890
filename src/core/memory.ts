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
