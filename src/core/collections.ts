export function* chunks<T>(items: Iterable<T>, size: number): Generator<T[]> {
  let chunk: T[] = [];
  for (const item of items) {
    if (chunk.push(item) < size) continue;
    yield chunk;
    chunk = [];
  }
  if (chunk.length > 0) yield chunk;
}

/** Each chunk holds at least one item, however large. */
export function* chunksBySize<T>(items: Iterable<T>, limit: number, sizeOf: (item: T) => number): Generator<T[]> {
  let [chunk, size] = [[] as T[], 0];
  for (const item of items) {
    if (chunk.length > 0 && size + sizeOf(item) > limit) {
      yield chunk;
      [chunk, size] = [[], 0];
    }
    chunk.push(item);
    size += sizeOf(item);
  }
  if (chunk.length > 0) yield chunk;
}

export function sum<T>(items: Iterable<T>, amount: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += amount(item);
  return total;
}

export function range(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

/** The element at an index that the caller knows to be in range. */
export function at<T>(items: ArrayLike<T>, index: number): T {
  const item = items[index];
  if (item === undefined) throw new RangeError(`No element ${index} among ${items.length}.`);
  return item;
}
