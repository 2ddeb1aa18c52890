/** Remembers up to `capacity` results, and forgets them all when it is full. */
export function memoized<Key, Result>(compute: (key: Key) => Result, capacity: number): (key: Key) => Result {
  const results = new Map<Key, Result>();
  return (key) => {
    const known = results.get(key);
    if (known !== undefined || results.has(key)) return known as Result;
    const result = compute(key);
    if (results.size >= capacity) results.clear();
    // A string that was cut from a record would keep the whole record alive.
    results.set(typeof key === "string" ? structuredClone(key) : key, result);
    return result;
  };
}
